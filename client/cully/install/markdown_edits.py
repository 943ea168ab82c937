"""Cully's Markdown: a managed section in the user's file, or a whole file of its own."""

import hashlib
import re
from dataclasses import dataclass
from typing import ClassVar

from cully.install.edits import Edit, Malformed

_BEGIN = "<!-- cully:begin (`cully setup` rewrites this section, and `cully uninstall` removes it) -->"
_END = "<!-- cully:end -->"
_MARKER = re.compile(r"^[ \t]*<!-- cully:(begin|end)\b[^\n]*?-->[ \t]*(?=\r?$)", re.MULTILINE)
_SEAL = re.compile(r"\n<!-- Written by `cully setup` \((\w+)\)\. -->\s*\Z")


@dataclass(frozen=True)
class MarkdownSection(Edit):
    content: str

    may_hold_secrets: ClassVar[bool] = False
    works_when_outdated: ClassVar[bool] = True

    def apply(self, text: str) -> str:
        section = f"{_BEGIN}\n{self.content.strip()}\n{_END}"
        if span := _section_span(text):
            is_current = text[span[0] : span[1]].replace("\r\n", "\n") == section
            return text if is_current else text[: span[0]] + section + text[span[1] :]
        return f"{text}\n{section}\n" if text else f"{section}\n"

    def withdraw(self, text: str, original: str) -> str:
        span = _section_span(text)
        if span is None:
            return text
        head, tail = text[: span[0]], text[span[1] :].removeprefix("\r").removeprefix("\n")
        # The line break that came with the section goes too, unless the user's lines would then run together.
        return (head.removesuffix("\n") if head.endswith("\n\n") or not tail else head) + tail


@dataclass(frozen=True)
class MarkdownFile(Edit):
    """Its last line seals it with a hash: a file that the user has edited since counts as theirs."""

    content: str

    may_hold_secrets: ClassVar[bool] = False
    works_when_outdated: ClassVar[bool] = True

    def apply(self, text: str) -> str:
        return f"{self.content}\n<!-- Written by `cully setup` ({_digest(self.content)}). -->\n"

    def withdraw(self, text: str, original: str) -> str:
        if not _is_sealed(text):
            return text
        return "" if _is_sealed(original) else original

    def displaces(self, text: str) -> bool:
        return bool(text) and not _is_sealed(text)


def _section_span(text: str) -> tuple[int, int] | None:
    markers = list(_MARKER.finditer(text))
    if not markers:
        return None
    if [marker[1] for marker in markers] != ["begin", "end"]:
        line = text.count("\n", 0, markers[-1].start()) + 1
        raise Malformed("Cully's section needs one cully:begin marker, then one cully:end marker", line)
    return markers[0].start(), markers[1].end()


def _is_sealed(text: str) -> bool:
    seal = _SEAL.search(text)
    return seal is not None and seal[1] == _digest(text[: seal.start()])


def _digest(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()[:12]
