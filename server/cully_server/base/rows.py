"""Hands many rows to one statement, which costs little more than a statement for one."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime


def given_rows(table: str, parameter: str) -> str:
    """SQL for the rows of `as_rows`, with the table's own columns and types. What a row leaves out is null."""
    return f"jsonb_populate_recordset(NULL::{table}, {parameter}::text::jsonb)"


def as_rows(rows: Iterable[Mapping[str, object]]) -> str:
    filled = [{name: value for name, value in row.items() if value is not None} for row in rows]
    return json.dumps(filled, ensure_ascii=False, default=_literal)


def _literal(value: object) -> str:
    if isinstance(value, bytes):
        return rf"\x{value.hex()}"
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()  # PostgreSQL reads no offset of 16 hours or more
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"A row cannot hold a {type(value).__name__}.")
