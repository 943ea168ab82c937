"""Models write a tool call as markup. When one closes an argument wrongly, the next arguments end up in its text."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from cully.shared.errors import CullyError

_CODE = re.compile(r"^ {0,3}```.*?^ {0,3}```|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_TAG = re.compile(r"""<(/?)(?:\w{1,20}:)?(\w{1,40})(?:(?:\s+name\s*)?=\s*["']?(\w{1,40})["']?)?[^<>]{0,200}>""")
_WRAPPERS = ("parameter", "arg_key", "arg_value", "invoke", "function", "function_calls", "tool_call")


def must_be_whole(arguments: object, names: Collection[str], error: type[CullyError] = CullyError) -> None:
    """`names` are all the arguments that the call may have."""
    for name, value in arguments.items() if isinstance(arguments, dict) else ():
        if name in names and any(_runs_on(text, names) for text in _texts(value)):
            raise error(
                f"`{name}` runs on into the markup of the tool call, so the arguments after it were lost. "
                "Nothing was done.",
                "Send the call again, with each argument by itself. To quote such markup, put it in backticks.",
            )


def _texts(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each


def _runs_on(text: str, names: Collection[str]) -> bool:
    """Quoted markup is code, or closes what it opens. A call's own closes what the text never opened, and goes on."""
    text = _CODE.sub("code", text)
    opened: Counter[str] = Counter()
    end, closed, strayed, dangling = 0, False, False, False
    for tag in _TAG.finditer(text):
        closes, name, argument = tag.groups()
        gap = text[end : tag.start()]
        adjacent, ours = not gap.strip(), name in names or name in _WRAPPERS
        if strayed and adjacent and ours:
            return True
        if name == "parameter" and not closes and argument in names:
            dangling = (closed and adjacent) or gap.rstrip(" \t").endswith("\n")
        elif closes and name == "parameter":
            dangling = False
        strayed = bool(closes) and ours and not opened[name]
        if closes:
            opened[name] = max(opened[name] - 1, 0)
        elif not tag[0].endswith("/>"):
            opened[name] += 1
        else:
            dangling = False
        end, closed = tag.end(), bool(closes)
    return dangling
