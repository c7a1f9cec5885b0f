"""Builds the search structures from tables and thesaurus concepts."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import chain

import bm25s
import faiss
import numpy as np

from cbsqa.kg_builder.graphs.columns import Lists
from cbsqa.kg_builder.thesaurus import Concept, Phrase
from cbsqa.progress import Progress
from cbsqa.retrieval.encoder import Encoder, Floats
from cbsqa.retrieval.labels import Wording, searchable_members, table_note, wording_of
from cbsqa.retrieval.lexicon import Lexicon
from cbsqa.retrieval.search_index import (
    BM25_B,
    BM25_K1,
    BM25_REPEATS,
    FIELDS,
    NO_TERM,
    Array,
    Arrays,
    Bm25,
    Names,
    SearchIndex,
)
from cbsqa.retrieval.words import content_words, stem
from cbsqa.sources.defaults import default_member
from cbsqa.sources.periods import GRAINS, YEAR_PATTERN, Period
from cbsqa.sources.regions import LEVEL_SIZES, LEVELS
from cbsqa.sources.tables import Dimension, Table
from cbsqa.text import LANGUAGES, Language

logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.


ROW_ARRAYS = ("period_bounds", "region_levels", "table_shapes")
"""The `Arrays` that depend on no label and no other table."""

_member_wording = lru_cache(maxsize=1 << 17)(wording_of)


def _ragged(rows: Sequence[Collection[int]]) -> Lists:
    return Lists(np.cumsum([0, *map(len, rows)]), np.fromiter(chain.from_iterable(rows), np.int32))


def _inverted(rows: Sequence[Collection[int]], size: int) -> Lists:
    numbers, items = np.repeat(np.arange(len(rows)), list(map(len, rows))), _ragged(rows).items
    return Lists.of_pairs(items, numbers, size)


def _vector_index(vectors: Floats) -> faiss.Index:
    index = faiss.IndexScalarQuantizer(vectors.shape[1], faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(vectors)
    return index


@lru_cache(maxsize=4096)
def _member_wordings(dimension: Dimension) -> list[Wording]:
    return list(map(_member_wording, searchable_members(dimension)))


@lru_cache(maxsize=4096)
def _place_keys(dimension: Dimension) -> list[str]:
    named = ((name, member) for name, members in dimension.by_place.items() for member in members if name)
    return [f"{name}|{dimension.levels[member.code] or ''}" for name, member in named]


class _TableText:
    """The labels of one table, by field, and its places."""

    def __init__(self, table: Table) -> None:
        self.language = table.info.language
        self.fields: dict[str, list[str]] = {field: [] for field in FIELDS}
        self.fields["title"], self.fields["note"] = [table.info.title], [table_note(table.info)]
        self.embedded, self.plain = [table.info.title], [table_note(table.info)]
        self.entries: list[tuple[str, int]] = []
        self.places = list(dict.fromkeys(chain.from_iterable(map(_place_keys, table.of_kind("region")))))
        for measure in map(wording_of, table.measures):
            self.fields["note"].append(measure.note)
            self.fields["measures"] += [measure.full, measure.context]
            self.entries.append((measure.full, 0))
            self.embedded.append(measure.full)
            self.plain += measure[1:]
        for slot, dimension in enumerate(table.dimensions, 1):
            members = _member_wordings(dimension)
            self.embedded += [dimension.title, *(member.full for member in members)]
            self.plain += chain.from_iterable(member[1:] for member in members)
            self.fields["members" if dimension.kind == "other" else "regions"] += [member.full for member in members]
            if dimension.kind == "other":
                self.fields["dimensions"].append(dimension.title)
                self.entries += [(member.full, slot) for member in members]


class _Terms:
    """Numbers the terms of labels, and remembers each one's most common spelling."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.ids = {"": NO_TERM}
        self._uses: list[tuple[int, str]] = []
        self._word_terms = cache(self._read_word)
        self._phrase_starts = {term.partition(" ")[0] for term in lexicon.synonyms if " " in term}

    def _number(self, term: str) -> int:
        return self.ids.setdefault(term, len(self.ids))

    def _read_word(self, word: str, language: Language) -> list[tuple[int, str]]:
        """The term and spelling of the word, then of its parts if it is a compound."""
        parts = self._lexicon.parts(word, language)
        return [(self._number(stem(own, language)), own) for own in ([word, *parts] if len(parts) > 1 else [word])]

    def _phrase_terms(self, words: list[str], language: Language) -> list[int]:
        found = [NO_TERM] * len(words)
        if any(stem(word, language) in self._phrase_starts for word in words[:-1]):
            for run, term in self._lexicon.phrases(words, language):
                found[run.start : run.stop] = [self._number(term)] * len(run)
                self._uses.append((self.ids[term], " ".join(words[run.start : run.stop])))
        return found

    def units(self, label: Phrase) -> list[tuple[int, int, int]]:
        words, units = content_words(label.text), []
        for word, phrase in zip(words, self._phrase_terms(words, label.language), strict=True):
            terms = self._word_terms(word, label.language)
            self._uses += terms
            for term, _ in terms[1:] or terms:
                units.append((term, terms[0][0], phrase))
        return units or [(NO_TERM, NO_TERM, NO_TERM)]

    def spellings(self) -> list[str]:
        commonest = dict(use for use, _ in reversed(Counter(self._uses).most_common()))
        return ["", *(commonest[number] for number in range(1, len(self.ids)))]


