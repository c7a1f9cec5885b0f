"""Ranks tables for a question, and gathers the evidence that a reranker or decoder needs."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from cbsqa.retrieval.coverage import level_fit, period_fit, place_fit
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.matching import CHANNELS, MEANING, Matches, strength
from cbsqa.retrieval.search_index import FIELDS, Array, ragged_positions
from cbsqa.retrieval.table_activation import cacao_scores
from cbsqa.settings import Retriever
from cbsqa.sources.regions import LEVELS
from cbsqa.sources.tables import TableInfo

CANDIDATES = 48
TABLE_CHANNELS = (len(FIELDS) + 2) * CHANNELS + 1

TABLE_FEATURES = {
    # Each feature with its weight in the fused ranking: a logistic fit on the training questions, rounded.
    # Few of those ask for a region level, so `level_fit` follows `place_fit`.
    "bm25": 2.1,
    "bm25_level": 1.0,
    "dense": 1.4,
    "title_similarity": 0.6,
    "measure_similarity": 0.7,
    "member_similarity": 0.4,
    "words_in_title": 0.6,
    "words_in_measure": 0.7,
    "words_in_reading": 3.2,
    "words_anywhere": 3.0,
    "title_precision": 0.6,
    "measure_precision": 1.7,
    "member_precision": 1.0,
    "period_fit": 3.6,
    "place_fit": 2.3,
    "level_fit": 2.5,
    "same_language": 0.9,
    "discontinued": -1.5,
    "age": -0.1,
    "age_without_period": -0.3,
    "in_future": -0.1,
    "measures": -0.7,
    "dimensions": -0.8,
    "unnamed_dimensions": -0.6,
    "without_default": -0.5,
    "has_periods": -0.6,
    "unasked_regions": -0.6,
    "neighbourhoods": -0.5,
}
_WEIGHTS = np.array(list(TABLE_FEATURES.values()), np.float32)
_FIT_ONLY = np.array([name.endswith("_fit") or name == "same_language" for name in TABLE_FEATURES])


@dataclass(frozen=True, eq=False)
class Candidates:
    """Tables, best first, with their evidence."""

    matches: Matches
    rows: Array
    scores: Floats
    features: Floats
    hits: Floats
    """[table, word, channel]: per field, then in the best measure, in the best members, and the period or place."""
    measure_labels: Array

    @property
    def tables(self) -> list[TableInfo]:
        return [self.matches.index.names.tables[row] for row in self.rows]


def bm25_scores(matches: Matches) -> Floats:
    """BM25+ per table, where each word counts once, through the best term that it or a synonym matches."""
    columns, words = matches.index.bm25.scores, matches.question.words
    chosen, weights = matches.channels != MEANING, matches.weights / (0.15 + matches.rarity)
    if matches.server:
        spellings = _weighted_spellings(matches, chosen, weights)
        return matches.server.bm25_scores(spellings, matches.question.language, len(matches.index.names.tables))
    positions, lengths = ragged_positions(columns["indptr"], matches.terms[chosen])
    scores = np.zeros((len(words), columns["num_docs"]), np.float32)
    cells = np.repeat(matches.words[chosen], lengths) * columns["num_docs"] + columns["indices"][positions]
    np.maximum.at(scores.reshape(-1), cells, columns["data"][positions] * np.repeat(matches.strengths[chosen], lengths))
    return weights @ scores


def _weighted_spellings(matches: Matches, chosen: Array, weights: Floats) -> list[dict[str, float]]:
    """Per word that counts: the words of labels that it stands for."""
    found: dict[int, dict[str, float]] = defaultdict(dict)
    for match in np.flatnonzero(chosen & (weights[matches.words] > 0)):
        word, spelling = matches.words[match], matches.index.names.spellings[matches.terms[match]]
        found[word][spelling] = max(found[word].get(spelling, 0), float(weights[word] * matches.strengths[match]))
    return list(found.values())


def dense_scores(matches: Matches) -> Floats:
    """Per table, the mean of its title's similarity and that of its nearest measure or member."""
    arrays = matches.index.arrays
    labels, similarities = matches.nearest_labels
    nearest = np.full(len(arrays.title_labels), similarities[-1], np.float32)
    positions, lengths = ragged_positions(arrays.label_table_starts, labels)
    np.maximum.at(nearest, arrays.label_tables[positions], np.repeat(similarities, lengths))
    return (matches.index.title_vectors @ matches.vector + nearest) / 2


def retrieve(
    matches: Matches, method: Retriever = "fused", include: Collection[int] = (), exclude: Collection[int] = ()
) -> Candidates:
    """`include` and `exclude` are table rows that must or must not be among the candidates."""
    sparse, dense = bm25_scores(matches), dense_scores(matches)
    sparse[list(exclude)], dense[list(exclude)] = 0, dense.mean()
    bm25 = sparse / max(sparse.max(), 1e-6)
    dense = (dense - dense.mean()) / max(dense.max() - dense.mean(), 1e-6)
    fits = period_fit(matches), place_fit(matches), level_fit(matches)
    tables = matches.index.names.tables
    same_language = np.array([info.language == matches.question.language for info in tables], np.float32)
    if method == "cacao":
        topical = cacao_scores(matches, exclude)
    else:
        topical = {"bm25": bm25, "dense": dense, "fused": 0.75 * bm25 + 0.25 * dense}[method]
    first = topical + 0.12 * sum(fit.mean(axis=1) for fit in fits) + 0.12 * same_language
    first[list(include)] += 10
    allowed = np.setdiff1d(np.arange(len(tables)), list(exclude)) if exclude else np.arange(len(tables))
    rows = allowed[np.argsort(-first[allowed], kind="stable")[:CANDIDATES]]

    hits, measure_labels, evidence = _evidence(matches, rows, fits[0][rows], fits[1][rows])
    evidence |= _standing(matches, rows, evidence.pop("named_dimensions"))
    evidence |= {"bm25": bm25[rows], "bm25_level": np.log1p(sparse[rows]) / 3, "dense": dense[rows]}
    evidence |= {
        f"{name}_fit": fit[rows].mean(axis=1) for name, fit in zip(("period", "place", "level"), fits, strict=True)
    }
    evidence["same_language"] = same_language[rows]
    features = np.stack([evidence[name] for name in TABLE_FEATURES], axis=1).astype(np.float32)
    scores = features @ _WEIGHTS if method == "fused" else 8 * topical[rows] + features @ (_WEIGHTS * _FIT_ONLY)
    order = np.argsort(-scores, kind="stable")
    return Candidates(matches, rows[order], scores[order], features[order], hits[order], measure_labels[order])


