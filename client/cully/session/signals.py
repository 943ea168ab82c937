"""What the advisor needs to know of a call. Of a command's output it keeps one masked line about the error, at most."""

import os

from cully.local.journal import masked
from cully.session.events import CommandRan

SIGNATURE_CHARS = 200
_NOT_FOUND = 127
_SCANNED_CHARS = 20_000
_SEARCHERS = ("rg", "grep", "egrep", "ag", "ack", "find", "fd")
_READERS = ("cat", "head", "tail", "sed", "nl", "bat")
_OPTIONS_WITH_A_VALUE = ("-A", "-B", "-C", "-m", "--max-count", "--context")
_NARROWING_OPTIONS = ("-g", "-t", "--glob", "--type", "--include")
_NAMED_ERRORS = ("error: ", "error[", "error ts", "exception: ", "fatal: ", "panic: ", "panicked at")
_COMPLAINTS = ("error", "cannot", "can't", "could not", "unable to", "not found", "no such", "denied", "refused")
_LAST_RESORTS = ("timed out", "invalid", "failed to", "failed:", "fail:")


def of_command(event: CommandRan, command: str) -> dict[str, object]:
    """`command` is the masked one."""
    signals = _looking(event, command)
    if event.exit_code and (signature := error_signature(event.output)):
        signals["error"] = signature
    if event.exit_code == _NOT_FOUND and (program := _missing_program(event.output)):
        signals["missing"] = program
    return signals


def error_signature(output: str) -> str:
    """The first line that names an error, without the folders of absolute paths. Empty when no line does."""
    from cully.shared.text import without_controls

    lines = [without_controls(line) for line in _lines(output)]  # colour splits "error" from its colon
    for signs in (_NAMED_ERRORS, _COMPLAINTS, _LAST_RESORTS):
        for line in lines:
            if _says_enough(line) and any(map(line.lower().__contains__, signs)):
                words = masked(line.removeprefix("E  "), 1_000).split()
                return " ".join(map(_without_folders, words))[:SIGNATURE_CHARS]
    return ""


def is_broad(paths: list[str], folder: str = ".") -> bool:
    """Whether a search of these paths takes in all of the agent's folder."""
    return all(os.path.normpath(path or ".") in (".", "..", "/", "*", folder) for path in paths)


def _says_enough(line: str) -> bool:
    """Three words, or an exception's class and one: `KeyError: 'queue'`."""
    words = line.split(maxsplit=2)
    return len(words) > 2 or (len(words) == 2 and words[0][1:].endswith(("Error:", "Exception:")))


def _lines(output: str) -> list[str]:
    if len(output) <= 2 * _SCANNED_CHARS:
        return output.splitlines()
    # A line that is cut could hold half a secret, which would not be recognised.
    return output[:_SCANNED_CHARS].splitlines()[:-1] + output[-_SCANNED_CHARS:].splitlines()[1:]


def _without_folders(word: str) -> str:
    before, slash, path = word.replace("file://", "").partition("/")
    is_absolute = slash and "/" in path and not path.startswith("/") and not before[-1:].isalnum()
    return f"{before}…/{path.rpartition('/')[2]}" if is_absolute else word


def _missing_program(output: str) -> str:
    for line in _lines(output):
        parts = line.strip().split(": ")
        if len(parts) > 1 and parts[-1] in ("command not found", "not found"):
            return masked(parts[-2], 60)
        if len(parts) > 1 and parts[-2] == "command not found":  # as zsh words it
            return masked(parts[-1], 60)
    return ""


def _looking(event: CommandRan, command: str) -> dict[str, object]:
    """Some agents have no tool for reading or searching, and the others often take the shell for it too."""
    change, _, line = command.partition("&&") if command.startswith("cd ") else ("", "", command)
    inside = "".join(_words(change)[1:2])
    program, *words = _words(line.strip().removeprefix("git ")) or [""]
    if program in _SEARCHERS:
        pairs = zip(words, ["", *words], strict=False)
        operands = [word for word, before in pairs if word[:1] != "-" and before not in _OPTIONS_WITH_A_VALUE]
        paths = operands[1:] if program != "find" and "--files" not in words else words[:1]
        narrowed = program != "find" and any(word.startswith(_NARROWING_OPTIONS) for word in words)
        searched = [os.path.join(inside, path) for path in paths if path[:1] != "-"] or [inside]
        # After a `cd`, an agent may name the folder that the shell was left in, which may be a small one.
        moved = inside and event.folder_follows_cd and not os.path.exists(os.path.join(event.folder, ".git"))
        return {"search": "broad" if is_broad(searched, "." if moved else event.folder) and not narrowed else "focused"}
    if program in _READERS and words and not any(word.startswith(("-i", ">", "<<", "-f")) for word in words):
        return {"read": os.path.join(inside, words[-1]), "part": " ".join(words[:-1])}
    return {}


def _words(line: str) -> list[str]:
    """Those of the first command, roughly: a quoted text is one word. The shell's real grammar costs too much here."""
    words, quote = [""], ""
    for character in line:
        if character == quote or (not quote and character in "'\""):
            quote = "" if quote else character
        elif not quote and character in "|;&\n":
            break
        elif not quote and character == " ":
            words.append("")
        else:
            words[-1] += character
    return [word for word in words if word and not word.startswith("2>")]
