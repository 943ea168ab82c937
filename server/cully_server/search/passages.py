"""Cuts a note into the texts that get a vector each."""

import re

from cully.shared.text import estimated_tokens

# The embedder reads about 256 tokens. A passage is shorter, so that one sentence still colours its vector.
_READ_TOKENS = 256
_PASSAGE_TOKENS = 150
_PIECE = re.compile(r"(?s).{1,100}?(?:[.!?;]\s|[。！？\n]|$)|.{1,100}\s|.{1,100}")


def parts(texts: dict[str, str]) -> list[str]:
    """The summary, the whole note, and then passages for all that the embedder would not reach in it.

    A short query is near a summary, and a detailed one near the whole note. The estimate of tokens errs high, and
    must: a sentence that the embedder only just reaches hardly colours the whole note's vector.
    """
    whole = "\n".join(texts.values())
    later = _passages(whole)[1:] if estimated_tokens(whole) > _READ_TOKENS else []
    return list(dict.fromkeys([texts["summary"], whole, *later]))


def _passages(text: str) -> list[str]:
    passages, tokens = [""], 0
    for piece in _PIECE.findall(text):
        if tokens + estimated_tokens(piece) > _PASSAGE_TOKENS and passages[-1]:
            passages.append("")
            tokens = 0
        passages[-1] += piece
        tokens += estimated_tokens(piece)
    return [passage.strip() for passage in passages if passage.strip()]
