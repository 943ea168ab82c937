"""What Gemini CLI gets from Cully."""

from cully.install.support import YES, Support, partly

SUPPORT = Support(
    package="@google/gemini-cli",
    files=("~/.gemini/",),
    tools=YES,
    brief=YES,
    brief_after_compaction=partly(
        "A brief follows `/compress`. No hook is told when it compresses by itself, so none follows that."
    ),
    cards_at_prompt=YES,
    cards_at_file=YES,
    cards_at_command=YES,
    evidence=YES,
    handoff_question=YES,
    remarks=(
        "If `GEMINI_CLI_HOME` is set, setup writes to `.gemini/` in that folder instead.",
        "Setup marks Cully's server as trusted, so its tools run without a question.",
        "The brief comes with a session's first prompt.",
        'Its terminal interface shows the handoff question as "Agent execution blocked", and calls that a failure.',
        "`gemini -p` prints the answer twice when a handoff is asked for: before the question, and after it.",
        "It needs you to trust the folder before it runs hooks and tools. The tests run it only in a trusted one.",
        "It shows the model `<` and `>` in a brief or a card as `&lt;` and `&gt;`.",
    ),
)
