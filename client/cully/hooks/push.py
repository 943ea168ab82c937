"""Asks the server what the session must be told: at each prompt, and when it touches a file that a card waits for."""

import contextlib
import os

from cully.hooks.listener import Listener
from cully.hooks.noted_files import NotedFiles
from cully.hooks.record_keeping import keep_request, last_query
from cully.hooks.touch import Touch
from cully.hooks.triggered import Triggers, due, postpone
from cully.hooks.watched_paths import WatchedPaths, matching_globs, named_paths
from cully.local import hook_log, time_limits
from cully.local.credentials import current_sign_in
from cully.local.journal import last
from cully.remote.transport import TooSlow
from cully.session import unconfirmed
from cully.session.client import SessionClient
from cully.session.events import Answer
from cully.session.in_hand import files_in_hand, keep_named, may_push
from cully.session.merges import Unreported
from cully.session.others_work import KnownWork
from cully.session.repos import Repo, member_key, repo_of, working_repo
from cully.shared.errors import CullyError
from cully.shared.limits import BRIEF_TOKENS, MET_TRIGGERS, PUSH_TOKENS
from cully.shared.parts import render
from cully.shared.text import estimated_tokens
from cully.shared.triggers import ALWAYS, ANY_CODE, at_files, in_prompt
from cully.shared.wire import routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.shared.wire.activity import PromptQuery
    from cully.shared.wire.notes import Note
    from cully.shared.wire.parts import Part

_LEAST_ROOM = 60


def on_prompt(client: SessionClient, prompt: str) -> Answer | None:
    repo = working_repo(client.enablement(), client.folder, client.journal.edited_paths())
    client.arrive(repo)
    if repo:
        keep_request(client, repo, prompt)
    if repo is None or client.backoff.is_resting():
        return None
    client.expect_call()
    watch = WatchedPaths(client.ref)
    if watch.root != repo.root:
        watch.begin(repo.root)
    asked: PromptQuery = {"session": client.report_of_work(repo)}
    known = KnownWork(member_key(client.sign_in), repo.project)
    if noted := noted_files(client, repo, watch):
        asked |= {"noted": noted.cursor}
        from cully.local.prompt_query import query_of

        asked["known_threads"] = known.digest
        query, named = query_of(prompt), named_paths(prompt, client.folder, repo.root)
        keep_named(client.journal, repo, named)
        if query:
            asked["files"] = files_in_hand(client.agent, client.journal, repo, client.folder)
        met, earlier = _triggers_at(prompt, query, client, listed := Triggers(watch))
        asked |= {"known_triggers": listed.digest, "triggers": met, "earlier_triggers": earlier}
        if query or named or met or earlier:
            # No tool call brought the cards for a subagent's edits, or for those made while the server was away.
            watch.touch(watch.waited_for(repo.own_paths(client.journal.edited_paths(after="compact"))))
            asked = _with_files(asked | {"query": query}, client, repo, watch, named)
    try:
        text = _ask(client, repo, watch, asked, noted, known)
    except CullyError as error:
        hook_log.fault(client.agent, "prompt", error)
        if isinstance(error, TooSlow):
            client.deliver_queue(0)
        return None
    if text:
        client.deliver_queue(0)  # sending it here could use up the time in which the answer has to be given
        return Answer(context=text)
    client.deliver_queue()
    return None


def on_files(touch: Touch, paths: list[str]) -> str:
    agent, ref = touch.hook.agent, touch.hook.ref
    if not may_push(agent, touch.watch.root):
        return ""
    client = SessionClient(agent, ref, touch.hook.journal, touch.folder, current_sign_in())
    with WatchedPaths(ref).lock():
        watch = WatchedPaths(ref)
        repo = repo_of(client.enablement(), watch.root)
        if repo and touch.listener.subagent:
            return _for_subagent(touch, client, repo, _own(repo, paths))
        paths = _own(repo, watch.waited_for(paths)) if repo else []
        if repo is None or not paths:
            return ""
        client.arrive(repo)
        watch.touch(paths)
        watch.save()
        if client.backoff.is_resting():
            return ""
        watch.loaded = None  # the file may have brought its folder's instructions
        return _ask(client, repo, watch, _with_files({"session": client.report(repo)}, client, repo, watch, []))


