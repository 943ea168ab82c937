"""The files that pages load. They are read once, so that no request's text reaches the file system."""

import hashlib
import mimetypes
from pathlib import Path

from litestar import Response, get
from litestar.params import FromPath

from cully_server.base.errors import NotFound

_FILES = {file.name: file.read_bytes() for file in Path(__file__).with_name("static").iterdir()}
# The digest is in the address, so that a browser may keep a file until it changes.
ADDRESSES = {name: f"/static/{name}?v={hashlib.sha256(data).hexdigest()[:10]}" for name, data in _FILES.items()}
_HEADERS = {"cache-control": "max-age=31536000", "x-content-type-options": "nosniff"}


@get("/static/{name:str}", include_in_schema=False)
async def asset(name: FromPath[str]) -> Response[bytes]:
    if name not in _FILES:
        raise NotFound("There is no such file.", "Reload the page that asked for it.")
    return Response(_FILES[name], media_type=mimetypes.guess_type(name)[0], headers=_HEADERS)
