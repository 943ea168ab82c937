"""`cully suggestions`."""

import os
import time
from typing import TYPE_CHECKING, Annotated

import typer

from cully.cli import output
from cully.cli.inputs import Json, chosen_project
from cully.remote.api import Api
from cully.shared.errors import CullyError
from cully.shared.text import age, one_line
from cully.shared.wire.notes import Note

if TYPE_CHECKING:
    from cully.advisor.deep import DeepAdvice
    from cully.advisor.state import SessionState

_LESSONS_SECONDS = 10
_CHECKS = {"none": "none run yet", "stale": "stale: there were edits since", "unknown": "unavailable"}


def register(app: typer.Typer) -> None:
    app.command()(suggestions)


def suggestions(
    deep: Annotated[
        bool, typer.Option("--deep", help="Also ask your model, with the session's counters and the project's lessons.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the advice for this project's last active session.

    It works offline, unless --deep is given. If that model is off or fails, the usual advice is shown with the cause,
    and the exit code is still 0. In JSON, that cause is `deep.error`. A signal that the agent does not give is shown as
    unavailable, or as null in JSON.

    The rules speak when a tool fails three times or a command is missing (`tools`), when a command fails three times
    with no edit between (`repeats`), and when a quarter of the context or less is left (`context`). They also notice
    four rounds of an edit and a failing suite (`loops`), eight broad searches or four identical reads with no edit
    (`searches`), edits with no check (`checks`), and routine work after $10 or 80% of a rate limit (`cost`).

    Advice goes when its cause does, or after you let it pass for two prompts. Only `context` stays. To mute a rule,
    run `cully config advice_RULE off`.

    In an agent's status line, `checks stale` means that code was edited after the last check, and `checks
    unavailable` that a result was hidden or the journal cannot be read. `unsaved` counts work since the last handoff,
    and `handoff queued` means that the server was out of reach. The line honours NO_COLOR and runs every four
    seconds, unless you have set `refreshInterval`. If you replace it with your own, run `cully setup` again to get
    both.
    """
    from cully.advisor.latest import latest_session
    from cully.advisor.state import read_state

    ref = latest_session(os.getcwd())
    state = read_state(ref) if ref else None
    if as_json:
        output.as_json(_as_json(state) | ({"deep": state and _deep_as_json(_ask_model(state))} if deep else {}))
    elif state:
        _show(state)
        if deep:
            output.say()
            _show_deep(_ask_model(state))
    else:
        output.say("No agent has worked in this project on this machine lately, so there is nothing to advise on.")
        output.say("If one has, `cully status` shows whether its hooks run.")


def _ask_model(state: "SessionState") -> "DeepAdvice | CullyError":
    from cully.advisor import deep
    from cully.llm.model import client_model
    from cully.local.off_marks import was_off

    try:
        if was_off(state.ref, os.getcwd()):
            raise CullyError(
                "Cully was off here while this session ran, so nothing of it goes to the model.",
                "Run `cully enable`, then start a new session.",
            )
        model = client_model()
        destination, counters = model.destination, deep.counters(state)
        lessons, notices = _lessons()
        sent = f"this session's counters and {output.counted(len(lessons), 'lesson')}"
        output.remark(*notices, f"Sending {sent} to {destination}. No transcript, command or path of the session goes.")
        return deep.ask(model, counters, lessons)
    except CullyError as error:
        return error


def _lessons() -> tuple[list[Note], list[str]]:
    from cully.advisor.deep import project_lessons

    try:
        with Api(seconds=_LESSONS_SECONDS) as api:
            return project_lessons(api, chosen_project(None)), []
    except CullyError as error:
        return [], [f"The project's lessons are unavailable: {error.message}"]


def _deep_as_json(answer: "DeepAdvice | CullyError") -> dict[str, object]:
    if isinstance(answer, CullyError):
        return {"written_by": None, "advice": [], "error": one_line(str(answer))}
    return {"written_by": answer.model, "advice": [move.model_dump() for move in answer.moves], "error": None}


def _show_deep(answer: "DeepAdvice | CullyError") -> None:
    if isinstance(answer, CullyError):
        _row("Model", f"No advice from a model. {answer}", "yellow")
        return
    _row(
        "Model", f"Model-written by {answer.model}, and unchecked:" if answer.moves else f"{answer.model} adds nothing."
    )
    for move in answer.moves:
        _row("Try", move.suggestion, "cyan")
        if reason := " ".join(filter(None, [move.because, *(f"({note_id})" for note_id in move.lessons)])):
            _row("Because", reason)


def _as_json(state: "SessionState | None") -> dict[str, object]:
    from cully.cli.health.finding import timestamp

    if state is None:
        return {"session": None, "advice": [], "missing": {"journal": "No session of this project has one."}}
    facts = ("agent", "model", "context_left", "tools", "searches", "checks", "unsaved", "unsaved_files", "queued")
    times = {"active_at": state.active_at, "saved_at": state.saved_at}
    session = {"session_ref": state.ref} | {name: getattr(state, name) for name in facts}
    return {
        "session": session | {name: moment and timestamp(moment) for name, moment in times.items()},
        "advice": [
            {"rule": advice.rule, "suggestion": advice.text, "evidence": advice.evidence, "urgent": advice.urgent}
            for advice in state.advice
        ],
        "missing": state.missing,
    }


def _show(state: "SessionState") -> None:
    if state.advice:
        top, *others = state.advice
        _row("Next", top.text, "red" if top.urgent else "yellow")
        _row("Because", top.evidence)
        _row("Mute", f"cully config advice_{top.rule} off")
        for place, advice in enumerate(others):
            _row("" if place else "Waiting", advice.evidence)
    else:
        output.say("No advice from the signals that are available.")
    output.say()
    if state.active_at:
        who = ", ".join(filter(None, (state.agent, state.model)))
        _row("Session", f"{who}, active {age(time.time() - state.active_at)} ago")
        _row("Context", "unavailable" if state.context_left is None else f"{state.context_left}% left")
        _row("Calls", f"{state.tools:,}, of which searches: {state.searches:,}")
        _row("Checks", _CHECKS.get(state.checks, state.checks))
        files = output.counted(state.unsaved_files, "edited file") if state.unsaved_files else "a failing check"
        settled = "the last handoff was queued: `cully status` sends it" if state.queued else "nothing"
        _row("Unsaved", files if state.unsaved else settled)
    for place, (signal, reason) in enumerate(state.missing.items()):
        _row("" if place else "Missing", f"{signal.capitalize()}: {reason}")


def _row(label: str, text: str, color: str | None = None) -> None:
    output.say(one_line(text), label=label.ljust(9), color=color)
