"""The console's pages, on the large server and on one of 1,000 notes, in turn so that both meet the same machine.

Both hold a year's notes of 50 members, so the larger has more of everything in each period: projects, handoffs,
cards and open items. Both have the same number of sessions; the pages that sum them up are then timed again with a
session for every handoff. A page's time is from its request to the last byte of its HTML.
"""

from collections.abc import Iterator
from contextlib import closing
from urllib.parse import quote

from benchmarks.speed_bench import Bench, Row
from benchmarks.speed_client import CallFailed, Timings
from benchmarks.speed_corpus import seeded
from cully_server.base.settings import Settings
from harness.browsing import Browser

SMALL_SCALE = 0.01
_MOST_GROWTH = 3
_WARM_UP, _TIMED = 8, 20
_TYPED_WORDS = 4
_A_NOTE = 'href="/notes/n_'
# Each page's address, and what it must hold so that an empty one does not pass. `project` is the largest.
PAGES = {
    "Overview": ("/", _A_NOTE),
    "Overview of the largest project": ("/?project={project}", _A_NOTE),
    "Projects": ("/projects", "/projects/example.com"),
    "The largest project": ("/projects/{project}", 'href="/threads/t_'),
    "Notes": ("/knowledge", _A_NOTE),
    "Notes, by type": ("/knowledge?type=decision", _A_NOTE),
    "Notes, by tag": ("/knowledge?tag=tag-7", _A_NOTE),
    "Notes, by project and author": ("/knowledge?project={project}&author=me", _A_NOTE),
    "Notes, open items": ("/knowledge?status=open", _A_NOTE),
    "Notes, a status that no note has": ("/knowledge?status=retracted", 'class="empty"'),
    "Notes, a tag that no note has": ("/knowledge?tag=tag-", 'class="empty"'),
    "A search of all projects": ("/knowledge?q={query}", _A_NOTE),
    "A search of the largest project": ("/knowledge?q={query}&project={project}", _A_NOTE),
    "A note": ("/notes/{note}", "History"),
    "A note's form": ("/notes/{note}/edit", "<textarea"),
    "Review": ("/review", _A_NOTE),
    "Activity": ("/activity", 'href="/activity/s_'),
    "A session": ("/activity/{session}", _A_NOTE),
    "Members": ("/team/members", "member-2"),
    "Tokens": ("/team/tokens", "this browser"),
    "Team's projects": ("/team/projects", "example.com"),
    "Audit log": ("/team/audit", "<td"),
    "Settings": ("/settings", "<input"),
}
_SUMMING_SESSIONS = ("Overview", "Overview of the largest project", "Activity")


class Visitor:
    """The admin's browser."""

    def __init__(self, bench: Bench, most_sessions: int | None = None, *, keep_activity: bool = False) -> None:
        if not keep_activity:
            self.sessions = bench.database.add_activity(Settings.model_construct().activity_days, most_sessions)
        self._corpus, self._largest = bench.corpus, bench.corpus.measured[-1]
        self._landmarks, self._random = bench.database.landmarks(self._largest), seeded("pages")
        self._browser = Browser(bench.server.url).sign_in(bench.server.admin.token)

    def address(self, pattern: str) -> str:
        query = self._corpus.query(self._largest, self._random, _TYPED_WORDS)
        return self._browser.url + pattern.format(query=quote(query), **self._landmarks)

    def visit(self, address: str, holds: str) -> None:
        reply = self._browser.http.get(address)
        if reply.status_code != 200 or holds not in reply.text or "Semantic recall is unavailable" in reply.text:
            raise CallFailed(f"{address} gave HTTP {reply.status_code}, and not the whole page with {holds}")

    def close(self) -> None:
        self._browser.http.close()


def pages(small: Bench, large: Bench) -> Iterator[Row]:
    ratios: dict[str, float] = {}
    with closing(Visitor(small)) as at_small:
        for most_sessions, names in ((at_small.sessions, PAGES), (None, _SUMMING_SESSIONS)):
            with closing(Visitor(large, most_sessions)) as at_large:
                for name in names:
                    _in_turn((at_small, at_large), *PAGES[name], _WARM_UP)
                    before, after = _in_turn((at_small, at_large), *PAGES[name], _TIMED)
                    ratio = after.median / before.median
                    if most_sessions is None:
                        growth, sessions = ratio / ratios[name], f"{at_large.sessions:,} sessions"
                        what = f"The larger server alone, from {at_small.sessions:,} to {sessions}: {name}"
                        yield Row(what, f"{growth:.2f}x", "at most 2x", growth <= 2)
                        name += f", with {sessions} against {at_small.sessions:,}"
                    ratios[name] = ratio
                    large.figures.setdefault("pages", {})[name] = {"small_ms": before.median, "large_ms": after.median}
                    yield Row(
                        f"Median page from {small.corpus.size:,} to {large.corpus.size:,} notes: {name}",
                        f"{ratio:.2f}x ({before.median:.1f} to {after.median:.1f} ms)",
                        *(f"at most {_MOST_GROWTH}x", ratio <= _MOST_GROWTH, before.errors + after.errors),
                    )


def _in_turn(visitors: tuple[Visitor, ...], pattern: str, holds: str, count: int) -> list[Timings]:
    timings = [Timings() for _ in visitors]
    for _ in range(count):
        for visitor, timing in zip(visitors, timings, strict=True):
            timing.time(visitor.visit, visitor.address(pattern), holds)
    return timings
