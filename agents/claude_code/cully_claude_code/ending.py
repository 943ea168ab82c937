"""How a Claude Code transcript ends. The format is internal to Claude Code."""

from cully.local.transcript_path import latest_lines, seconds_of
from cully.session.events import Ending


def failure(error: object) -> str:
    """StopFailure and the transcript name an error alike."""
    return "rate limit" if error == "rate_limit" else "error"


def read(path: str) -> Ending:
    ending = Ending()
    for line in latest_lines(path, b'"assistant"'):
        try:
            if line["type"] != "assistant" or line.get("isSidechain"):
                continue
            at, message = seconds_of(line["timestamp"]), line["message"]
            words = "\n".join(block["text"] for block in message["content"] if block["type"] == "text").strip()
            if line.get("isApiErrorMessage") and not ending.failure:
                ending.failure, ending.failure_at = failure(line.get("error")), at
            # Claude Code writes its errors and notices in the model's name.
            elif words and not line.get("isApiErrorMessage") and message.get("model") != "<synthetic>":
                ending.words, ending.words_at, ending.folder = words, at, str(line["cwd"])
                break
        except (ValueError, LookupError, TypeError):
            continue
    return ending
