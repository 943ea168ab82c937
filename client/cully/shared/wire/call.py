"""A call to the HTTP API, which carries the type of its reply. `routes` makes one for each route."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Generic, TypeVar

    Reply = TypeVar("Reply")

    class _Typed(Generic[Reply]): ...

else:
    # Importing `typing` would cost every hook some milliseconds.
    Reply = None

    class _Typed:
        def __class_getitem__(cls, _):
            return cls


class Call(_Typed[Reply]):
    """`asked` is a GET's query, or else the body. `expect` is a field of the reply, if that is a JSON object."""

    def __init__(self, method: str, path: str, asked: "Mapping[str, object] | None" = None, expect: str = "") -> None:
        self.method, self.path, self.asked, self.expect = method, path, asked, expect
