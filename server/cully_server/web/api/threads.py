"""The board of threads."""

from litestar import get
from litestar.params import FromPath

from cully_server.notes.thread_models import ThreadPage, ThreadQuery, ThreadRef, WholeThread
from cully_server.web.binding import Call, Uses, query, takes
from cully_server.web.problems import PROBLEMS


@get("/threads", operation_class=takes(query=ThreadQuery), responses=PROBLEMS)
async def list_threads(request: Call, services: Uses) -> ThreadPage:
    """List the unfinished threads by pages, newest first."""
    return await services.threads.page(request.user, query(request, ThreadQuery))


@get("/threads/{id:str}", responses=PROBLEMS)
async def get_thread(request: Call, services: Uses, id: FromPath[str]) -> WholeThread:
    """Read one thread, with its handoffs in order."""
    return await services.threads.get(request.user, ThreadRef(id=id).id)


ROUTES = [list_threads, get_thread]
