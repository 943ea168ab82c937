"""The `hookSpecificOutput` form of an answer, which several agents take."""

from cully.session.events import Answer


def hook_output(event_name: str, answer: Answer, *, with_rewrite: dict[str, str]) -> dict[str, object]:
    """No key beyond these: an agent may drop the whole output for one that it does not know."""
    fields: dict[str, object]
    if answer.refusal:
        fields = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
    elif answer.arguments is not None:
        fields = {**with_rewrite, "updatedInput": answer.arguments}
    else:
        fields = {"additionalContext": answer.context or answer.follow_up}
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}