def on_triggers(touch: Touch, listed: Triggers, met: list[str]) -> str:
    """What finds no room or no server waits for the next prompt."""
    from cully.hooks.loaded_instructions import loaded_digests

    agent, ref, watch = touch.hook.agent, touch.hook.ref, touch.watch
    if not may_push(agent, watch.root):
        return ""
    client = SessionClient(agent, ref, touch.hook.journal, touch.folder, current_sign_in())
    repo = repo_of(client.enablement(), watch.root)
    if repo is None or (touch.command and not _is_in(repo, client, touch)):
        return ""
    with touch.listener as listener:
        met = listed.unsettled(listener, met)  # a parallel hook may have asked
        postpone(listener, met)
        # By the next turn the command has run, or the file is written, and its rule would come too late.
        has_own_room = touch.is_held or bool(at_files(met, touch.paths))
        room = watch.budget if has_own_room else touch.room
        if not met or room < _LEAST_ROOM or client.backoff.is_resting():
            return ""
        asked: PromptQuery = {"session": client.report_of_work(repo), "subagent": listener.name, "room": room}
        # The last prompt decides among more cards than there is room for.
        if (words := Listener(ref).kept.get("words")) is not None:
            asked |= {"query": last_query(client, repo), "earlier_triggers": words}
        asked |= {"triggers": met, "files": _own(repo, touch.paths)}
        asked |= {"loaded": loaded_digests(agent, repo.root, client.folder, touch.paths)}
        reply = client.fetch(routes.at_prompt, asked, time_limits.PROMPT_SECONDS, until_passed_on=True)
        pack = _within(PUSH_TOKENS, client, repo, reply["pack_parts"], reply["notes"])
        listed.answered(listener, met, reply.get("waiting_triggers", []))
        if ANY_CODE in met:
            listener.kept |= {"had_code_rules": True, "touched_code": True}
        if touch.is_held:
            listed.was_held(listener, met)
        if not has_own_room and ALWAYS not in met:  # a subagent's pinned cards stand for the brief
            listener.spend(pack)
    client.passed_on()
    return pack


def _is_in(repo: Repo, client: SessionClient, touch: Touch) -> bool:
    """After a `cd` to another repository, a command is none of this project's business."""
    here = repo_of(client.enablement(), touch.folder)
    return here is not None and here.project == repo.project


def _triggers_at(prompt: str, query: str, client: SessionClient, listed: Triggers) -> tuple[list[str], list[str]]:
    """Those that are met now, and those that have waited."""
    words = in_prompt(listed.words, prompt if query else "")[: MET_TRIGGERS - 1]
    with Listener(client.ref) as listener:
        if query:
            listener.kept["words"] = words
        listener.kept.pop("had_code_rules", None)
        met = [ALWAYS] * (ALWAYS in listed.actions(listener)) + listed.unsettled(listener, words)
        earlier = due(listener)
        postpone(listener, met)
    return met, earlier


def noted_files(client: SessionClient, repo: Repo, watch: WatchedPaths) -> NotedFiles | None:
    """Points the session to its project's list. None when nothing may be pushed."""
    watch.noted = client.sign_in.project_path("noted", repo.project) if may_push(client.agent, repo.root) else ""
    return NotedFiles(watch.noted) if watch.noted else None


