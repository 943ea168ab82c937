"""What the hooks and the server must agree on about a check's evidence."""

from cully.shared.digest import sha256_hex
from cully.shared.masking import mask_secrets
from cully.shared.text import one_line, plain_text


def summary_digest(summary: str) -> str:
    """Ties labels to the one note that they were worked out for. The same before and after the note is cleaned."""
    words = one_line(mask_secrets(plain_text(summary))[0])
    return sha256_hex(words.encode(errors="replace"))[:16]
