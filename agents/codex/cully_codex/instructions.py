"""The instruction files that Codex loads by itself."""

import os
from collections.abc import Iterator

from cully.hooks.loaded_instructions import Reader, existing
from cully.local.markdown.sections import Instructions

# Codex stops reading a project's files here, unless `project_doc_max_bytes` is raised.
_MOST_BYTES = 32 * 1024


def loaded(folders: list[str]) -> Iterator[Instructions]:
    for places in (folders, [os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")]):
        paths = (path for place in places for path in existing(place, "AGENTS.override.md", "AGENTS.md")[:1])
        yield from Reader(_MOST_BYTES).read(paths)
