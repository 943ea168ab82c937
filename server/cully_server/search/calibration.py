"""Puts any model's cosines on the default model's scale, so that one pair of thresholds serves them all."""

import math
from dataclasses import dataclass
from statistics import fmean

from cully_server.search.embedding.embedder import Embedder

# A query and the note that answers it. Every other pairing is unrelated.
_PAIRS = (
    ("duplicate payments", "Customers were charged twice when the billing webhook was retried"),
    ("why is the build slow", "Caching dependencies cut the CI pipeline from twenty minutes to six"),
    ("users get signed out", "The session cookie expired early, so people had to log in again"),
    ("out of memory in the worker", "The image resizer leaked buffers until the kernel killed the process"),
    ("dates are off by one day", "Timestamps were stored in local time; the report now converts them to UTC"),
    ("how do we change the schema", "Database migrations run before each deploy and must be backward compatible"),
    ("mail lands in spam", "Newsletters were rejected until we added SPF and DKIM records for the domain"),
    ("dark theme colours", "The stylesheet takes its palette from variables, with a night mode variant"),
)
# A model that can hardly tell the pairs apart must not have its noise blown up without bound.
_LEAST_GAP = 0.02


@dataclass(frozen=True, slots=True)
class Scale:
    """A model's mean cosines over the pairs above."""

    unrelated: float
    related: float

    def to_default(self, cosine: float) -> float:
        if self == DEFAULT_SCALE:
            return cosine
        share = (cosine - self.unrelated) / max(self.related - self.unrelated, _LEAST_GAP)
        return max(-1.0, min(1.0, DEFAULT_SCALE.unrelated + share * (DEFAULT_SCALE.related - DEFAULT_SCALE.unrelated)))


DEFAULT_SCALE = Scale(unrelated=0.055, related=0.404)


def measure(embedder: Embedder) -> Scale:
    queries = [embedder.query(query) for query, _ in _PAIRS]
    notes = [embedder.document(note) for _, note in _PAIRS]
    cosines: dict[bool, list[float]] = {False: [], True: []}
    for asked, query in enumerate(queries):
        for answered, note in enumerate(notes):
            cosines[asked == answered].append(math.fsum(a * b for a, b in zip(query, note, strict=True)))
    return Scale(unrelated=fmean(cosines[False]), related=fmean(cosines[True]))
