"""Ranks tables by conditional spread activation. A table's fields are its title, its measures and its members."""

from collections.abc import Collection

import numpy as np

from cbsqa.retrieval.activation import MAX_WORDS, Fields, activations
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.field_rarity import coverage, mean_rarity
from cbsqa.retrieval.matching import Matches
from cbsqa.retrieval.search_index import ragged_positions

TITLE_WEIGHT, MEASURE_WEIGHT, MEMBER_WEIGHT = 8.0, 2.0, 1.0
_CLEAR = 0.7
"""From this strength a match is the word itself, a near spelling or a synonym."""


def cacao_scores(matches: Matches, exclude: Collection[int] = ()) -> Floats:
    """Per table, from 0 to 1 for the best. A label counts by the rarity of the words that it has."""
    arrays, tables = matches.index.arrays, len(matches.index.names.tables)
    words = np.flatnonzero(matches.weights)[:MAX_WORDS]
    chosen = (matches.strengths >= _CLEAR) & np.isin(matches.words, words)
    positions, counts = ragged_positions(arrays.term_label_starts, matches.terms[chosen])
    label_masks = np.zeros(len(arrays.label_starts) - 1, np.int64)
    bits = np.searchsorted(words, matches.words[chosen])
    np.bitwise_or.at(label_masks, arrays.term_labels[positions], np.repeat(1 << bits, counts))

    titled, entries = (np.flatnonzero(label_masks[own]) for own in (arrays.title_labels, arrays.entry_labels))
    owners = np.concatenate([titled, np.searchsorted(arrays.table_starts, entries, "right") - 1])
    labels = np.concatenate([arrays.title_labels[titled], arrays.entry_labels[entries]])
    by_slot = np.where(arrays.entry_slots[entries] == 0, MEASURE_WEIGHT, MEMBER_WEIGHT)
    weights = np.concatenate([np.full(len(titled), TITLE_WEIGHT), by_slot])

    masks, rarity = label_masks[labels], matches.weights[words]
    lengths = arrays.label_starts[labels + 1] - arrays.label_starts[labels]
    fields = Fields(owners, masks, lengths, weights * mean_rarity(masks, rarity))
    # A whole label of m words gives m^m, so without the logarithm one table would flatten all others.
    found = np.log1p(activations(fields, tables, len(words))) * coverage(fields, tables, rarity)
    found[list(exclude)] = 0
    return (found / max(found.max(), 1e-6)).astype(np.float32)
