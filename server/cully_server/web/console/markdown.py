"""A note's text as HTML: Markdown, with no raw HTML, no image and no link but to the web or to mail."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return re.match(r"https?://|mailto:", url, re.IGNORECASE) is not None


def _fit_the_page(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag, token.attrs = "p", {"class": "heading"} if token.nesting > 0 else {}
        token.attrs.pop("style", None)  # a table's alignment, which the page's policy would refuse
        if token.type == "table_open":
            token.attrs["tabindex"] = 0  # a wide one scrolls, by keyboard too
        _keep_code_marks(token.children or [])
        for link in (child for child in token.children or [] if child.type == "link_open"):
            link.attrs["rel"] = "noreferrer nofollow"
            if not link.attrs["href"]:  # `handlers[name]()` is a call
                state.env["garbled"] = True


def _keep_code_marks(tokens: Sequence[Token]) -> None:
    """Notes name `__init__.py` and `src/**/*.py` without backticks, so only `**a word**` is emphasis."""
    opened: list[int] = []
    for place, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(place)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            if token.markup != "**" or not _marks_words(tokens, start, place):
                for mark in (tokens[start], token):
                    mark.type, mark.tag, mark.nesting, mark.content = "text", "", 0, mark.markup


def _marks_words(tokens: Sequence[Token], start: int, end: int) -> bool:
    """Unlike the stars of `2**8 or 2**16`, `**/a/**` and `src/**.py, lib/**.js`."""
    before = tokens[start - 1].content if start else ""
    inside = "".join(token.content for token in tokens[start + 1 : end])
    after = tokens[end + 1].content if end + 1 < len(tokens) else ""
    touches_code = re.search(r"[\w/*]$", before, re.ASCII) or re.match(r"[\w/*]", after, re.ASCII)
    return not (touches_code or inside.startswith(("/", ".")) or inside.endswith("/"))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text))


_markdown = _Markdown("commonmark", {"html": False, "breaks": True})
# A reference's definition would vanish from the page, and an entity would turn into other text.
_markdown.enable("table").disable(["image", "reference", "entity", "escape", "lheading"])
_markdown.core.ruler.push("fit_the_page", _fit_the_page)


def as_html(text: str) -> Markup:
    """As it was typed where Markdown would drop words, as it does in deep quotes and in a table's extra cells."""
    found: dict[str, bool] = {}
    html = _markdown.render(text, found)
    is_faithful = "garbled" not in found and _words(text) <= _words(html)
    return Markup(html) if is_faithful else Markup('<p class="as-typed">%s</p>') % text
