"""What the model is shown of a group, and the only answers that are taken from it."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, create_model

from cully.llm.model import Answer, Model
from cully.shared.text import one_line, without_middle
from cully_server.notes.models import TEXT_FIELDS, StoredNote

NOTE_CHARS = 1_500
_MOST_CLAIMS = 5
_ANSWER_TOKENS = 1_500
_INSTRUCTIONS = f"""You consolidate a software team's notes. Each line is one note, the oldest first.
Write at most {_MOST_CLAIMS} claims that will still help in a month:
- a "fact" says how the system is, or what was decided and why;
- a "procedure" says how to do something, with its steps in `detail`.
`summary` is one sentence that is clear without the notes. `detail` may be empty.
State only what the notes state, and keep their names, commands, numbers and doubts exactly.
Do not generalise from one case. A plan, a guess or a failed check is no fact.
Where notes disagree, prefer the later one and say so. Leave out progress reports.
`cites` holds the id of every note that a claim draws on. If nothing lasting is said, give no claims."""


def _said(text: str) -> str:
    if not one_line(text):
        raise ValueError("it is blank")
    return text


class Claim(BaseModel):
    kind: Literal["fact", "procedure"]
    summary: Annotated[str, Field(max_length=500), AfterValidator(_said)]
    detail: str = Field(max_length=2_000)
    cites: list[str]


class Claims(BaseModel):
    claims: list[Claim]


def ask_about(model: Model, group: list[StoredNote]) -> Answer[Claims]:
    """As JSON, one note's text cannot pass for another note."""
    lines = (
        json.dumps({"id": note.id, "date": f"{note.date:%Y-%m-%d}", **shown_fields(note)}, ensure_ascii=False)
        for note in group
    )
    return model.ask(_INSTRUCTIONS, "\n".join(lines), _citing_only(group), max_tokens=_ANSWER_TOKENS)


def shown_fields(note: StoredNote) -> dict[str, str]:
    """`NOTE_CHARS` in all. Short fields stay whole, and the long ones share the rest."""
    fields = {name: text for name in TEXT_FIELDS if (text := getattr(note, name))}
    if note.checks:
        fields["checks"] = "; ".join(f"{check.command}: {check.result} ({check.evidence})" for check in note.checks)
    room = NOTE_CHARS
    for place, name in enumerate(sorted(fields, key=lambda name: len(fields[name]))):
        fields[name] = without_middle(fields[name], room // (len(fields) - place))
        room -= len(fields[name])
    return fields


def _citing_only(group: list[StoredNote]) -> type[Claims]:
    """A claim that cites nothing, or a note that was not shown, makes the whole answer invalid."""
    shown: Any = Literal[tuple(note.id for note in group)]
    claim: Any = create_model("Claim", __base__=Claim, cites=(list[shown], Field(min_length=1)))
    return create_model("Claims", __base__=Claims, claims=(list[claim], Field(max_length=_MOST_CLAIMS)))
