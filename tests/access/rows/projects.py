from tests.access.callers import ADMINS, MEMBERS
from tests.access.row import api
from tests.access.world import DIARY

SPARE = {"project": "{spare_project}"}

ROWS = [
    api("POST /api/v1/projects/choose", MEMBERS, send={"names": ["{unique}"]}, shows='"restricted":null'),
    api("GET /api/v1/projects", MEMBERS, on=("team", "restricted", "secluded"), hidden=200, shows="{project}"),
    api("POST /api/v1/projects", ADMINS, 201, send={"project": "{unique}"}),
    api("POST /api/v1/projects/restrict", ADMINS, send=SPARE | {"members": ["author"]}),
    api("POST /api/v1/projects/open", ADMINS, send=SPARE),
    api("POST /api/v1/projects/open", ADMINS, 404, send={"project": DIARY}),
    api("POST /api/v1/projects/rename", ADMINS, send=SPARE | {"name": "{unique}"}),
    api("POST /api/v1/projects/alias", ADMINS, send=SPARE | {"name": "{unique}"}),
    api("POST /api/v1/projects/unalias", ADMINS, send=SPARE | {"name": "{spare_alias}"}),
    api("POST /api/v1/projects/merge", ADMINS, send=SPARE | {"into": "{other_project}"}),
]
