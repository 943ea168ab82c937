"""The rules. Each is a pure function of a session, and answers one piece of advice or none."""

import os

from cully.advisor.session import Advice, Session
from cully.local.journal import last, since
from cully.shared.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.local.jsonl import Entry

LOW_CONTEXT, LAST_CONTEXT = 25, 10
HIGH_COST, HIGH_RATE_LIMIT = 10, 80
_FAILURES = 3
_BROAD_SEARCHES = 8
_READS = 4
_UNCHECKED_EDITS = 8
_SUITE_RUNS = 4
_ROUTINE_CALLS = 15
# Evidence from before this many calls no longer says what the agent is doing.
_RECENT_CALLS = 30
_PROMPTS_UNTIL_IGNORED = 2
_SHELL_EDITS = ("sed -i", "perl -pi", "cat >", "<<", "tee ", "git apply", "git checkout", "git restore", "git stash")


def advise(session: Session) -> list[Advice]:
    """The most pressing first, without what the user has let pass."""
    prompts = [entry["at"] for entry in session.entries if entry["kind"] == "prompt"]
    ignored_before = prompts[-_PROMPTS_UNTIL_IGNORED] if len(prompts) >= _PROMPTS_UNTIL_IGNORED else 0
    given = (advice for rule in RULES if (advice := rule(session)))
    standing = [advice for advice in given if advice.since is None or advice.since >= ignored_before]
    return sorted(standing, key=lambda advice: not advice.urgent)


def context(session: Session) -> Advice | None:
    left, control = session.usage.get("context_left"), session.controls.compact
    if not control:
        return _summarised(session)
    if left is None or left > LOW_CONTEXT:
        return None
    urgent = left <= LAST_CONTEXT
    is_saved = last(session.calls, "saved", "edit", "command").get("kind") == "saved"
    move = "Handoff saved: " if is_saved else f"Save a handoff{' now' * urgent}, then "
    text = f"{move}run {control}." + " The agent will soon compact by itself." * urgent
    return Advice("context", f"{move}/compact", text, f"{left}% of the context is left", urgent=urgent)


def _summarised(session: Session) -> Advice | None:
    compaction = last(session.entries, "compact", "saved", "queued")
    if compaction.get("context_left") is None or compaction["context_left"] > LOW_CONTEXT:
        return None
    text = "Save a handoff while the details are at hand. This agent summarises by itself."
    evidence = f"It began to summarise with {compaction['context_left']}% of the context left"
    return Advice("context", "Save a handoff", text, evidence, since=compaction["at"])


def tool_failure(session: Session) -> Advice | None:
    return _missing_command(session) or _failing_tool(session)


def _missing_command(session: Session) -> Advice | None:
    """An agent that finds another way after one try needs no advice."""
    commands = [call for call in session.calls[-_RECENT_CALLS:] if call["kind"] == "command"]
    latest = next((command for command in reversed(commands) if "missing" in command), None)
    if latest is None:
        return None
    name = latest["missing"]
    tries = [command for command in commands if command.get("missing") == name]
    later = [command for command in commands if command["at"] > latest["at"]]
    is_mended = any(command["exit_code"] == 0 and name in command["command"].split() for command in later)
    if is_mended or (latest is not session.calls[-1] and len(tries) < 2):
        return None
    text = f"Install `{name}` or put it on the agent's PATH, or tell the agent what to use in its place."
    evidence = f"The shell did not find `{name}`" + f", {len(tries)} times" * (len(tries) > 1)
    return Advice("tools", f"`{name}` is missing: install it", text, evidence, since=tries[0]["at"])


def _failing_tool(session: Session) -> Advice | None:
    streaks: dict[tuple[str, bool], list[Entry]] = {}
    for call in session.calls[-_RECENT_CALLS:]:
        if call["kind"] == "edit":
            streaks = {key: streak for key, streak in streaks.items() if key[1]}
        elif call["kind"] != "command":
            server = "cully" if call["kind"] == "saved" else call.get("server")
            key = (server or call["name"], bool(server))
            earlier = streaks.pop(key, [])
            if call.get("failed"):
                streaks[key] = [*earlier, call]
    for (name, is_server), streak in reversed(streaks.items()):
        if len(streak) >= _FAILURES:
            what = f"MCP server {name}" if is_server else f"Tool {name}"
            mend = "`cully status`" if name == "cully" else session.controls.mcp
            move = f"Check it with {mend}" if is_server else "Check its input and its permissions"
            evidence = f"{what} failed {len(streak)} times in a row{_error_of(streak[-1])}"
            brief = f"{what} keeps failing" + f": see {mend}" * is_server
            text = f"{move}, or tell the agent to go another way."
            return Advice("tools", brief, text, evidence, since=streak[_FAILURES - 1]["at"])
    return None


def repeated_failure(session: Session) -> Advice | None:
    streaks: dict[str, list[Entry]] = {}
    for call in _since_a_change(session):
        # A search that finds nothing has not failed.
        if call["kind"] == "command" and call["exit_code"] is not None and "search" not in call:
            earlier = streaks.pop(command := " ".join(call["command"].split()), [])
            if call["exit_code"]:
                streaks[command] = [*earlier, call]
    for command, streak in reversed(streaks.items()):
        if len(streak) >= _FAILURES:
            name = shorten(command, 80)
            text = f"Stop repeating `{name}`. Interrupt the agent, and have it read the error and change something."
            evidence = f"`{name}` failed {len(streak)} times with no edit between{_error_of(streak[-1])}"
            brief = f"Stop repeating `{shorten(command, 40)}`"
            return Advice("repeats", brief, text, evidence, since=streak[_FAILURES - 1]["at"])
    return None


