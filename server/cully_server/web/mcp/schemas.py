"""Tool schemas with nothing in them that a model does not need: it pays for them in every session."""

from typing import Any

from pydantic import BaseModel

_KEPT = ("type", "enum", "description", "items", "properties", "required")
_MOST_CHOICES = 10


def input_schema(model: type[BaseModel], *, long_choices: bool) -> dict[str, Any]:
    """One tool lists every type of note. The others point to it."""
    schema = model.model_json_schema()
    compact = _compact(schema, schema.get("$defs", {}))
    compact.pop("description", None)
    for of in compact["properties"].values():
        if len(of.get("enum", ())) > _MOST_CHOICES and not long_choices:
            del of["enum"]
            of["description"] = "As in cully_log."
    return compact


def _compact(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "anyOf" in schema:
        schema = next(choice for choice in schema["anyOf"] if choice.get("type") != "null") | schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    compact = {name: schema[name] for name in _KEPT if name in schema}
    if "items" in compact:
        compact["items"] = _compact(compact["items"], definitions)
    if "properties" in compact:
        compact["properties"] = {name: _compact(of, definitions) for name, of in compact["properties"].items()}
    return compact
