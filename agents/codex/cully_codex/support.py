"""What Codex gets from Cully."""

from cully.install.support import YES, Support, partly

SUPPORT = Support(
    package="@openai/codex",
    files=("~/.codex/",),
    tools=YES,
    brief=YES,
    brief_after_compaction=YES,
    cards_at_prompt=YES,
    cards_at_file=YES,
    cards_at_command=YES,
    evidence=YES,
    handoff_question=partly(
        'Its terminal interface shows the handoff question as "Blocked by hook". '
        "It is not asked under `codex exec`, whose output the answer would replace."
    ),
    remarks=(
        "If `CODEX_HOME` is set, setup writes there instead.",
        "It runs no hook until you trust it in `/hooks`.",
        "With `--direct` on a slow link, it starts without the tools unless `mcp_optional_startup_grace_ms = 0` "
        "stands at the top of its `config.toml`.",
        "Advice is beside it with `cully run codex`.",
        "It tells the advisor nothing of cost, rate limits or failing tools.",
        "`cully run codex` finds the session by the terminal's title, from the first prompt on. The option that it "
        "adds for this makes Codex warn that it runs outside its shared daemon. To avoid that, add `thread-id` to "
        "`terminal_title` under `[tui]` in Codex's `config.toml`. `codex agents`, `--remote` and `--cloud` need that.",
        "With `llm` set to `codex`, each call reserves the price of 128,000 output tokens, so a large model needs a "
        "higher `llm_daily_dollars`.",
    ),
)
