"""Notes that wait for the server. A queue belongs to one member on one server."""

import contextlib
import json
import os
import time

from cully.hooks import http
from cully.shared import limits
from cully.shared.credentials import SignIn
from cully.shared.errors import CullyError
from cully.shared.home import write_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

QUEUED = (
    "Cully's server cannot be reached, so the note is queued, not saved. It will be sent once the server is back: "
    "do not retry, and tell the user that it is queued, not saved."
)
FORMAT_VERSION = 1
MOST_NOTES = 200
_MOST_ID_CHARS = 100


def usable_call_id(given: object = None) -> str:
    """`given` where a header can carry it, the same stand-in each time where none can, and a new id for none."""
    if not isinstance(given, str) or not given:
        import uuid

        return str(uuid.uuid4())
    if len(given) <= _MOST_ID_CHARS and all("!" <= character <= "~" for character in given):
        return given
    import hashlib

    return hashlib.sha256(given.encode(errors="replace")).hexdigest()


class Queue:
    def __init__(self, sign_in: SignIn) -> None:
        self._sign_in = sign_in
        self.folder = sign_in.member_path("queue")

    def add(
        self, note: "dict[str, Any]", *, agent: str, session: "dict[str, Any] | None" = None, call_id: str | None = None
    ) -> None:
        """`session` is the report that the note should be credited with.

        `call_id` is the id under which the note was first tried, since that try may have arrived after all.
        """
        import hashlib
        from datetime import UTC, datetime

        call_id = usable_call_id(call_id)
        # The name ends in the id's hash, so that one call is queued once.
        ending = f"{hashlib.sha256(call_id.encode()).hexdigest()[:16]}.json"
        if any(path.endswith(ending) for path in self.waiting()):
            return
        size = len(json.dumps(masked := _masked(note)))
        if size > limits.BODY_BYTES or len(self.waiting()) >= MOST_NOTES:
            cause = "is past 1 MB" if size > limits.BODY_BYTES else f"comes after {MOST_NOTES} queued ones"
            raise CullyError(f"The note {cause}, so it is neither saved nor queued.", "Run `cully status`.")
        dated = masked | {"date": masked.get("date") or datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        entry = {"version": FORMAT_VERSION, "agent": agent, "call_id": call_id, "note": dated, "session": session}
        write_private(os.path.join(self.folder, f"{time.time_ns()}-{ending}"), json.dumps(entry, indent=1))

    def waiting(self) -> list[str]:
        """Their files, oldest first."""
        return self._files(".json")

    def refused(self) -> list[tuple[str, str]]:
        """The files of notes that the server refused, each with the reason. They are kept for their author."""
        return [(path, str(_read(path).get("refused", "It cannot be read."))) for path in self._files(".refused")]

    def deliver(self, seconds: float) -> int:
        """How many were saved. Two processes may send the same note: the server makes it one."""
        ends, sent = time.monotonic() + seconds, 0
        for path in self.waiting():
            if time.monotonic() >= ends:
                break
            with contextlib.suppress(FileNotFoundError):
                sent += self._send(path, ends)
        return sent

    def _send(self, path: str, ends: float) -> bool:
        entry = _read(path)
        aside = path.removesuffix(".json") + ".refused"
        if not isinstance(entry.get("note"), dict):
            os.replace(path, aside)
            return False
        agent = str(entry.get("agent"))
        call_id = usable_call_id(entry.get("call_id") or os.path.basename(path).removesuffix(".json"))
        try:
            if entry.get("session"):
                self._report(entry["session"], entry["note"].get("project"), agent, ends)
            http.call(
                self._sign_in, "/notes", entry["note"], agent=agent, seconds=ends - time.monotonic(), call_id=call_id
            )
        except http.Refused as refusal:
            write_private(aside, json.dumps(entry | {"refused": str(refusal)}, indent=1))
            os.unlink(path)
            return False
        os.unlink(path)
        return True

    def _report(self, session: "dict[str, Any]", project: object, agent: str, ends: float) -> None:
        from cully.hooks.enablement import Enablement

        if Enablement(self._sign_in).is_switched_off(str(project)):
            raise http.Refused(f"Cully was disabled for {project} after this note was queued.")
        with contextlib.suppress(http.Refused):
            http.call(self._sign_in, "/sessions", session, agent=agent, seconds=ends - time.monotonic())

    def _files(self, suffix: str) -> list[str]:
        try:
            return [
                os.path.join(self.folder, name) for name in sorted(os.listdir(self.folder)) if name.endswith(suffix)
            ]
        except FileNotFoundError:
            return []


def _read(path: str) -> "dict[str, Any]":
    with open(path, encoding="utf-8-sig") as file, contextlib.suppress(ValueError, TypeError):
        return dict(json.load(file))
    return {}


def _masked(note: "dict[str, Any]") -> "dict[str, Any]":
    from cully.shared.masking import mask_secrets
    from cully.shared.projects import normalise_project
    from cully.shared.text import without_controls

    def mask(value: "Any") -> "Any":
        if isinstance(value, dict):
            return {name: mask(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [mask(inner) for inner in value]
        return mask_secrets(without_controls(value))[0] if isinstance(value, str) else value

    # Masked credentials would spoil a remote; normalising drops them.
    with contextlib.suppress(CullyError):
        note = note | {"project": normalise_project(str(note.get("project") or ""))}
    return dict(mask(note))
