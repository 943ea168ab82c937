"""The instruction files that Claude Code loads by itself."""

import os
from collections.abc import Iterator

from cully.hooks.loaded_instructions import Reader, existing, rule_files
from cully.local.markdown.sections import Instructions


def loaded(folders: list[str]) -> Iterator[Instructions]:
    own = [path for folder in folders for path in existing(folder, "CLAUDE.md", ".claude/CLAUDE.md")]
    paths = own or [os.path.join(folder, "AGENTS.md") for folder in folders]
    home = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    paths += [*(os.path.join(folder, "CLAUDE.local.md") for folder in folders), os.path.join(home, "CLAUDE.md")]
    for place in (*(os.path.join(folder, ".claude") for folder in folders), home):
        paths += rule_files(place, ".md")
    return Reader().with_imports(paths)
