"""Answers the header in which a client lists the notes that it keeps, on whichever route it arrives."""

import re
from typing import Any

from cully.shared.cached import CACHED_HEADER, MOST_CACHED_NOTES, OUTDATED_HEADER, STEP
from cully_server.base.logs import as_service_error
from cully_server.features.services import Services

_KEPT = re.compile(rb"(n_[a-z0-9]{12})(?:\.([0-9]{1,9}))?(%b)?" % re.escape(STEP).encode())


async def name_outdated_notes(services: Services, message: Any, scope: Any) -> None:
    """As the reply starts, so that what this very call withdrew is among them."""
    if message["type"] != "http.response.start" or message["status"] >= 500 or "user" not in scope:
        return
    listed = _KEPT.findall(dict(scope["headers"]).get(CACHED_HEADER.lower().encode(), b""))[:MOST_CACHED_NOTES]
    if not listed:
        return
    kept = [(note_id.decode(), int(revision) if revision else None) for note_id, revision, _ in listed]
    with_steps = [note_id.decode() for note_id, _, step in listed if step]
    try:
        outdated = await services.sessions.outdated(scope["user"], kept, with_steps)
    except Exception as raised:
        as_service_error(raised)  # logs it. The call itself has worked, and the next one asks again
        return
    if outdated:
        header = (OUTDATED_HEADER.lower().encode(), ",".join(outdated).encode())
        message["headers"] = [*message.get("headers", ()), header]
