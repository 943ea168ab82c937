"""A model's answer, kept from the moment that it is paid for."""

import hashlib
import json
from pathlib import Path
from typing import cast

from pydantic import BaseModel, ValidationError

from cully.cards.drafts import Fields
from cully.local.home import home_path, write_private
from cully.remote.api import Api
from cully.shared.errors import CullyError
from cully.shared.wire import routes
from cully.shared.wire.notes import NewNote


class Result(BaseModel):
    commit: str
    destination: str
    model: str
    draft: str
    dropped: int
    unsaved: list[Fields]
    saved: list[Fields] = []


class SavedAnswer:
    """One for each server, checkout and project."""

    def __init__(self, server: str, root: str, project: str) -> None:
        self._project = project
        name = hashlib.sha256(json.dumps([server, root, project]).encode()).hexdigest()[:16]
        self._path = home_path("gen", f"{name}.json")

    def read(self) -> Result | None:
        try:
            return Result.model_validate_json(Path(self._path).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise CullyError(f"The kept answer {self._path} is damaged.", "Delete it to ask again.") from error

    def write(self, result: Result) -> None:
        write_private(self._path, result.model_dump_json(indent=1))

    def save_cards(self, api: Api, result: Result) -> None:
        while result.unsaved:
            body = result.unsaved[0] | {"project": self._project, "status": "candidate", "written_by": result.model}
            try:
                note = api.call(routes.save_note(cast("NewNote", body)))
            except CullyError as error:
                raise CullyError(
                    f"{error.message} The unsaved cards are kept in {self._path}.",
                    f"{error.hint} Then run `cully gen` again: it saves them without a call.",
                ) from error
            outcome = {"id": note["id"], "status": note["status"], "new": note["saved"] == "created"}
            result.saved.append(result.unsaved.pop(0) | outcome)
            self.write(result)
