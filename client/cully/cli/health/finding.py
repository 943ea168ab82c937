"""One line of `cully status`."""

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, Self

from cully.cli.output import counted
from cully.shared.errors import RUN_STATUS, CullyError

# "off" is the user's choice. "warning" may pass by itself, or could not be checked. Only "broken" fails the command.
State = Literal["ok", "off", "warning", "broken"]


@dataclass(frozen=True)
class Finding:
    """`more` are further lines for the screen, and `facts` further fields for `--json`."""

    key: str
    title: str
    state: State = "ok"
    detail: str = ""
    fix: str = ""
    more: tuple[str, ...] = ()
    facts: dict[str, object] = field(default_factory=dict)

    def knowing(self, **facts: object) -> Self:
        return replace(self, facts=self.facts | facts)

    def saying(self, state: State, detail: str, fix: str = "", *, more: tuple[str, ...] = ()) -> Self:
        return replace(self, state=state, detail=detail, fix=fix, more=more)

    def failed(self, error: CullyError | OSError) -> Self:
        if isinstance(error, OSError):
            cause = f"{error.filename or 'A file or folder'}: {error.strerror or error}."
            error = CullyError(cause, "Check the path, its rights and the free disk space.")
        fix = RUN_STATUS if error.hint in ("", RUN_STATUS) else f"{error.hint} Then run `cully status`."
        return self.saying("broken", error.message, fix)

    def unchecked(self, obstacle: "Finding") -> Self:
        return self.saying(
            "warning", "not checked", f"Mend the {obstacle.title.lower()} first, then run `cully status`."
        )

    def as_json(self) -> dict[str, object]:
        return {"state": self.state, "detail": self.detail, "fix": self.fix or None, **self.facts}


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