def _best_per_slot(matches: Matches, rows: Array, in_title: Floats) -> tuple[Array, Array, Array, Floats]:
    """For the measures and for each dimension of each table: the table, the slot, the best label and its precision."""
    arrays = matches.index.arrays
    positions, lengths = ragged_positions(arrays.table_starts, rows)
    tables, slots = np.repeat(np.arange(len(rows)), lengths), arrays.entry_slots[positions]
    labels = arrays.entry_labels[positions]
    precision = matches.precision(labels)
    scores = np.zeros(len(labels), np.float32)
    hit = np.flatnonzero(precision > 0)
    # Words that the title already has say less about which label is meant.
    weights = (matches.weights * (1 - 0.6 * in_title))[tables[hit]]
    scores[hit] = (strength(matches.label_hits(labels[hit])) * weights).sum(axis=1) * (0.4 + precision[hit])
    groups = tables * 1000 + slots
    order = np.lexsort((-scores, groups))
    best = order[np.flatnonzero(np.diff(groups[order], prepend=-1))]
    return tables[best], slots[best], labels[best], precision[best]


def _evidence(matches: Matches, rows: Array, periods: Floats, places: Floats) -> tuple[Floats, Array, dict[str, Array]]:
    question, arrays = matches.question, matches.index.arrays
    fields = matches.field_hits(rows)
    in_title = strength(fields[:, FIELDS.index("title")])
    tables, slots, labels, precision = _best_per_slot(matches, rows, in_title)
    best_hits, similarity = matches.label_hits(labels), matches.similarity(labels)
    is_measure, named = slots == 0, (slots > 0) & (precision > 0.25)
    in_members = np.zeros_like(fields[:, 0])
    for table, own in zip(tables[named], best_hits[named], strict=True):
        np.maximum(in_members[table], own, out=in_members[table])
    member_similarity = np.zeros(len(rows), np.float32)
    np.maximum.at(member_similarity, tables[~is_measure], similarity[~is_measure])

    in_spans = np.zeros((len(rows), len(question.words), 1), np.float32)
    for number, period in enumerate(question.periods):
        in_spans[:, question.positions([period]), 0] = periods[:, number, None]
    for number, place in enumerate(question.places):
        in_spans[:, question.positions([place]), 0] = places[:, number, None]

    weights = matches.weights / max(matches.weights.sum(), 1e-6)
    in_measure, titles = strength(best_hits[is_measure]), arrays.title_labels[rows]
    evidence = {
        "title_similarity": matches.similarity(titles),
        "measure_similarity": similarity[is_measure],
        "member_similarity": member_similarity,
        "words_in_title": in_title @ weights,
        "words_in_measure": in_measure @ weights,
        "words_in_reading": np.maximum.reduce([in_title, in_measure, strength(in_members), in_spans[..., 0]]) @ weights,
        "words_anywhere": strength(fields).max(axis=1) @ weights,
        "title_precision": matches.precision(titles),
        "measure_precision": precision[is_measure],
        "member_precision": np.bincount(tables[named], precision[named] ** 2, len(rows)) / 2,
        "named_dimensions": np.bincount(tables[named], precision[named] > 0.5, len(rows)),
    }
    hits = np.concatenate([*fields.swapaxes(0, 1), best_hits[is_measure], in_members, in_spans], axis=2)
    return hits, labels[is_measure], evidence


def _standing(matches: Matches, rows: Array, named_dimensions: Array) -> dict[str, Array]:
    """What speaks for or against a table, apart from its topic."""
    question, index = matches.question, matches.index
    measures, dimensions, undecided, times, regions = index.arrays.table_shapes[rows].T
    last_day = index.arrays.period_bounds[rows, :, 1].max(axis=1)
    # Ages count from the index's own date, not from today, so that a ranking does not drift.
    newest = index.newest_day
    age = np.where(last_day > 0, np.log1p((newest - last_day).clip(0) / 365) / 3, 0.5)
    no_period = all(span.is_latest for span in question.periods)
    asks_region = any(span.levels != ("country",) for span in question.places) or question.cue_names & set(LEVELS)
    return {
        "discontinued": np.array([index.names.tables[row].discontinued for row in rows]),
        "age": age,
        "age_without_period": age * no_period,
        "in_future": last_day > newest + 800,
        "measures": np.log(measures) / 5,
        "dimensions": dimensions / 4,
        "unnamed_dimensions": (dimensions - named_dimensions) / 2,
        "without_default": undecided / 2,
        "has_periods": times > 0,
        "unasked_regions": (regions > 0) & (not asks_region),
        "neighbourhoods": index.arrays.region_levels[rows, -1],
    }
