"""`cully context --explain`: what a prompt would be given unasked, and why."""

import os

from cully.cli import output
from cully.local.credentials import current_sign_in
from cully.local.journal import Journal, last
from cully.local.prompt_query import query_of
from cully.remote.api import Api
from cully.remote.enablement import Enablement
from cully.session.in_hand import files_in_hand
from cully.session.prompts import persons_words
from cully.session.repos import repo_named
from cully.shared.text import one_line, shorten
from cully.shared.type_names import type_name
from cully.shared.wire import routes
from cully.shared.wire.activity import ExplainQuery, Weighed

_SUMMARY_CHARS = 90
_VERDICTS = {"full": "Sent in full", "summary": "Sent as a summary", None: "Left out"}


def explain(project: str, prompt: str, paths: list[str], session: str | None, as_json: bool) -> None:
    words = persons_words(prompt)
    query, files = query_of(words), _in_hand(project, session) if session else []
    with Api() as api:
        request = ExplainQuery(project=project, query=query, paths=paths, files=files, session_ref=session)
        pack = api.call(routes.explain_push(request))
    if as_json:
        output.as_json({"query": query} | pack)
        return
    if prompt.strip() and not words:
        output.say("No person wrote this prompt, so the hook sends none of it to the server.")
    elif prompt and not query:
        output.say("The prompt names no subject, so the hook sends none of it to the server.")
    elif query != one_line(prompt):
        output.say(f"The hook would ask about: {query}")
    if files:
        output.say(f"The session's files in hand: {', '.join(files)}\n")
    for entry in pack["weighed"]:
        _show(entry)
    if pack.get("gate"):
        output.say("\n".join(pack["gate"]) + "\n")
    if pack["text"]:
        output.say(f"The prompt would be given this, an estimated {pack['tokens']:,} of {pack['budget']:,} tokens:\n")
        output.say(pack["text"])
    else:
        why = "" if pack["weighed"] else f": no card or note of {project} came near it"
        output.say(f"The prompt would be given nothing{why}.")
    output.remark(*pack["notices"])


def _in_hand(project: str, session: str) -> list[str]:
    """As the hook would send them, if the session ran in this checkout."""
    journal, folder = Journal(session), os.getcwd()
    agent = last(journal.entries(), "place").get("agent")
    repo = repo_named(Enablement(current_sign_in()), folder, project) if agent else None
    return files_in_hand(agent, journal, repo, folder) if agent and repo else []


def _show(entry: Weighed) -> None:
    note = entry["note"]
    output.say(f": {entry['why']}", label=_VERDICTS[entry["sent"]], color="green" if entry["sent"] else "yellow")
    output.say(f"  {note['id']} {type_name(note['type'])}: {shorten(note['summary'], _SUMMARY_CHARS)}")
    output.say(f"  {_scores(entry)}\n")


def _scores(entry: Weighed) -> str:
    paths = entry["note"]["paths"]
    parts = [f"paths {shorten(', '.join(paths), _SUMMARY_CHARS)}"] if paths else []
    if entry["threshold"]:
        # The file alone decides whether a card with paths applies.
        parts.append(f"score {entry['score']:.3f}" + ("" if paths else f", needs {entry['threshold']:.3f}"))
        parts.append("not yet indexed by meaning" if entry["cosine"] is None else f"meaning {entry['cosine']:.2f}")
        parts.append(f"words {entry['coverage']:.0%}")
    if files := entry.get("files"):
        parts.append(f"files {files:.2f}")
    if entry.get("named"):
        parts.append("a rare name")
    if entry["votes"]:
        parts.append(f"votes {entry['votes']:+.1f}")
    return " · ".join(parts) or "not scored"
