"""Agents also send text of their own as prompts. Each agent's package says how to know it."""

ASK_OPENING = "Cully: unsaved work"
"""Of the question at the end of a turn, which comes back as a prompt in some agents."""

_MOST_BLOCKS = 50


def persons_words(prompt: object, *, blocks: tuple[str, ...], openings: tuple[str, ...]) -> str:
    """Without the `blocks`, by their tags, before and after them. Empty if it then has one of the `openings`.

    A tag within a sentence stays, since a person may ask about it.
    """
    text = prompt if isinstance(prompt, str) else ""
    for _ in range(_MOST_BLOCKS):
        bare = text.strip()
        if bare.startswith((ASK_OPENING, *openings)):
            return ""
        if tag := next((tag for tag in blocks if bare.startswith((f"<{tag}>", f"<{tag} "))), None):
            text = bare.partition(f"</{tag}>")[2]
        elif tag := next((tag for tag in blocks if bare.endswith(f"</{tag}>") and f"\n<{tag}" in bare), None):
            text = bare.rpartition(f"\n<{tag}")[0]
        else:
            return text
    return ""
