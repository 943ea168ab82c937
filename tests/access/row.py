"""A row of the matrix. To add one, write a line in a file of `rows/`; a new file there is found by itself.

Any text in a row may hold `{name}`, which is filled from the attribute of that name of `blanks.Blanks`.
"""

from dataclasses import dataclass
from functools import partial

from tests.access.callers import ANYONE, MEMBERS, PEOPLE, READERS


@dataclass(frozen=True)
class Row:
    interface: str
    route: str
    """A tool's name, or a method and a path as the app declares it."""
    who: set
    """Other members get 403, and strangers 401. On a page, those without a session are sent to sign in."""
    ok: int = 200
    on: tuple = (None,)
    """The kinds of note to try, each of which gives `{id}`, `{project}` and `{word}`."""
    hidden: int = 404
    """The status for those of `who` that may not see that note."""
    hidden_from: set = frozenset()
    """Those who get that status too, where the thing is not a note."""
    owners: set | None = None
    """If given, those who see the note and are not among these get 403."""
    at: str | None = None
    """The address, where it is not the route's own path."""
    send: dict | None = None
    """The JSON body, a tool's arguments, or a page's form."""
    form: dict | None = None
    """A form for a route that is not a page."""
    shows: str = ""
    """What an allowed reply must hold, so that an empty one does not pass."""
    spare_session: bool = False
    """For a page that ends or replaces the browser's session."""

    def outcome(self, caller, kind):
        if self.who != ANYONE and caller not in (PEOPLE if self.interface == "page" else MEMBERS):
            return "signed out"
        if caller not in self.who:
            return "forbidden"
        if caller in self.hidden_from or (kind and caller not in READERS[kind]):
            return "hidden"
        return "allowed" if self.owners is None or caller in self.owners else "forbidden"

    def status(self, outcome):
        signed_out = 303 if self.interface == "page" else 401
        return {"signed out": signed_out, "forbidden": 403, "hidden": self.hidden, "allowed": self.ok}[outcome]


api, page, tool = (partial(Row, interface) for interface in ("api", "page", "tool"))
