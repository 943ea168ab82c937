"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException
from litestar.openapi import ResponseSpec
from pydantic import BaseModel, Field

from cully.shared import error_codes
from cully_server.base.errors import InvalidInput, ServiceError
from cully_server.base.logs import as_service_error, request_id

PROBLEM_TYPE = "application/problem+json"
_FRAMEWORKS_CODES = {404: error_codes.NO_SUCH_ROUTE, 405: error_codes.NO_SUCH_ROUTE, 413: error_codes.TOO_LARGE}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="A stable name for the kind of error.")
    detail: str = Field(description="The cause.")
    hint: str = Field(description="The fix.")
    request_id: str


PROBLEMS = {
    status: ResponseSpec(Problem, media_type=PROBLEM_TYPE, description=meaning, generate_examples=False)
    for status, meaning in {
        400: "The input is wrong.",
        401: "No valid token.",
        403: "Not allowed for this caller.",
        404: "Not found, or not visible to this caller.",
        409: "It conflicts with what is stored.",
        413: "The body is past its limit.",
        429: "Past a rate limit; see Retry-After.",
        503: "The database is away or full, the server is overloaded, or restored sign-ins are held.",
    }.items()
}


def problem(error: ServiceError) -> tuple[bytes, dict[str, str]]:
    document = Problem(
        title=HTTPStatus(error.status).phrase,
        status=error.status,
        code=error.code,
        detail=error.message,
        hint=error.hint,
        request_id=request_id(),
    )
    headers = {"www-authenticate": 'Bearer realm="cully"'} if error.status == 401 else {}
    if error.retry_after:
        headers["retry-after"] = str(error.retry_after)
    return document.model_dump_json().encode(), headers


def problem_response(_request: Request[Any, Any, Any], raised: Exception) -> Response[bytes]:
    error = _from_framework(raised) or as_service_error(raised)
    body, headers = problem(error)
    headers |= getattr(raised, "headers", None) or {}
    return Response(body, status_code=error.status, media_type=PROBLEM_TYPE, headers=headers)


def _from_framework(raised: Exception) -> ServiceError | None:
    if not isinstance(raised, HTTPException) or raised.status_code >= 500:
        return None
    error = InvalidInput(f"{HTTPStatus(raised.status_code).phrase}.", "/schema/openapi.json lists the routes.")
    error.status = raised.status_code
    error.code = _FRAMEWORKS_CODES.get(error.status, error.code)
    return error
