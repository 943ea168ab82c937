"""Asks a model about a session. It gets numbers and Cully's own words for them, and nothing that was typed or run."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from cully.advisor.state import SessionState
from cully.llm.model import Model
from cully.local.journal import Journal
from cully.remote.api import Api
from cully.shared.cards import stored_text
from cully.shared.errors import CullyError
from cully.shared.text import shorten
from cully.shared.wire import routes
from cully.shared.wire.notes import ListQuery, Note

_LESSONS = 20
_MOVES = 3
_LINE_CHARS = 300
_INSTRUCTIONS = f"""You advise a developer on their session with a coding agent.
You get the session's counters and the lessons that the team has kept. You do not know the task: do not guess it.
Suggest at most {_MOVES} next moves, the most useful first, each in one sentence, with the counter that calls for it.
Name a lesson's id only where the move rests on it. An unavailable counter is unknown, not zero.
The developer has already seen the alerts. If the session looks healthy, suggest nothing."""
# A rule's own evidence quotes commands and errors.
_ALERTS = {
    "tools": "a tool keeps failing, or a command is missing",
    "repeats": "one command keeps failing with no edit between",
    "context": "little context is left",
    "loops": "many rounds of an edit and a failing run of the whole suite",
    "searches": "many wide searches or repeated reads with no edit",
    "checks": "edits with no check since",
    "cost": "an expensive model is doing routine calls",
}


class Move(BaseModel):
    suggestion: str
    because: str
    lessons: list[str] = Field(description="The ids of the lessons that it rests on.")


class Moves(BaseModel):
    moves: list[Move]


@dataclass(frozen=True)
class DeepAdvice:
    model: str
    moves: list[Move]


def counters(state: SessionState) -> dict[str, object]:
    if state.active_at is None:
        raise CullyError("This session has no counters to ask about.", "`cully status` shows whether its hooks run.")
    entries = Journal(state.ref).entries()
    kinds = [entry["kind"] for entry in entries]
    checks = [entry["result"] for entry in entries if entry["kind"] == "check"]
    return {
        "agent": state.agent,
        "per cent of context left": state.context_left,
        "tool calls": state.tools,
        "searches": state.searches,
        "recent prompts": kinds.count("prompt"),
        "recent edits": kinds.count("edit"),
        "recent checks that passed": checks.count("passed"),
        "recent checks that failed": checks.count("failed"),
        "state of checks (stale: edits since)": state.checks,
        "files edited since the last handoff": state.unsaved_files,
        "alerts": "; ".join(_ALERTS.get(advice.rule, advice.rule) for advice in state.advice) or "none",
    }


def project_lessons(api: Api, project: str) -> list[Note]:
    """The team's latest. Private ones were not written for a provider to read."""
    query: ListQuery = {"project": project, "type": "lesson", "status": "active", "limit": 3 * _LESSONS}
    listed = api.call(routes.list_notes(query))["notes"]
    return [note for note in listed if note["visibility"] == "team" and not note["expired"]][:_LESSONS]


def ask(model: Model, counted: dict[str, object], lessons: list[Note]) -> DeepAdvice:
    lines = ["Counters:", *(f"- {name}: {'unavailable' if n is None else n}" for name, n in counted.items())]
    if lessons:
        lines += ["", "Lessons:", *(f"- {note['id']}: {_line(note['summary'])}" for note in lessons)]
    answer = model.ask(_INSTRUCTIONS, "\n".join(lines), Moves, max_tokens=600)
    shown = [note["id"] for note in lessons]
    moves = [
        Move(suggestion=text, because=_line(move.because), lessons=[each for each in shown if each in move.lessons])
        for move in answer.value.moves
        if (text := _line(move.suggestion))
    ]
    return DeepAdvice(answer.model, moves[:_MOVES])


def _line(text: str) -> str:
    return shorten(stored_text(text), _LINE_CHARS)