def _for_subagent(touch: Touch, client: SessionClient, repo: Repo, paths: list[str]) -> str:
    """It leaves the main agent's globs, news and budget as they are."""
    from cully.hooks.loaded_instructions import loaded_digests

    if not paths or client.backoff.is_resting():
        return ""
    asked: PromptQuery = {"session": client.report_of_work(repo), "subagent": touch.listener.name, "paths": paths}
    asked |= {"loaded": loaded_digests(client.agent, repo.root, repo.root, paths)}
    reply = client.fetch(routes.at_prompt, asked, time_limits.PROMPT_SECONDS, until_passed_on=True)
    pack = _within(PUSH_TOKENS, client, repo, reply["pack_parts"], reply["notes"])
    with contextlib.suppress(OSError), touch.listener as listener:
        settled = set(matching_globs(touch.noted.card_globs, paths)).difference(reply["watch"])
        listener.kept["card_globs"] = sorted(settled.union(listener.kept.get("card_globs", ())))
        listener.spend(pack)
    client.passed_on()
    return pack


def _own(repo: Repo, paths: list[str]) -> list[str]:
    return repo.own_paths([os.path.join(repo.root, path) for path in dict.fromkeys(paths)])


def _with_files(
    asked: "PromptQuery", client: SessionClient, repo: Repo, watch: WatchedPaths, named: list[str]
) -> "PromptQuery":
    if watch.loaded is None:
        from cully.hooks.loaded_instructions import loaded_digests

        watch.loaded = loaded_digests(client.agent, repo.root, client.folder, watch.touched)
    return asked | {"paths": _own(repo, [*watch.touched, *named]), "loaded": watch.loaded}


def _ask(
    client: SessionClient,
    repo: Repo,
    watch: WatchedPaths,
    asked: "PromptQuery",
    noted: NotedFiles | None = None,
    known: KnownWork | None = None,
) -> str:
    read_offline = last(client.journal.entries(), "cached").get("notes", [])
    merges = Unreported(client.sign_in, repo.project)
    asked = asked | {"cached": read_offline, "seen": [] if merges.is_sent else merges.seen}
    asked["shown"] = shown = unconfirmed.waiting(client.journal)
    reply = client.fetch(routes.at_prompt, asked, time_limits.PROMPT_SECONDS, until_passed_on=True)
    unconfirmed.settle(client.journal, shown)
    merges.keep(merges.seen, is_sent=True)
    client.told(asked["session"])
    if known:
        known.keep(reply.get("others"))
    withdrawn = reply["withdrawn"]
    news = _within(BRIEF_TOKENS, client, repo, reply["parts"], reply["notes"])
    named, told = reply["named"] if news else [], []
    for note in (note for note in read_offline if note in withdrawn):
        longer = news if note in named else f"{news}\n{_notice(note)}".lstrip()
        if estimated_tokens(longer) <= BRIEF_TOKENS:  # else at the next prompt
            news = longer
            told.append(note)
    pack = _within(PUSH_TOKENS, client, repo, reply["pack_parts"], reply["notes"])
    with contextlib.suppress(OSError):
        watch.wait_for(reply["watch"])
        watch.budget = reply.get("budget", PUSH_TOKENS)
        watch.save()
        (listed := Triggers(watch)).keep(reply.get("trigger_list"))
        with Listener(client.ref) as listener:
            listener.spend(pack)
            met = [*(asked.get("triggers") or ()), *(asked.get("earlier_triggers") or ())]
            listed.answered(listener, met, reply.get("waiting_triggers", []))
        if noted:
            noted.update(reply.get("noted"))
        if told:
            client.journal.add("cached", notes=[note for note in read_offline if note not in told])
    client.passed_on()
    return "\n".join(filter(None, [news, pack]))


def _within(tokens: int, client: SessionClient, repo: Repo, parts: "list[Part]", notes: "list[Note]") -> str:
    """Whole or not at all: a cut could leave stored text unquoted, or turn a rule's meaning."""
    text = render(parts)
    if estimated_tokens(text) > tokens:
        error = CullyError("The server answered a prompt past its budget.", "Upgrade Cully on both sides.")
        hook_log.fault(client.agent, "prompt", error)
        return ""
    labelled = client.with_labels(parts, notes, repo)
    return labelled if estimated_tokens(labelled) <= tokens else text


def _notice(note_id: str) -> str:
    return f"Cully: {note_id}, from the cached brief, no longer holds. Do not rely on it; cully_get may say why."
