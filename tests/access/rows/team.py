from tests.access.callers import ADMINS, PEOPLE, UNLIMITED_PEOPLE
from tests.access.row import api

AUTHORS_TOKEN = "/api/v1/tokens/{authors_token_id}"
OTHERS = UNLIMITED_PEOPLE - ADMINS - {"author"}
PROJECTS = ("team", "restricted", "global", "secluded", "missing")

ROWS = [
    api("POST /api/v1/members", ADMINS, 201, send={"name": "{unique}"}),
    api("GET /api/v1/members", ADMINS, shows="named_member"),
    api("PATCH /api/v1/members/{name}", ADMINS, at="/api/v1/members/{spare_member}", send={"role": "admin"}),
    api("PATCH /api/v1/members/{name}", ADMINS, at="/api/v1/members/{spare_member}", send={"disabled": True}),
    api("POST /api/v1/invitations", ADMINS, 201, send={"name": "{unique}"}, shows="acme/shop"),
    api("GET /api/v1/invitations", ADMINS),
    api("DELETE /api/v1/invitations/{name}", ADMINS, 204, at="/api/v1/invitations/{invited}"),
    api("POST /api/v1/tokens", PEOPLE, 201, send={}),
    api("POST /api/v1/tokens", PEOPLE, 201, on=PROJECTS, send={"projects": ["{project}"]}),
    api("POST /api/v1/tokens/enablement", PEOPLE, send={"token_sha256": "0" * 64, "rules": []}, hidden_from=PEOPLE),
    api("GET /api/v1/tokens", PEOPLE, shows='"current":true'),
    api("GET /api/v1/tokens", ADMINS, at="/api/v1/tokens?everyone=true", shows='"author"'),
    api("DELETE /api/v1/tokens/{id}", UNLIMITED_PEOPLE, 204, at=AUTHORS_TOKEN, hidden_from=OTHERS),
    api("GET /api/v1/audit", ADMINS, at="/api/v1/audit?action=note", shows="note.erased"),
]
