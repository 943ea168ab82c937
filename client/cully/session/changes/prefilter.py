"""The quick test that spares a command which only reads the search for changes. It errs towards searching."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READERS = _words(
    "cd pushd popd pwd ls tree cat head tail less nl bat wc grep egrep fgrep rg ag ack find fd sed awk sort uniq cut tr"
    " column jq yq diff cmp comm stat file du df ps which type command whoami uname date sleep echo printf true false :"
    " test [ export set source . printenv basename dirname realpath readlink xxd od sha256sum md5sum gh"
)
_WRITING_OPTIONS = {
    "sed": ("--in-place",),
    "yq": ("--inplace",),
    "awk": ("-i",),
    "sort": ("-o", "--output"),
    "find": ("-delete", "-exec", "-ok", "-fprint"),
    "fd": ("-x", "-X", "--exec"),
}
_GIT_READERS = _words(
    "status diff log show grep blame shortlog describe reflog rev-parse rev-list merge-base ls-files ls-tree ls-remote"
    " cat-file check-ignore for-each-ref show-ref remote config tag fetch push add"
)
GIT_MOVES = _words("commit branch checkout switch restore reset pull merge rebase stash worktree submodule")
"""They move work that exists already, and make none."""
_LONGEST_READ = 5_000


def only_reads(line: str) -> bool:
    commands = _commands(line) if len(line) <= _LONGEST_READ else None
    return commands is not None and all(map(reads, commands))


def reads(words: list[str]) -> bool:
    """Of one simple command, apart from its redirections."""
    program, *arguments = words
    if program == "git":
        return git_verb(words) in _GIT_READERS
    if program == "command":
        return arguments[:1] == ["-v"]
    if program in ("sed", "yq") and any(word[:1] == "-" and word[1:2] != "-" and "i" in word for word in arguments):
        return False
    return program in _READERS and not any(word.startswith(_WRITING_OPTIONS.get(program, ())) for word in arguments)


def git_verb(words: list[str]) -> str:
    """Empty for another program."""
    if words[:1] != ["git"]:
        return ""
    pairs = zip(words[1:], words, strict=False)
    return next((word for word, before in pairs if word[:1] != "-" and before not in ("-C", "-c")), "")


def _commands(line: str) -> list[list[str]] | None:
    """None when it writes to a file. The shell's real grammar costs too much here."""
    for harmless in ("2>&1", ">&2", "2>/dev/null", "2> /dev/null", ">/dev/null", "> /dev/null"):
        line = line.replace(harmless, " ")
    commands, quote, escaped = [[""]], "", False
    for character in line:
        if escaped or (quote and character != quote and (quote, character) != ('"', "\\")):
            commands[-1][-1] += character
            escaped = False
        elif character == "\\":
            escaped = True
        elif character in "'\"":
            quote = "" if quote else character
        elif character == ">":
            return None
        elif character in "|;&\n()`":
            commands.append([""])
        elif character in " \t":
            commands[-1].append("")
        else:
            commands[-1][-1] += character
    return None if quote else [words for command in commands if (words := list(filter(None, command)))]