def _period_bounds(table: Table) -> Array:
    bounds = np.zeros((len(GRAINS), 2), np.int32)
    times = table.of_kind("time")
    periods = {grain: list(codes) for grain, codes in times[-1].periods.items()} if times else {}
    if not times and (years := sorted(map(int, re.findall(rf"{YEAR_PATTERN}(?! ?= ?100)", table.info.title)))):
        periods["year"] = [Period.years(year) for year in years]
    for grain, found in periods.items():
        bounds[GRAINS.index(grain)] = found[0].start.toordinal(), found[-1].end.toordinal()
    return bounds


def _shape(table: Table) -> tuple[int, ...]:
    ordinary = table.of_kind("other")
    undecided = sum(default_member(dimension) is None for dimension in (*ordinary, *table.of_kind("region")))
    return len(table.measures), len(ordinary), undecided, len(table.of_kind("time")), len(table.of_kind("region"))


def _level_shares(table: Table) -> list[float]:
    """Per level, how much of the country the table has: four cities are not "the municipalities"."""
    regions = table.of_kind("region")
    counts = {level: max((len(own.by_level.get(level, ())) for own in regions), default=0) for level in LEVELS}
    return [min(1, count / LEVEL_SIZES.get(level, 1)) ** 0.5 for level, count in counts.items()]


def table_rows(table: Table) -> dict[str, Array]:
    rows = _period_bounds(table), np.array(_level_shares(table), np.float32), np.array(_shape(table))
    return dict(zip(ROW_ARRAYS, rows, strict=True))


def same_text(before: Table, after: Table) -> bool:
    """Whether the search structures differ only in `table_rows`, as after a revision or with a new period."""
    return vars(_TableText(before)) == vars(_TableText(after))


