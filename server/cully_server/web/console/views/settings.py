from litestar import get, post

from cully_server.base.errors import ServiceError
from cully_server.identity.team_settings.models import TeamSettings
from cully_server.web.console.visit import CORRECTABLE, Look, Looking, Page


@get("/settings")
async def settings(look: Looking) -> Page:
    return await _show(look)


@post("/settings")
async def change_settings(look: Looking) -> Page:
    # Only what was changed on this page: another admin may have changed the rest meanwhile.
    given = {
        name: look.form[name]
        for name in TeamSettings.model_fields
        if name in look.form and look.form[name] != look.form.get(f"was_{name}")
    }
    try:
        await look.services.tuning.change(look.caller, given)
    except CORRECTABLE as error:
        return await _show(look, error)
    return look.done("Saved. The settings are in force on every replica." if given else "Nothing changed.", "/settings")


async def _show(look: Look, error: ServiceError | None = None) -> Page:
    values = (await look.services.tuning.read()).model_dump()
    return await look.page("settings.html", error, values=values, fields=TeamSettings.model_json_schema()["properties"])


ROUTES = [settings, change_settings]