def suite_loop(session: Session) -> Advice | None:
    rounds: list[Entry] = []
    edited = False
    for entry in session.entries:
        edited = edited or session.is_edit(entry)
        if entry["kind"] == "check" and entry["type"] == "test":
            if entry["result"] == "passed" or entry["targets"] or entry["filters"]:
                rounds = []
            elif edited and entry["result"] == "failed":
                rounds.append(entry)
            edited = False
    if len(rounds) < _SUITE_RUNS:
        return None
    text = f"Run the failing test alone until it passes. For a second opinion, use {session.controls.review}."
    evidence = f"{len(rounds)} rounds of an edit and a failing `{shorten(rounds[-1]['command'], 80)}`"
    return Advice("loops", "Run the failing test alone", text, evidence, since=rounds[_SUITE_RUNS - 1]["at"])


def wandering(session: Session) -> Advice | None:
    begun = last(session.entries, "compact").get("at", 0)
    own: list[Entry] = []
    for call in _since_a_change(session):
        if call.get("delegates") or call.get("subagent"):
            own = []
        elif call["at"] > begun:
            own.append(call)
    searches = [call for call in own if "search" in call]
    broad = [call for call in searches if call["search"] == "broad"]
    text = f"Name the folder or the symbol to search for, or hand the search to {session.controls.delegate}."
    brief = "Narrow the search, or use a subagent"
    if len(broad) >= _BROAD_SEARCHES and any(call["search"] == "broad" for call in searches[-2:]):
        evidence = f"{len(broad)} searches of the whole project with no edit"
        return Advice("searches", brief, text, evidence, since=broad[_BROAD_SEARCHES - 1]["at"])
    reads: dict[tuple[str, str], list[Entry]] = {}
    for call in own:
        if "read" in call and not call.get("failed") and not call["read"].endswith((".log", ".output")):
            reads.setdefault((call["read"], call["part"]), []).append(call)
    for (path, _), same in reads.items():
        if len(same) >= _READS:
            evidence = f"{shorten(os.path.basename(path), 60)} was read {len(same)} times with no edit"
            return Advice("searches", brief, text, evidence, since=same[_READS - 1]["at"])
    return None


def unchecked_edits(session: Session) -> Advice | None:
    """In the middle of a turn a few edits are only work in progress."""
    edits = session.unchecked_edits()
    if not edits:
        return None
    stops = [entry for entry in session.entries if entry["kind"] == "stop" and entry["at"] >= edits[0]["at"]]
    moments = [entry["at"] for entry in (*stops[:1], *edits[_UNCHECKED_EDITS - 1 : _UNCHECKED_EDITS])]
    if not moments:
        return None
    check = f"`{shorten(session.usual_check, 80)}`" if session.usual_check else "the project's tests"
    text = f"Have the agent run {check}" + (", which this project last used." if session.usual_check else ".")
    files = len({edit["path"] for edit in edits})
    evidence = f"{files} file{'s' * (files > 1)} edited with no check since"
    return Advice("checks", f"Unchecked edits: run {check}", text, evidence, since=min(moments))


def costly_routine(session: Session) -> Advice | None:
    """Only for the first stretch of routine work after the use became high."""
    costly_since = session.usage.get("costly_since")
    if costly_since is None or "haiku" in str(session.usage.get("model")).lower():
        return None
    stretch: list[Entry] = []
    for call in session.calls:
        if not (call["kind"] == "edit" or call.get("failed") or call.get("exit_code") or call.get("delegates")):
            stretch += [] if call.get("subagent") else [call]
        elif len(stretch) >= _ROUTINE_CALLS and call["at"] > costly_since:
            return None
        else:
            stretch = []
    if len(stretch) < _ROUTINE_CALLS:
        return None
    rate_limit = session.usage.get("rate_limit") or 0
    use = f"{rate_limit}% of a rate limit" if rate_limit >= HIGH_RATE_LIMIT else f"${session.usage['cost']:.2f}"
    text = f"Pick a smaller model with /model, or hand this part to {session.controls.delegate}."
    evidence = f"{use} is used, and the last {len(stretch)} calls had no edit and no failure"
    began = max(costly_since, stretch[_ROUTINE_CALLS - 1]["at"])
    return Advice("cost", "Routine work: try a smaller /model", text, evidence, since=began)


RULES = (tool_failure, repeated_failure, context, suite_loop, wandering, unchecked_edits, costly_routine)


def _since_a_change(session: Session) -> "list[Entry]":
    """The recent calls. An edit through the shell shows in its command, or in the next check's fingerprint."""
    prints = [run for run in since(session.entries, "edit") if run["kind"] == "check" and run["fingerprint"]]
    changed = max((run["at"] for run in prints if run["fingerprint"] != prints[-1]["fingerprint"]), default=0)
    calls: list[Entry] = []
    for call in session.calls[-_RECENT_CALLS:]:
        edits_by_shell = call.get("exit_code") == 0 and any(map(call["command"].__contains__, _SHELL_EDITS))
        if call["kind"] == "edit" or edits_by_shell or call["at"] <= changed:
            calls = []
        else:
            calls.append(call)
    return calls


def _error_of(call: "Entry") -> str:
    return f": {call['error']}" if call.get("error") else ""
