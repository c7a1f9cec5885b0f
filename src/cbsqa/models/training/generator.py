"""Makes question and expression pairs from any index. Every pair is run against the source first."""

import random
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, cast

import numpy as np
from babel.numbers import format_decimal

from cbsqa.errors import ExpressionError, NotFoundError
from cbsqa.execution.executor import Executor
from cbsqa.execution.refusals import RefusalError
from cbsqa.execution.repair import repaired
from cbsqa.execution.result import Result
from cbsqa.models.training.phrasing import Phraser
from cbsqa.models.training.templates import AXES, COMPARISONS, FRAMES, JOIN_FRAMES, MEMBER_LINKS, RANGES, Frame
from cbsqa.retrieval.labels import wording_of
from cbsqa.retrieval.opened_index import OpenedIndex
from cbsqa.retrieval.question import MAX_QUESTION_LENGTH
from cbsqa.sexpr.tree import RANKINGS, Comparator, Comparison, Dim, Expression, Join, Operation, Rule, Value
from cbsqa.sources.defaults import default_member
from cbsqa.sources.tables import Dimension, Table
from cbsqa.sources.units import read_unit
from cbsqa.text import LANGUAGES, Language, fold, listing, tidy

MIN_SIMILARITY = 0.7
"""A paraphrase must stay this close to the literal wording, by the encoder's cosine."""
_TRIES_PER_PAIR = 12
_MAX_CELLS = 1000
_JOIN_SHARE = 0.05


class _UnsayableError(Exception):
    """The drawn frame does not suit the drawn table, language or cell."""


@dataclass
class _Sketch:
    """One question in the making."""

    table: Table
    language: Language
    dims: list[Dim] = field(default_factory=list)
    slots: dict[str, str] = field(default_factory=lambda: {"where": "", "when": ""})
    literal: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)


