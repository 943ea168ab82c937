from tests.access.callers import MEMBERS, NOTES, WRITERS
from tests.access.row import api

FINDS = {"on": NOTES, "hidden": 200, "shows": "{word}"}
SEEN = {"project": "{project}", "seen": [{"note": "{id}", "state": "merged", "trunk": "main"}]}

ROWS = [
    api("GET /api/v1/threads", MEMBERS, **FINDS),
    api("GET /api/v1/threads", MEMBERS, at="/api/v1/threads?project={project}&all=true&person=author", **FINDS),
    api("GET /api/v1/threads/{id}", MEMBERS, on=NOTES, at="/api/v1/threads/{thread_id}", shows="{word}"),
    api("PATCH /api/v1/notes/{id}", WRITERS, on=NOTES, at="/api/v1/notes/{spare_id}", send={"status": "resolved"}),
    api("POST /api/v1/brief", MEMBERS, on=NOTES, hidden=200, send=SEEN),
]
