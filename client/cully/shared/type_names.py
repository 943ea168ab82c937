"""What a note's type is called for a reader. A handoff is stored with the type `work`."""


def type_name(note_type: str) -> str:
    return "handoff" if note_type == "work" else note_type.replace("_", " ")


def noun_for(note_type: str) -> str:
    """One that can be counted, as "history" cannot."""
    return "imported note" if note_type == "history" else type_name(note_type)


def a_note_of(note_type: str) -> str:
    """Such as "a handoff" or "an action"."""
    noun = noun_for(note_type)
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
