"""What a brief says of the notes on this machine that the server does not have."""

from cully.remote.queue import Queue
from cully.shared.quoting import framed, quote
from cully.shared.text import estimated_tokens, one_line, shorten

_MOST_SHOWN = 3
_SUMMARY_CHARS = 160


def queue_notice(queue: Queue, project: str, room: int) -> str:
    """The counts always, and as many of the project's latest summaries as fit in `room` estimated tokens."""
    waiting, refused = len(queue.waiting()), len(queue.refused())
    lines = [f"Tell the user: {_notes(refused)} could not be saved. `cully status` says why."] if refused else []
    if waiting:
        title = f"Cully: {_notes(waiting)} on this machine, not saved yet. Do not log again what is queued"
        summaries = [quote(shorten(one_line(text), _SUMMARY_CHARS)) for text in queue.summaries(project, _MOST_SHOWN)]
        choices = (framed(title, summaries[start:]) for start in range(len(summaries)))
        left = room - estimated_tokens("".join(lines))
        lines.append(next((text for text in choices if estimated_tokens(text) + 2 < left), f"{title}."))
    return "".join(f"\n{line}" for line in lines)


def _notes(count: int) -> str:
    return f"{count} queued note{'s' * (count != 1)}"
