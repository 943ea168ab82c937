"""The start hook in a large repository: with many unfinished threads, against none."""

import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.brief_changes import History
from benchmarks.brief_git import HOST, PROJECT, TRUNK, Clone, Forge, tell_of_edits
from benchmarks.brief_judging import tag
from benchmarks.hooks import timed
from harness.servers import Server
from harness.sessions import Session

CASES = ("with cached verdicts", "just after the trunk moved")


@dataclass
class Timing:
    milliseconds: dict[str, tuple[float, float]]
    """For each case, the medians with the threads and with none."""
    saw_the_merge: bool
    """Within its real time limits. A hook that gave up would look fast."""


def time_starts(folder: Path, server: Server, history: History, files: int, threads: int, rounds: int) -> Timing:
    filler = {f"more/{n // 100}/{n}.txt": b"%d\n" % n for n in range(files - len(history.files))}
    forge, changes = Forge(folder, history.files | filler), list(history.changes)
    author = Clone(folder / "author", forge, server.add_member())
    # The same repository under another name is another project, which has no notes.
    (forge.remotes / "acme/quiet.git").symlink_to("shop.git")
    readers = [
        Clone(folder / f"reader-{n}", forge, server.add_member(), remote, real_time=True)
        for n, remote in enumerate((PROJECT, f"{HOST}/acme/quiet"))
    ]
    for clone in (author, *readers):
        clone.set_up()
    notes = {}
    for number in range(threads):
        author.cut(f"work/{number}", author.trunk_ref, frozenset())
        session = Session(author.machine, "codex", author.root)
        change, edited = author.edit(changes)
        tell_of_edits(session, edited)
        author.commit(change.subject)
        author.push()
        texts = {"summary": f"{tag('state', number)} {change.subject}", "next_step": f"{tag('step', number)} Test it."}
        notes[author.save(session, **texts)] = change
    server.wait_indexed()

    def pull() -> None:
        for reader in readers:
            reader.git("pull", "--quiet", "--ff-only")

    def start(reader: Clone) -> float:
        payload = json.dumps(
            Session(reader.machine, "claude-code", reader.root).payload("SessionStart", source="startup")
        )
        line = reader.machine.hook_command("claude-code", "SessionStart")
        return timed(
            reader.machine, ["sh", "-c", line], payload.encode(), b"state" if reader is readers[0] else b"Cully"
        )

    times = {(case, reader): [] for case in CASES for reader in readers}
    for number in range(rounds):
        while not changes.pop(0).apply(forge.root):
            pass
        forge.commit("Move the trunk")
        forge.git("push", "--quiet", "origin", TRUNK)
        pull()
        for case in reversed(CASES):
            for reader in readers[:: 1 if number % 2 else -1]:
                times[case, reader].append(start(reader))
    for reader in readers:
        if (faults := reader.machine.cully_home / "hooks/faults.log").exists():
            sys.exit(f"A hook failed, so its time means nothing:{faults.read_text()}")
    # The largest change, because a very small one cannot be recognised.
    note = max(notes, key=lambda note: sum(len(hunk.added) for each in notes[note].hunks.values() for hunk in each))
    number = list(notes).index(note)
    forge.merge(PROJECT, f"work/{number}", "squash", frozenset(), "Merge one")
    pull()
    start(readers[0])
    listed = author.member.call("GET", f"/notes/{note}")
    medians = {case: tuple(statistics.median(times[case, reader]) for reader in readers) for case in CASES}
    return Timing(medians, (listed.get("thread") or {}).get("state") == "merged")
