"""What word rarity adds to spread activation, which by itself takes all words as equal."""

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.retrieval.activation import Fields


def summed_rarity(masks: Array, rarity: Array) -> Array:
    """Per mask, over its words."""
    return (masks[:, None] >> np.arange(len(rarity)) & 1) @ rarity.astype(np.float64)


def mean_rarity(masks: Array, rarity: Array) -> Array:
    return summed_rarity(masks, rarity) / np.bitwise_count(masks)


def coverage(fields: Fields, owners: int, rarity: Array) -> Array:
    """Per owner: the share of the query's words, by rarity, that it has in any field."""
    covered = np.zeros(owners, np.int64)
    np.bitwise_or.at(covered, fields.owners, fields.masks)
    return summed_rarity(covered, rarity) / max(rarity.sum(), 1e-6)
