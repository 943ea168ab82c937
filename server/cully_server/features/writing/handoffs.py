"""What a writer may say about a handoff's thread, and what they are told of it."""

from cully.shared.type_names import a_note_of
from cully_server.base.errors import InvalidInput
from cully_server.features.writing.writer import Writer
from cully_server.notes import store, thread_store
from cully_server.notes.header import counted
from cully_server.notes.models import OPEN_TYPES, StoredNote

_MOST_NAMED = 3


async def check(writer: Writer, draft: StoredNote) -> None:
    if draft.done and draft.type != "work":
        raise InvalidInput(
            f"`done` is for a handoff, and this is {a_note_of(draft.type)}.", "Leave it out, or set `type` to work."
        )
    if not draft.continues:
        return
    followed = await store.by_id(writer.connection, writer.caller, draft.continues)
    if followed is None:
        raise InvalidInput(f"`continues`: note {draft.continues} was not found.", "Take the id from the brief.")
    if followed.type != "work":
        raise InvalidInput(f"`continues`: {followed.id} is not a handoff.", "Name a handoff, or leave it out.")
    if followed.project_id != draft.project_id:
        raise InvalidInput(f"`continues` names a handoff of {followed.project}.", "Save this one in that project.")
    if draft.visibility == "team" != followed.visibility:
        raise InvalidInput(
            "A team note cannot continue a private handoff.", "Set `visibility` to private, or leave out `continues`."
        )


async def tell_of_save(writer: Writer, note: StoredNote) -> None:
    if note.type in OPEN_TYPES and note.continues:
        writer.notices.append(f"It keeps the step of {note.continues}.")
    thread = note.thread if note.status == "active" else None
    around = thread and await thread_store.around(writer.connection, writer.caller, thread.id)
    if not thread or not around:
        return
    if around.handoffs == 1 and writer.caller.token_kind == "person":
        return  # only an agent must learn that it has not joined what it meant to
    where = f"joins thread {thread.id} ({counted(around.handoffs, 'handoff')})"
    state = f"merged into {thread.merged_into}" if thread.merged_into else thread.state
    holder = f", and {thread.holder} holds it" if thread.holder != writer.caller.name else ""
    told = [f"It {where if around.handoffs > 1 else f'starts thread {thread.id}'}, which is {state}{holder}."]
    if thread.newest != note.id:
        told.append(f"A later handoff, {thread.newest}, says where the work stands.")
    elif note.done and (note.next_step or note.blocker):
        told.append("With `done`, nobody is told to do its step; save that as an action if it is still needed.")
    # On a trunk, work that is taken up under other words and in other files is not recognised.
    may_go_on = around.handoffs == 1 and around.on_trunk and note.session_ref
    if may_go_on and (earlier := await thread_store.briefed_on_trunk(writer.connection, writer.caller, note)):
        told.append(f"The step of {earlier} is still to do. If this takes its place, cully_update it to resolved.")
    how = "Read it with cully_get." if note.session_ref else "A handoff that `continues` it takes its place."
    for other in [each for each in around.standing if each.id != note.id][:_MOST_NAMED]:
        told.append(
            f"{other.author}'s {'next step' if other.next_step else 'blocker'} in {other.id} still stands, since "
            f"this was saved without it in view. {how}"
        )
    writer.notices.append(" ".join(told))


def tell_of_status(writer: Writer, old: StoredNote, new: StoredNote) -> None:
    thread = new.thread
    if not thread or (old.status, old.done) == (new.status, new.done):
        return
    if new.status == "resolved" and thread.newest != new.id:
        writer.notices.append(
            f"Only its own step is closed: thread {thread.id} is {thread.state}, at the later handoff {thread.newest}."
        )
    elif new.status == "resolved":
        told = f"; {thread.holder}, who held it, will be told" if thread.holder != writer.caller.name else ""
        writer.notices.append(f"Thread {thread.id} is closed{told}.")
    else:
        at = f", at {thread.newest}" if thread.newest != new.id else ""
        writer.notices.append(f"Thread {thread.id} is {thread.state}{at}.")
