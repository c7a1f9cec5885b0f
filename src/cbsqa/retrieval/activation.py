"""Conditional spread activation, after CACAO (Marx, Publio and Riechert, 2019)."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

MAX_WORDS = 62
TYPE_WEIGHT, LABEL_WEIGHT, NEIGHBOUR_WEIGHT = 3.0, 2.0, 1.0


class Fields(NamedTuple):
    """Labels that share a word with the query, each with the thing that it activates."""

    owners: npt.NDArray[np.integer]
    masks: npt.NDArray[np.int64]
    """One bit for each word of the query that the label has."""
    lengths: npt.NDArray[np.integer]
    weights: npt.NDArray[np.floating]


def activations(fields: Fields, owners: int, words: int) -> npt.NDArray[np.float64]:
    """Each owner spends the query's words once, on its strongest field first. A whole label of m words gives m^m."""
    totals, unspent = np.zeros(owners), np.full(owners, (1 << words) - 1, np.int64)
    while len(fields.owners):
        shared = np.bitwise_count(fields.masks & unspent[fields.owners]).astype(np.float64)
        fields, shared = Fields(*(column[shared > 0] for column in fields)), shared[shared > 0]
        partial = shared / np.maximum(words + fields.lengths - np.bitwise_count(fields.masks), 1)
        scores = fields.weights * np.where(shared >= fields.lengths, shared**shared, partial)
        order = np.lexsort((-scores, fields.owners))
        best = order[np.diff(fields.owners[order], prepend=-1) != 0]
        totals[fields.owners[best]] += scores[best]
        unspent[fields.owners[best]] &= ~fields.masks[best]
    return totals
