from litestar import get, post

from cully_server.base.errors import ServiceError
from cully_server.identity.team_settings import TeamSettings
from cully_server.web.console.visit import CORRECTABLE, Page, Visit, Visiting


@get("/settings")
async def settings(visit: Visiting) -> Page:
    return await _show(visit)


@post("/settings")
async def change_settings(visit: Visiting) -> Page:
    # Only what was changed on this page: another admin may have changed the rest meanwhile.
    given = {
        name: visit.form[name]
        for name in TeamSettings.model_fields
        if name in visit.form and visit.form[name] != visit.form.get(f"was_{name}")
    }
    try:
        await visit.services.team_settings.change(visit.caller, given)
    except CORRECTABLE as error:
        return await _show(visit, error)
    return visit.done(
        "Saved. The settings are in force on every replica." if given else "Nothing changed.", "/settings"
    )


async def _show(visit: Visit, error: ServiceError | None = None) -> Page:
    values = (await visit.services.team_settings.read()).model_dump()
    return await visit.page(
        "settings.html", error, values=values, fields=TeamSettings.model_json_schema()["properties"]
    )


ROUTES = [settings, change_settings]