class Generator:
    def __init__(self, index: OpenedIndex, seed: int = 0, held_out: Collection[str] = ()) -> None:
        self._index, self._executor = index, Executor(index.graph, index.source)
        self._chance = random.Random(seed)
        self._phraser = Phraser(self._chance)
        self._tables = [info for info in index.matcher.index.names.tables if info.id not in held_out]

    def pairs(self, count: int) -> Iterator[dict[str, Any]]:
        """Up to `count` distinct pairs; fewer if the index has too little to ask."""
        seen: set[str] = set()
        for pair in self._attempts(count):
            if (key := fold(pair["question"])) not in seen and len(key) <= MAX_QUESTION_LENGTH:
                seen.add(key)
                yield pair
            if len(seen) == count:
                return

    def _attempts(self, count: int) -> Iterator[dict[str, Any]]:
        # A few pairs per table in a row, since a table's metadata and cells are cached.
        weights = [1 if info.discontinued else 3 for info in self._tables]
        for _ in range(count * _TRIES_PER_PAIR // 5 if self._tables else 0):
            table = self._index.graph.table(self._chance.choices(self._tables, weights)[0].id)
            for _ in range(5):
                language = table.info.language if self._chance.random() < 0.7 else self._chance.choice(LANGUAGES)
                try:
                    joined = self._chance.random() < _JOIN_SHARE
                    family, question, expression = (
                        self._join(table, language) if joined else self._pair(table, language)
                    )
                except (_UnsayableError, RefusalError, ExpressionError, NotFoundError):
                    continue
                question = tidy(self._phraser.with_typo(question) if self._chance.random() < 0.04 else question)
                question = re.sub(r"^[ ,]+| (?=[?,:])", "", question)
                yield {
                    "question": question,
                    "lang": language,
                    "kind": family,
                    "expression": str(expression),
                    "generated": True,
                }

    def _run(self, expression: Expression) -> Result:
        selections = self._executor.selections(expression, date.today())
        if sum(selection.size for selection in selections) > _MAX_CELLS:
            raise _UnsayableError
        return self._executor.run(expression, date.today())

    def _pair(self, table: Table, language: Language) -> tuple[str, str, Expression]:
        frame, sketch = self._chance.choice(FRAMES), _Sketch(table, language)
        axis = self._axis(frame, sketch)
        value = self._value(sketch, axis)
        if frame.threshold:
            value = self._with_threshold(value, sketch)
        expression: Expression = value
        count = self._chance.choice((3, 5, 10)) if frame.operator in RANKINGS else 0
        if frame.operator and axis:
            part = (sketch.slots.pop("part"),) if frame.operator == "PROP" else ()
            expression = Operation(frame.operator, axis.code, value, part, count)
        expression = repaired(expression, self._executor.selections(expression, date.today())[0])
        if self._run(expression).missing or not self._is_faithful(sketch):
            raise _UnsayableError
        return (
            frame.family,
            self._chance.choice(frame.wordings(language)).format(count=count, **sketch.slots),
            expression,
        )

    def _join(self, table: Table, language: Language) -> tuple[str, str, Expression]:
        others = [info for info in self._tables if info.language == table.info.language and info.id != table.info.id]
        if not others or not table.of_kind("time"):
            raise _UnsayableError
        left, right = (
            _Sketch(table, language),
            _Sketch(self._index.graph.table(self._chance.choice(others).id), language),
        )
        first, time = self._value(left, None), table.of_kind("time")[0].code
        if not (periods := [dim for dim in first.dims if dim.name == time]) or time not in right.table.dimension:
            raise _UnsayableError
        right.dims += periods
        expression = Join((time,), first, self._value(right, right.table.dimension[time]))
        if self._run(expression).missing or not all(map(self._is_faithful, (left, right))):
            raise _UnsayableError
        sides = (f"{sketch.slots['what']} {sketch.slots['where']}" for sketch in (left, right))
        return "conjunctive", self._chance.choice(JOIN_FRAMES[language]).format(*sides, left.slots["when"]), expression

    def _is_faithful(self, sketch: _Sketch) -> bool:
        texts = [" ".join(sketch.literal), " ".join(sketch.said)]
        return texts[0] == texts[1] or np.dot(*self._index.matcher.encoder.encode(texts)) >= MIN_SIMILARITY

    def _say(self, sketch: _Sketch, title: str) -> str:
        freedom = self._chance.choice((0, 0.3, 0.6))
        if (said := self._phraser.label(title, sketch.table.info.language, sketch.language, freedom)) is None:
            raise _UnsayableError
        sketch.literal.append(title.lower())
        sketch.said.append(said)
        return said

    def _member(self, sketch: _Sketch, dimension: Dimension, code: str) -> str:
        member = dimension.by_code[code]
        if dimension.kind == "other":
            return self._say(sketch, wording_of(member).leaf)
        if dimension.kind == "region":
            return re.sub(r" \(.*\)$", "", member.title)
        period = next(period for codes in dimension.periods.values() for period, own in codes.items() if own == code)
        if (said := self._phraser.period(period, sketch.language)) is None:
            raise _UnsayableError
        return said

    def _peers(self, dimension: Dimension) -> list[str]:
        """Members of one kind, in order: the recent periods of one grain, the regions of one level, or the parts."""
        if dimension.kind == "time" and dimension.periods:
            grains = list(dimension.periods)
            return list(dimension.periods[self._chance.choice([grains[0], *grains])].values())[
                -self._chance.choice((10, 40)) :
            ]
        default = default_member(dimension)
        codes = self._chance.choice(list(dimension.by_level.values()))
        return [code for code in codes if not default or code != default.code]

    def _axis(self, frame: Frame, sketch: _Sketch) -> Dimension | None:
        if not frame.axis:
            return None
        kinds = {"range": ("time",), "share": ("other", "region")}.get(frame.axis, ("time", "region", "other"))
        if not (dimensions := [own for own in sketch.table.dimensions if own.kind in kinds]):
            raise _UnsayableError
        dimension, language = self._chance.choice(dimensions), sketch.language
        if len(peers := self._peers(dimension)) < (4 if frame.axis in ("all", "range") else 2):
            raise _UnsayableError
        if frame.axis == "all":
            sketch.dims.append(self._whole(sketch, dimension, peers))
        elif frame.axis == "range":
            start = self._chance.randrange(len(peers) - 2)
            codes = peers[start : start + self._chance.randint(3, 9)]
            ends = (self._member(sketch, dimension, code) for code in (codes[0], codes[-1]))
            sketch.slots["when"] = self._chance.choice(RANGES[language]).format(*ends)
            sketch.dims.append(Dim(dimension.code, tuple(codes)))
        else:
            size = {"pair": 2, "share": 1}.get(frame.axis) or min(len(peers), self._chance.randint(2, 4))
            codes = self._chance.sample(peers, size)
            said = [self._member(sketch, dimension, code) for code in codes]
            sketch.slots |= {"a": said[0], "b": said[-1], "part": codes[0]}
            sketch.slots["items"] = listing(self._chance.sample(said, size), language)
            sketch.dims.append(Dim(dimension.code, tuple(codes) if frame.axis != "share" else ()))
        return dimension

    def _whole(self, sketch: _Sketch, dimension: Dimension, peers: list[str]) -> Dim:
        if dimension.kind == "other":
            sketch.slots["axis"] = sketch.slots["axes"] = self._say(sketch, dimension.title)
            return Dim(dimension.code)
        if (level := dimension.levels[peers[0]] or "") not in AXES[sketch.language]:
            raise _UnsayableError
        sketch.slots["axis"], sketch.slots["axes"] = AXES[sketch.language][level].split()
        if dimension.kind == "region":
            rules = [Rule("LEVEL", (level,))]
            if self._chance.random() < 0.2:
                rules.append(Rule("EXCEPT", (left_out := self._chance.choice(peers),)))
                sketch.slots["where"] = (
                    f"{'behalve' if sketch.language == 'nl' else 'except'} {self._member(sketch, dimension, left_out)},"
                )
            return Dim(dimension.code, rules=tuple(rules))
        periods = next(codes for grain, codes in dimension.periods.items() if grain == level)
        year = self._chance.choice(list(periods)).start.year
        sketch.slots["when"] = f"in {year}"
        return Dim(dimension.code, tuple(code for period, code in periods.items() if period.start.year == year))

    def _value(self, sketch: _Sketch, axis: Dimension | None) -> Value:
        table, chance = sketch.table, self._chance
        measure = table.measures[int(len(table.measures) * chance.random() ** 2)]
        parts = [self._say(sketch, measure.full_title)]
        topic = re.sub(r"[\d=/'-]{4,}", "", re.split(r"[;:]", table.info.title)[0])
        if fold(topic)[:8] not in fold(measure.full_title) and (chance.random() < 0.8 or len(measure.full_title) < 25):
            parts.insert(chance.randrange(2), self._say(sketch, topic))
        for dimension in (own for own in table.dimensions if own is not axis):
            needed = dimension.kind != "time" and default_member(dimension) is None
            asked = chance.random() < {"time": 0.85, "region": 0.6, "other": 0.45}[dimension.kind]
            if (needed or asked) and len(dimension.members) > 1 and (peers := self._peers(dimension)):
                said = self._member(sketch, dimension, code := chance.choice(peers))
                sketch.dims.append(Dim(dimension.code, (code,)))
                if dimension.kind == "other":
                    parts.append(f"{chance.choice(MEMBER_LINKS[sketch.language])} {said}")
                else:
                    sketch.slots["when" if dimension.kind == "time" else "where"] += (
                        f" {chance.choice(('in ', 'in ', ''))}{said}"
                    )
        sketch.slots["what"] = " ".join(parts)
        return Value(table.info.id, (measure.code,), tuple(sketch.dims))

    def _with_threshold(self, value: Value, sketch: _Sketch) -> Value:
        figures = [figure.value for figure in self._run(value).figures if isinstance(figure.value, float)]
        if not figures or not (number := float(f"{self._chance.choice(figures):.2g}")).is_integer():
            raise _UnsayableError
        comparator, words = self._chance.choice(list(COMPARISONS[sketch.language].items()))
        in_full = number * read_unit(sketch.table.measure[value.measures[0]].unit).multiplier
        sketch.slots["threshold"] = f"{self._chance.choice(words)} {format_decimal(in_full, locale=sketch.language)}"
        return replace(value, comparison=Comparison(cast(Comparator, comparator), number))