def _places(texts: Sequence[_TableText]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        for key in text.places:
            found[key].append(row)
    return found


def _phrases(groups: Iterable[tuple[list[str], Language]]) -> dict[Phrase, None]:
    """In order of first use."""
    found: dict[Phrase, None] = {}
    seen: dict[Language, set[str]] = defaultdict(set)
    for labels, language in groups:
        new = [label for label in labels if label not in seen[language]]
        seen[language].update(new)
        found |= dict.fromkeys(Phrase(label, language) for label in new)
    return found


def _bm25(field_terms: Sequence[set[int]], term_ids: dict[str, int]) -> Bm25:
    documents = [
        [term for at, field in enumerate(FIELDS) for term in sorted(field_terms[start + at]) * BM25_REPEATS[field]]
        or [NO_TERM]
        for start in range(0, len(field_terms), len(FIELDS))
    ]
    model = bm25s.BM25(method="bm25+", k1=BM25_K1, b=BM25_B)
    model.index((documents, term_ids), create_empty_token=False, show_progress=False)
    return Bm25(model.scores, partial(model.save, show_progress=False))


def build_search_index(
    tables: Sequence[Table],
    concepts: Sequence[Concept],
    encoder: Encoder,
    progress: Progress,
    known_rows: Mapping[str, dict[str, Array]] = {},
) -> SearchIndex:
    """`known_rows` are the `table_rows` that an update already has, by identifier."""
    texts = [_TableText(table) for table in progress(tables, len(tables), "Collecting labels")]
    empty = [Phrase("", language) for language in LANGUAGES]
    embedded = dict.fromkeys(empty) | _phrases((text.embedded, text.language) for text in texts)
    labels = list(embedded | _phrases((text.plain, text.language) for text in texts))
    label_ids: dict[Language, dict[str, int]] = {language: {} for language in LANGUAGES}
    for number, label in enumerate(labels):
        label_ids[label.language][label.text] = number

    places = _places(texts)
    levels: dict[str, list[str]] = defaultdict(list)
    for name, _, level in (key.partition("|") for key in places):
        levels[name].append(level)
    lexicon = Lexicon.gather(labels, concepts, dict(levels))
    terms = _Terms(lexicon)
    units = [terms.units(label) for label in progress(labels, len(labels), "Splitting labels into words")]
    label_terms = [set(chain.from_iterable(own)) - {NO_TERM} for own in units]

    field_terms = [
        set().union(*(label_terms[label_ids[text.language][label]] for label in set(text.fields[field])))
        for text in texts
        for field in FIELDS
    ]
    bm25 = _bm25(field_terms, terms.ids)
    frequency = np.diff(bm25.scores["indptr"])
    # On a scale from 0 to 1 whatever the number of tables, so that one model serves every index.
    idf = (np.log((len(tables) + 20) / (frequency + 1)) / np.log(len(tables) + 20)).astype(np.float32)

    entries = [[label_ids[text.language][label] for label, _ in text.entries] for text in texts]
    rows = [known_rows.get(table.info.id) or table_rows(table) for table in tables]
    arrays = Arrays(
        idf,
        np.cumsum([0, *map(len, units)]),
        np.fromiter(chain.from_iterable(chain.from_iterable(units)), np.int32).reshape(-1, 3),
        *_inverted(label_terms, len(terms.ids)),
        *_inverted(field_terms, len(terms.ids)),
        *_ragged(entries),
        np.array([slot for text in texts for _, slot in text.entries], np.int16),
        *_inverted(entries, len(embedded)),
        *_ragged(list(places.values())),
        np.array([label_ids[table.info.language][table.info.title] for table in tables]),
        **{name: np.array([own[name] for own in rows]) for name in ROW_ARRAYS},
    )
    names = Names(
        [table.info for table in tables],
        list(terms.ids),
        terms.spellings(),
        label_ids,
        {key: n for n, key in enumerate(places)},
        lexicon,
    )
    return SearchIndex(names, arrays, bm25, *encode_names(names, len(embedded), encoder, progress))


def encode_names(names: Names, embedded: int, encoder: Encoder, progress: Progress) -> tuple[faiss.Index, faiss.Index]:
    """The vectors of the first `embedded` labels, and of all terms."""
    texts = {number: text for labels in names.labels.values() for text, number in labels.items()}
    labels = encoder.encode_labels([texts[number] for number in range(embedded)], progress, "Encoding labels")
    return _vector_index(labels), _vector_index(encoder.encode_labels(names.spellings, progress, "Encoding words"))
