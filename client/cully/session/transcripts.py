"""What an agent's package makes of its transcripts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Record = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """One thing that the user said, or that the agent said or did. `text` is the words, the command or the path.

    `id` stays the same when the agent copies the entry into another transcript.
    `failed` is None when a command's result is not known. `ran_in` is set where it may differ from `folder`.
    A `touch` is a file that the agent looked at, and a `refusal` what the user said on turning down a tool call.
    """

    kind: Literal["user", "refusal", "agent", "command", "edit", "touch"]
    text: str
    id: str
    session: str
    folder: str
    failed: bool | None = None
    output: str = ""
    ran_in: str = ""


@dataclass(frozen=True)
class Transcripts:
    """`read` takes one line's JSON, and a JSON object of its own that is kept with the cursor.

    It picks what it knows to be the conversation, so that whatever else a client stores there is never mined.
    It may raise on a line of an unknown shape.
    """

    find: Callable[[], Iterable[Path]]
    read: Callable[[Record, Record], Iterable[Entry]]
