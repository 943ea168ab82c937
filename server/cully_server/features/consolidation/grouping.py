"""Finds the notes that are about one thing, by their words. It needs neither a model nor the semantic index."""

import math
from collections import Counter

import numpy as np

from cully_server.features.consolidation.question import shown_fields
from cully_server.notes.models import StoredNote
from cully_server.search.terms import terms

MOST_IN_A_GROUP = 8
# A cosine of TF-IDF weights. Two short notes pass it with about a quarter of their words in common.
_RELATED = 0.15


def related_groups(notes: list[StoredNote]) -> list[list[StoredNote]]:
    """Groups of two or more, each around one note, with the oldest note first. No note is in two."""
    likeness = _likeness(notes)
    related = likeness >= _RELATED
    free = np.ones(len(notes), dtype=bool)
    groups = []
    for centre in np.argsort(-related.sum(axis=1), kind="stable"):
        near = np.flatnonzero(related[centre] & free)
        if free[centre] and len(near) > 1:
            chosen = sorted(near, key=lambda other: (other != centre, -likeness[centre, other]))[:MOST_IN_A_GROUP]
            free[chosen] = False
            groups.append(sorted((notes[each] for each in chosen), key=lambda note: (note.date, note.seq)))
    return groups


def _likeness(notes: list[StoredNote]) -> np.ndarray:
    counts = [Counter(terms("\n".join(shown_fields(note).values()))) for note in notes]
    spread = Counter(term for each in counts for term in each)
    # A term of one note adds to its length, but needs no column.
    columns = {term: place for place, term in enumerate(term for term, holders in spread.items() if holders > 1)}
    vectors = np.zeros((len(notes), len(columns)), dtype=np.float32)
    for row, each in enumerate(counts):
        weights = {
            term: (1 + math.log(count)) * (1 + math.log((1 + len(notes)) / (1 + spread[term])))
            for term, count in each.items()
        }
        length = math.hypot(*weights.values())
        for term in weights.keys() & columns.keys():
            vectors[row, columns[term]] = weights[term] / length
    return np.asarray(vectors @ vectors.T)
