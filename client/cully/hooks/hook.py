"""One run of a hook: what every event's module is given, and the steps that several of them take."""

import os
import time

from cully.local import hook_log
from cully.local.journal import Journal, session_ref, since
from cully.session.agents import load_agent
from cully.session.events import Event
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cully.session.client import SessionClient


class Hook:
    def __init__(self, agent: str, session: str) -> None:
        self.began = time.monotonic()
        self.agent, self.ref = agent, session_ref(agent, session)
        self.journal = Journal(self.ref)

    def recording(self) -> "_Recording":
        """Around writes to the journal: a full disk must not cost the agent its answer."""
        return _Recording(self.agent)

    def record_opening(self, kind: str, event: Event, **fields: str) -> None:
        """A start or a prompt, with whose session it is and where."""
        from cully.local.git.checkout import find_root

        roots = [find_root(folder) or os.path.realpath(folder) for folder in (event.folder, *event.other_folders)]
        if isinstance(event.transcript, str):
            from cully.local.transcript_path import remember_transcript

            remember_transcript(self.ref, event.transcript)
        model = event.model[:100] if isinstance(event.model, str) else None
        self.journal.add(kind, **fields, agent=self.agent, roots=roots, model=model)
        mark = load_agent(self.agent).terminal_mark(event.session, self.ref)
        if mark and not os.environ.get("CULLY_PROBE"):
            from cully.local.terminal_mark import leave_mark

            leave_mark(self.agent, self.ref, *mark)

    def record_late_changes(self) -> None:
        """Before the session's edits are weighed. Most turns leave nothing to search for."""
        if late := [entry for entry in since(self.journal.entries(), "prompt") if "again" in entry]:
            from cully.session.changes.recording import search_again

            with self.recording():
                search_again(self.journal, late)

    def client(self, folder: str) -> "SessionClient":
        """Without a sign-in nothing is enabled, which is noted before the error goes on."""
        from cully.local.credentials import current_sign_in
        from cully.session.client import SessionClient
        from cully.session.repos import note_where_off

        try:
            return SessionClient(self.agent, self.ref, self.journal, folder, current_sign_in())
        except CullyError:
            try:
                note_where_off(self.journal, None, folder, None)
            except OSError:
                pass
            raise


def choose_folder(event: Event) -> None:
    """Of an editor's several folders, the event counts for the first that is enabled."""
    if event.other_folders:
        from cully.session.repos import first_enabled

        event.folder = first_enabled([event.folder, *event.other_folders])


def whose(event: Event) -> dict[str, bool]:
    return {"subagent": True} if event.in_subagent else {}


class _Recording:
    def __init__(self, agent: str) -> None:
        self._agent = agent

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, OSError):
            hook_log.fault(self._agent, "journal", error)
        return isinstance(error, OSError)
