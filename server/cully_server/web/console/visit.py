"""A signed-in person's request for a page of the console."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from litestar import Response
from litestar.di import NamedDependency
from litestar.params import SkipValidation

from cully.shared.text import shorten
from cully_server.base.errors import Conflict, Forbidden, InvalidInput, NotFound, ServiceError
from cully_server.base.inputs import Input
from cully_server.features.review.models import ReviewQuery
from cully_server.features.services import Services
from cully_server.identity.access import Caller
from cully_server.web.binding import Uses
from cully_server.web.console import cookies, pages
from cully_server.web.console.cookies import PageRequest

Page = Response[str]
M = TypeVar("M", bound=Input)
# The faults that are shown on the form itself, with what was typed.
CORRECTABLE = (InvalidInput, Conflict)
# Whatever refuses a text, it comes back to its writer.
REFUSALS = (*CORRECTABLE, Forbidden, NotFound)
_SAID_CHARS = 400


@dataclass(frozen=True)
class Visit:
    request: PageRequest
    services: Services
    caller: Caller
    query: dict[str, str]
    form: dict[str, str]
    """Empty for a GET. Its CSRF proof has been checked."""

    def asked(self, model: type[M], **fixed: Any) -> M:
        """The address's parameters. Chat programs and mail add some of their own, which are passed over."""
        return model.model_validate({n: value for n, value in self.query.items() if n in model.model_fields} | fixed)

    def sent(self, model: type[M], **fixed: Any) -> M:
        return model.model_validate({n: value for n, value in self.form.items() if n in model.model_fields} | fixed)

    async def page(self, template: str, error: ServiceError | None = None, **context: object) -> Page:
        said = unquote(cookies.read(self.request, cookies.SAID))
        waiting = await self.services.review.queue(self.caller, ReviewQuery(limit=0))
        shared = {"caller": self.caller, "query": self.query, "form": self.form, "here": pages.here(self.request)}
        values: dict[str, Any] = shared | {"said": said, "waiting": waiting.total, "error": error} | context
        response = pages.page(
            *(self.request, f"views/{template}"),
            status=error.status if error else 200,
            scripts=True,
            **values,
        )
        if said:
            cookies.clear(self.request, response, cookies.SAID)
        return response

    def done(self, said: str, address: str) -> Page:
        """After a change: a reload of the page that follows must not repeat it."""
        response = pages.redirect(pages.own_path(self.form.get("back") or address))
        cookies.write(self.request, response, cookies.SAID, quote(shorten(said, _SAID_CHARS)), timedelta(minutes=1))
        return response


async def visiting(request: PageRequest, services: Uses) -> Visit:
    caller = await pages.signed_in(request, services)
    form = await pages.form(request) if request.method == "POST" else {}
    # Browsers send a text area's line ends as CRLF.
    form = {name: value.replace("\r\n", "\n") for name, value in form.items()}
    return Visit(
        request, services, caller, {name: value for name, value in request.query_params.items() if value}, form
    )


Visiting = NamedDependency[SkipValidation[Visit]]
