def together(*notes):
    return len({note["thread"]["id"] for note in notes}) == 1


def apart(*notes):
    return len({note["thread"]["id"] for note in notes}) == len(notes)


def state(member, note):
    """The thread's state, and whether this handoff's step is to do for the member."""
    thread = member.get(note)["thread"]
    return thread["state"], thread["current"]


def told(note):
    return " ".join(note["notices"])
