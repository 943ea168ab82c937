"""What Claude Code gets from Cully."""

from cully.install.support import YES, Support

SUPPORT = Support(
    package="@anthropic-ai/claude-code",
    files=("~/.claude.json", "~/.claude/"),
    tools=YES,
    brief=YES,
    brief_after_compaction=YES,
    cards_at_prompt=YES,
    cards_at_file=YES,
    cards_at_command=YES,
    evidence=YES,
    handoff_question=YES,
    remarks=(
        "If `CLAUDE_CONFIG_DIR` is set, setup writes there instead.",
        "Advice is in its status line, or beside it with `cully run claude`.",
    ),
)
