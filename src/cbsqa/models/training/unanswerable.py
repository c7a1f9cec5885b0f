"""Makes unanswerable questions out of answerable ones."""

import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cbsqa.errors import InputError
from cbsqa.models.training.examples import Record
from cbsqa.models.training.phrasing import Phraser
from cbsqa.models.training.templates import MEMBER_LINKS
from cbsqa.retrieval.labels import wording_of
from cbsqa.retrieval.matching import MEANING
from cbsqa.retrieval.opened_index import OpenedIndex
from cbsqa.retrieval.retriever import TABLE_FEATURES, retrieve
from cbsqa.retrieval.search_index import FIELDS
from cbsqa.retrieval.words import FILLER_WORDS
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import values_of
from cbsqa.sources.tables import Table
from cbsqa.text import LANGUAGES, Language

_LOOK_ALIKE = 0.75
"""A table that has this share of what the right table has of a question may hold the figure too."""


def unanswerable(index: OpenedIndex, records: Sequence[Record], seed: int = 0) -> Iterator[dict[str, Any]]:
    """Alternately: a question with its table and that table's look-alikes taken away (`without`),
    and a question with a condition from another table, which its expression (`near`) then falls short of.
    """
    chance = random.Random(seed)
    phraser = Phraser(chance)
    for number, record in enumerate(records):
        language: Language = record["lang"] if record.get("lang") in LANGUAGES else "nl"
        try:
            table = index.graph.table(values_of(parse(record["expression"]))[0].table)
            if number % 2:
                changes = _without_table(index, record["question"], table)
            else:
                changes = _with_condition(index, record, table, language, phraser, chance)
        except InputError:
            continue
        if changes:
            yield {
                "question": record["question"],
                "lang": language,
                "kind": "unanswerable",
                "expression": None,
                "generated": True,
            } | changes


def _without_table(index: OpenedIndex, question: str, table: Table) -> dict[str, Any]:
    matches = index.match(question)
    own = matches.index.table_rows[table.info.id]
    candidates = retrieve(matches, include=[own])
    covered = candidates.features[:, list(TABLE_FEATURES).index("words_in_reading")]
    alike = candidates.rows[covered >= _LOOK_ALIKE * covered[candidates.rows == own]]
    same_topic = np.flatnonzero(matches.index.title_vectors @ matches.index.title_vectors[own] > 0.8)
    rows = sorted({*alike.tolist(), *same_topic.tolist()})
    # Where most candidates look alike, others beyond them will too.
    return (
        {"without": [matches.index.names.tables[row].id for row in rows]}
        if len(alike) < len(candidates.rows) / 3
        else {}
    )


def _with_condition(
    index: OpenedIndex, record: Record, table: Table, language: Language, phraser: Phraser, chance: random.Random
) -> dict[str, Any]:
    other = index.graph.table(chance.choice(index.graph.table_ids))
    if not (dimensions := other.of_kind("other")):
        return {}
    member = chance.choice(chance.choice(dimensions).members)
    said = phraser.label(wording_of(member).leaf, other.info.language, language, freedom=0.5)
    if not said or len(said.split()) > 4:
        return {}
    matches = index.match(said)
    fields = matches.field_hits(np.array([matches.index.table_rows[table.info.id]]))[0]
    hits = np.delete(fields, FIELDS.index("note"), axis=0)[..., :MEANING].max(axis=(0, 2))
    if not (
        (hits < 0.35) & (matches.weights > 0.3) & [word.whole not in FILLER_WORDS for word in matches.question.words]
    ).any():
        return {}
    question = record["question"].rstrip("?. ")
    before_period = re.search(r" (in )?(19|20)\d\d\b", question)
    at = before_period.start() if before_period and chance.random() < 0.7 else len(question)
    condition = f"{chance.choice(MEMBER_LINKS[language])} {said}".strip()
    return {"question": f"{question[:at]} {condition}{record['question'][at:]}", "near": record["expression"]}
