"""Writes the client's routes and wire types from the server's handlers and models, which declare them."""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from litestar import Response
from pydantic import AwareDatetime, BaseModel, BeforeValidator
from typing_extensions import is_typeddict

from cully.shared import wire
from cully_server.base.inputs import Input
from cully_server.web.api.routes import routers

WIRE = Path(wire.__file__).parent
NOTICE = "Written by `make docs` from the server's code."
# Their subjects are other kinds of notes, and one module should be all that a new field of a note changes.
_SUBJECTS = {"capture": "notes", "transfer": "notes", "writing": "notes", "web": "identity"}


class Types:
    """A TypedDict for each model that a route reaches, in a module for the server's package that declares it."""

    def __init__(self) -> None:
        self.classes: dict[str, dict[str, str]] = defaultdict(dict)
        self.imports: dict[str, set[str]] = defaultdict(set)

    def name(self, kind: Any, user: str, *, asked: bool) -> str:
        """How the module `user` spells `kind` as JSON, in a request or in a reply."""
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            name = self.name(arguments[0], user, asked=asked)
            takes_text = asked and any(isinstance(each, BeforeValidator) for each in arguments)
            return _either([name, "str"]) if takes_text else name
        if origin is Literal:
            # A request holds what a person typed, and the server words the refusal.
            return type(arguments[0]).__name__ if asked else f"Literal[{', '.join(map(repr, arguments))}]"
        names = [self.name(each, user, asked=asked) for each in arguments if each is not ...]
        if origin in (Union, UnionType):
            return _either(names)
        if origin is dict:
            return f"dict[{', '.join(names)}]"
        if origin:
            return f"list[{_either(names)}]"
        if kind is AwareDatetime or (isinstance(kind, type) and issubclass(kind, date)):
            return "str"
        if kind is float and asked:
            return "float | str"
        if kind in (str, int, float, bool, Any, NoneType, None):
            return "None" if kind in (NoneType, None) else kind.__name__
        if is_typeddict(kind):
            return self._typed_dict(kind, user)
        return self._model(kind, user, asked=asked)

    def _typed_dict(self, kind: Any, user: str) -> str:
        """Shared code builds these, so each stands alone in a module."""
        subject, name = kind.__module__.rpartition(".")[2], str(kind.__name__)
        self.imports[user].add(f"from {wire.__name__}.{subject} import {name}")
        lines = [f"class {name}(TypedDict):"]
        for key, hint in get_type_hints(kind).items():
            spelled = self.name(hint, subject, asked=False)
            lines.append(f"    {key}: {spelled if key in kind.__required_keys__ else f'NotRequired[{spelled}]'}")
        self.classes[subject][name] = "\n".join(lines)
        return name

    def _model(self, model: type[BaseModel], user: str, *, asked: bool) -> str:
        package = model.__module__.replace(".features.", ".").split(".")[1]
        subject = _SUBJECTS.get(package, package)
        # What may be left out of a request is always there in a reply.
        is_input = issubclass(model, Input)
        name = model.__name__ + ("Input" if asked and not is_input else "Reply" if is_input and not asked else "")
        if subject != user:
            self.imports[user].add(f"from {wire.__name__}.{subject} import {name}")
        base, inherited = "TypedDict", {}
        if not asked and (parent := model.__mro__[1]) not in (BaseModel, Input):
            base, inherited = self._model(parent, subject, asked=False), dict(self._fields(parent, subject, False))
        fields = [f"    {key}: {kind}" for key, kind in self._fields(model, subject, asked) if key not in inherited]
        source = "\n".join([f"class {name}({base}):", *(fields or ["    pass"])])
        if self.classes[subject].setdefault(name, source) != source:
            raise ValueError(f"Two models of {subject} are named {name}.")
        return name

    def _fields(self, model: type[BaseModel], subject: str, asked: bool) -> Iterator[tuple[str, str]]:
        for key, field in model.model_fields.items():
            kind = self.name(field.annotation, subject, asked=asked)
            if asked:
                optional = f"NotRequired[{kind.removesuffix(' | None')} | None]"
                yield field.alias or key, kind if field.is_required() else optional
            elif not field.exclude:
                yield field.alias or key, f"NotRequired[{kind}]" if field.exclude_if else kind
        for key, computed in {} if asked else model.model_computed_fields.items():
            yield key, self.name(computed.return_type, subject, asked=False)


def _either(names: list[str]) -> str:
    return " | ".join(dict.fromkeys(each for name in names for each in re.split(r" \| (?![^[]*])", name)))


def _functions(types: Types) -> Iterator[str]:
    for route in sorted(routers()[0].routes, key=lambda route: route.path):
        path = re.sub(r":\w+}", "}", route.path.removeprefix("/api/v1"))
        for handler in sorted(route.route_handlers, key=lambda handler: handler.handler_name):
            (method,) = handler.http_methods
            if method != "OPTIONS":
                yield _function(types, method, path, handler)


def _function(types: Types, method: str, path: str, handler: Any) -> str:
    parameters = [f"{name}: str" for name in re.findall(r"{(\w+)}", path)]
    arguments = [repr(method), "f" * bool(parameters) + repr(path)]
    if asked := getattr(handler.operation_class, "asked", None):
        parameters.append(f'asked: "{types.name(asked, "routes", asked=True)}"')
        arguments.append("asked")
    reply = get_type_hints(handler.fn)["return"]
    if get_origin(reply) is Response:
        (reply,) = get_args(reply)
    model = next(iter(get_args(reply)), reply)
    if issubclass(model, BaseModel):
        # The longest name is the least likely to stand in another program's reply.
        required = [name for name, field in model.model_fields.items() if field.is_required()]
        arguments.append(f"expect={max(required or model.model_fields, key=len)!r}")
    answer = types.name(model if issubclass(model, BaseModel) else None, "routes", asked=False)
    signature = f'def {handler.handler_name}({", ".join(parameters)}) -> "Call[{answer}]":'
    return f"{signature}\n    return Call({', '.join(arguments)})"


def _tidy(source: str, path: Path) -> str:
    for command in (["check", "--select=I,F401", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", f"--stdin-filename={path}"]
        source = subprocess.run(ruff, input=source, capture_output=True, text=True, check=True).stdout
    return source


def modules() -> dict[Path, str]:
    types = Types()
    functions = list(_functions(types))
    sources = {
        "routes": [
            f'"""A function for each route. {NOTICE}"""\n',
            f"from {wire.__name__}.call import Call\n\nTYPE_CHECKING = False\nif TYPE_CHECKING:",
            *(f"    {line}" for line in sorted(types.imports["routes"])),
            *functions,
        ]
    }
    for subject, classes in types.classes.items():
        sources[subject] = [
            f'"""Requests and replies: {subject}. {NOTICE}"""\n',
            "from typing import Any, Literal, NotRequired, TypedDict",
            *sorted(types.imports[subject]),
            *classes.values(),
        ]
    files = {WIRE / f"{name}.py": "\n".join(lines) + "\n" for name, lines in sources.items()}
    return {path: _tidy(source, path) for path, source in files.items()}


def written() -> list[Path]:
    return [path for path in WIRE.glob("*.py") if NOTICE in path.read_text(encoding="utf-8")]


def write() -> None:
    current = modules()
    for path in set(written()) - set(current):
        path.unlink()
    for path, source in current.items():
        path.write_text(source, encoding="utf-8")


if __name__ == "__main__":
    write()
