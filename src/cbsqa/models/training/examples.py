"""Turns question records into the steps that the network learns from."""

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cbsqa.models.calibration import reading_features
from cbsqa.models.checkpoint import Checkpoint
from cbsqa.models.draft import Draft, Step
from cbsqa.models.gaps import find_gaps, unexplained_weights
from cbsqa.models.grammar import Grammar
from cbsqa.models.greedy import GreedyPolicy
from cbsqa.models.inputs import TABLES, QuestionInput, StepInput, label_bank, question_input, step_input, verdict_step
from cbsqa.models.menu import LABEL_KINDS
from cbsqa.models.neural import NeuralDecoder
from cbsqa.models.training.labels import JoinedLabels
from cbsqa.models.training.teacher import Lesson, Teacher, required_codes, same_reading
from cbsqa.retrieval.opened_index import OpenedIndex
from cbsqa.retrieval.retriever import retrieve
from cbsqa.retrieval.search_index import Array
from cbsqa.settings import Settings
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Expression, values_of

Record = Mapping[str, Any]
_ACCEPT, _REJECT = 0, 1
_RIVAL_TABLES = 6


class Target(NamedTuple):
    step: StepInput
    right: Array
    every: bool = False
    """All right rows must score well, as both tables of a join; otherwise any one will do."""


class Example(NamedTuple):
    question: QuestionInput
    targets: list[Target]
    weight: float
    cell_weight: float = 1
    """A further weight on the steps after the table."""


class Corpus(JoinedLabels):
    """The indexes that training draws on, with their labels numbered as one list."""

    def __init__(self, indexes: Mapping[str, OpenedIndex], held_out: Collection[str] = ()) -> None:
        """`indexes` go by the records' `set`; the one under "" serves the rest.

        A `held_out` table is a candidate only for questions about it, so that it is not learned as a wrong one.
        """
        self.indexes, self._held_out = indexes, held_out
        self.shape, self.encoders = TABLES, {index.manifest.encoder for index in indexes.values()}
        super().__init__({name: label_bank(index.matcher.index) for name, index in indexes.items()})

    def set_of(self, record: Record) -> str:
        return record["set"] if record.get("set") in self.indexes else ""

    def grammar(self, record: Record, gold: Expression | None = None) -> Grammar:
        """With `gold`, its tables and codes are on the menus even where retrieval misses them."""
        index = self.indexes[self.set_of(record)]
        matches = index.match(record["question"])
        rows = matches.index.table_rows
        own = {value.table for value in values_of(written)} if (written := expression_of(record)) else set()
        excluded = [rows[table] for table in {*self._held_out, *record.get("without", ())} - own if table in rows]
        included = [rows[index.graph.table(value.table).info.id] for value in values_of(gold)] if gold else []
        return Grammar(
            retrieve(matches, include=included, exclude=excluded), index.graph, required_codes(gold) if gold else None
        )

    def example(self, record: Record) -> Example:
        gold = expression_of(record)
        grammar = self.grammar(record, gold)
        question = question_input(grammar)

        def target(step: Step, right: Collection[int]) -> Target:
            own = self.renumbered(step_input(step, question.active), self.set_of(record))
            return Target(own, np.isin(step.rows, list(right)), every=step.draft.slot == "table")

        lessons = _lessons(grammar, gold, record, random.Random(record["question"]))
        targets = [target(step, right) for step, right in lessons if right and len(step.rows) > 1]
        return Example(question, targets, 0.4 if record.get("doubtful") else 1)

    def judged(self, checkpoint: Checkpoint, record: Record) -> tuple[Array, Array] | None:
        readings = NeuralDecoder(checkpoint, Settings()).uncalibrated(self.grammar(record))
        right = np.zeros(len(readings), bool)
        if gold := expression_of(record):
            teacher = Teacher(self.grammar(record, gold), gold)
            if not all(lesson.right for lesson in list(teacher.lessons())):
                return None  # The gold asks for something that the question does not say.
            right = np.array([same_reading(reading.draft, teacher.finished) for reading in readings])
        return np.stack(list(map(reading_features, readings))), right


def expression_of(record: Record) -> Expression | None:
    """The gold; for a near miss, the expression that falls short of the question."""
    text = record.get("expression") or record.get("near")
    return parse(text) if text else None


def _lessons(
    grammar: Grammar, gold: Expression | None, record: Record, chance: random.Random
) -> Iterator[tuple[Step, list[int]]]:
    start = grammar.step(grammar.start())
    rivals = list(range(min(_RIVAL_TABLES, len(start.rows) - 1)))
    if gold is None:
        yield start, [len(start.rows) - 1]
        yield from ((verdict_step(grammar, _completed(grammar, start, row)), [_REJECT]) for row in rivals[:1])
        return
    teacher = Teacher(grammar, gold)
    lessons = list(teacher.lessons())
    if not record.get("expression"):
        yield verdict_step(grammar, teacher.finished), [_REJECT]
        return
    yield from ((lesson.step, lesson.right) for lesson in lessons)
    yield verdict_step(grammar, teacher.finished), [_ACCEPT]
    rivals = [row for row in rivals if row not in lessons[0].right]
    wrong = [_completed(grammar, start, row) for row in chance.sample(rivals, min(1, len(rivals)))]
    wrong += _altered(grammar, lessons, chance)
    # A reading that covers the question as well as the gold does may be just as right.
    enough = _shortfall(grammar, teacher.finished) + 0.2
    yield from ((verdict_step(grammar, draft), [_REJECT]) for draft in wrong if _shortfall(grammar, draft) > enough)


def _shortfall(grammar: Grammar, draft: Draft) -> float:
    return float(unexplained_weights(grammar, draft).sum()) + sum(
        gap.kind != "period" for gap in find_gaps(grammar, draft)
    )


def _completed(grammar: Grammar, step: Step, row: int) -> Draft:
    policy, draft = GreedyPolicy(grammar), grammar.advance(step, row)
    while draft.slot != "verdict":
        draft = policy.advance(draft)
    return draft


def _altered(grammar: Grammar, lessons: Sequence[Lesson], chance: random.Random) -> list[Draft]:
    """The gold with its measure, or one of its members, replaced by a likely other one."""
    places = [
        number
        for number, (step, _, taken) in enumerate(lessons)
        if step.draft.slot in ("measure", "member") and step.menu.choices[taken].kind != "all"
    ]
    place = chance.choice(places)
    step, right, _ = lessons[place]
    others = [r for r in step.rows.tolist() if r not in right and step.menu.choices[r].kind in LABEL_KINDS]
    if not others or len(lessons[-1].step.draft.sides) > 1:
        return []
    defaults = [row for row in others if step.menu.choices[row].kind == "default"]
    draft = grammar.advance(step, chance.choice([*others[:2], *defaults * 3]))
    for lesson in lessons[place + 1 :]:
        if lesson.step.draft.slot not in ("operator", "part"):
            draft = grammar.advance(lesson.step._replace(draft=draft), lesson.taken)
    return [replace(draft, slot="verdict")]
