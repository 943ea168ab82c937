"""Takes Markdown's comments out of a file, a line at a time. In code they are text."""

import re

_LINK_COMMENT = r"\s*\[(?://|comment)\]:\s*(?:#|<>)(?:\s.*)?"


class Comments:
    def __init__(self, lines: list[str]) -> None:
        self.is_open = False
        self._last_close = next((at for at in reversed(range(len(lines))) if "-->" in lines[at]), -1)

    def strip(self, line: str, at: int) -> str:
        """What is left of a line that is not in a block of code."""
        if not self.is_open and "<!--" not in line:
            return "" if "]:" in line and re.fullmatch(_LINK_COMMENT, line) else line
        marks = list(re.finditer(r"\\[\\`<]|`+|<!--", line))
        span_end: dict[int, int] = {}
        later: dict[str, int] = {}
        for mark in reversed(marks):
            if mark[0][0] == "`":
                span_end[mark.start()], later[mark[0]] = later.get(mark[0], 0), mark.end()
        last_close = line.rfind("-->")
        pieces: list[str] = []
        start = passed = self._end(line, 0) if self.is_open else 0
        for mark in marks:
            if mark.start() < passed:
                continue
            if mark[0] != "<!--":
                passed = span_end.get(mark.start(), 0)
            # In the middle of a sentence, a `<!--` that nothing closes is only talked about.
            elif at < self._last_close or last_close > mark.start() or mark.start() == len(line) - len(line.lstrip()):
                pieces.append(line[start : mark.start()])
                start = passed = self._end(line, mark.start() + 2)
        pieces.append(line[start:])
        if len(pieces) == 1 and not start:
            return line
        indent = line[: len(line) - len(line.lstrip())]
        left = "".join(pieces).strip()
        # A list item or a quotation of nothing but a comment goes whole.
        return "" if re.fullmatch(r"(?:[-*+>]|\d+[.)])?", left) else indent + left

    def _end(self, line: str, start: int) -> int:
        close = line.find("-->", start)
        self.is_open = close < 0
        return len(line) if self.is_open else close + 3
