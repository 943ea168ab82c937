"""Who calls, and what each may see. Stated apart from the product's rules, so that the two can disagree."""

# `disabled` was an admin whom the restricted project names. `wrong_interface` brings an admin's browser cookie to the
# API, and an admin's bearer token to the pages.
STRANGERS = {"nobody", "disabled", "wrong_interface"}
# `author` wrote every note, and the rest are that member's tokens. `bound` reaches the open project alone.
AUTHORS = {"author", "agent", "bound", "read_only"}
# The restricted project names `named_member`, `named_admin` and `author`.
ADMINS = {"admin", "named_admin"}
LIMITED_ADMINS = {"admin_bound", "admin_read_only", "admin_expiring"}

MEMBERS = {"viewer", "member", "named_member", "admin_agent"} | AUTHORS | ADMINS | LIMITED_ADMINS
ANYONE = STRANGERS | MEMBERS
PEOPLE = MEMBERS - {"agent", "admin_agent"}
UNLIMITED_PEOPLE = PEOPLE - LIMITED_ADMINS - {"bound", "read_only"}
WRITERS = MEMBERS - {"viewer", "read_only", "admin_read_only"}
UNBOUND = MEMBERS - {"bound", "admin_bound"}
MODERATORS = ADMINS | LIMITED_ADMINS

# By the kind of note. `secluded` is private, in a project that holds nothing else. `missing` does not exist.
READERS = {
    "team": MEMBERS,
    "private": AUTHORS,
    "restricted": (AUTHORS & UNBOUND) | {"named_member", "named_admin"},
    "global": UNBOUND,
    "secluded": AUTHORS & UNBOUND,
    "missing": set(),
}
# For each kind, those on either side of the line that its rule draws.
TELLING = {
    "team": {"author", "member", "viewer"},
    "private": {"author", "member", "named_admin"},
    "restricted": {"named_member", "member", "admin", "bound"},
    "global": {"member", "bound"},
    "secluded": {"author", "admin"},
    "missing": {"author"},
}
NOTES = tuple(READERS)
TEAM_NOTES = ("team", "restricted", "global")
