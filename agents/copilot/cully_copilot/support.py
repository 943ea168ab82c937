"""What Copilot CLI gets from Cully."""

from cully.install.support import YES, Support, no, partly

SUPPORT = Support(
    package="@github/copilot",
    files=("~/.copilot/",),
    tools=partly("It asks before it uses Cully's tools, so `copilot -p` needs `--allow-tool=cully`."),
    brief=YES,
    brief_after_compaction=no("No hook runs after a compaction, so no new brief comes then."),
    cards_at_prompt=YES,
    cards_at_file=YES,
    cards_at_command=YES,
    evidence=partly("A check that outlasts the model's wait, 30 seconds by default, ends unobserved."),
    handoff_question=YES,
    remarks=(
        "If `COPILOT_HOME` is set, setup writes there instead.",
        "`copilot -p` prints the answer twice when a handoff is asked for: before the question, and after it.",
        "It also runs a repository's Claude Code hooks. Cully's do nothing there.",
        "The tests run `copilot -p` offline. Its terminal interface, GitHub's models and the cloud agent were not run.",
    ),
)
