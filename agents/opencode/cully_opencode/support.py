"""What OpenCode gets from Cully."""

from cully.install.support import YES, Support, partly

SUPPORT = Support(
    package="opencode-ai",
    files=("~/.config/opencode/",),
    tools=YES,
    brief=YES,
    brief_after_compaction=YES,
    cards_at_prompt=YES,
    cards_at_file=YES,
    cards_at_command=YES,
    evidence=YES,
    handoff_question=partly(
        "The question for a handoff comes as a message of its own. `opencode run` ends before it could be asked."
    ),
    remarks=(
        "If `XDG_CONFIG_HOME` is set, setup writes to `opencode/` in that folder instead.",
        "A plugin, `plugins/cully.js`, takes the place of hooks. "
        "The brief comes through a callback that OpenCode calls experimental.",
        "The tests run `opencode run` and its terminal interface. Its desktop app and `opencode serve` were not run.",
    ),
)
