"""What may follow a partial expression, given the grammar and the retrieved subgraph.

An expression is written inside out: table, measures, each dimension, threshold, then a second table or an operator.
Every choice comes from a menu made from the graph, so no decoder can write an invalid expression.
"""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from cbsqa.kg_builder.graph import KnowledgeGraph
from cbsqa.models.draft import IN_CHOICES, IN_NOTES, IN_TITLE, Draft, Pick, Side, Step
from cbsqa.models.label_menus import measure_menu, member_menu
from cbsqa.models.menu import LABEL_KINDS, Choice, Menu, Slot
from cbsqa.models.operator_menus import operator_menu, part_menu, threshold_menu
from cbsqa.models.period_menu import period_menu
from cbsqa.models.place_menu import place_menu
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.matching import CHANNELS, strength
from cbsqa.retrieval.retriever import Candidates
from cbsqa.retrieval.search_index import EMPTY_LABEL, FIELDS
from cbsqa.sexpr.tree import Dim
from cbsqa.sources.tables import DimensionKind, Table

T = TypeVar("T")
MAX_LISTED = 12
_FURTHER_OFFERED = 10
FIRST_SLOTS: dict[DimensionKind, Slot] = {"time": "period", "region": "place", "other": "member"}
_FURTHER_SLOTS: dict[Slot, Slot] = {"measure": "more measures", "member": "more members", "place": "more places"}
NAMED = 0.4
"""How far a label must have a word of the question to count as asked for."""


class Grammar:
    def __init__(
        self, candidates: Candidates, graph: KnowledgeGraph, required: Mapping[str, Collection[str]] | None = None
    ) -> None:
        """`required` has, per table, codes that must be on the menus."""
        self.candidates, self.matches, self.question = candidates, candidates.matches, candidates.matches.question
        self.text, self.graph, self._required = self.question.text, graph, required or {}
        self._made: dict[Hashable, Any] = {}
        choices = [*(Choice("table", info.id) for info in candidates.tables), Choice("no table")]
        titles = self.matches.index.arrays.title_labels[candidates.rows]
        hits, features = (
            np.concatenate([own, np.zeros((1, *own.shape[1:]), own.dtype)])
            for own in (candidates.hits, candidates.features)
        )
        self.tables = Menu(choices, hits, features, np.append(titles, EMPTY_LABEL))
        self._table_rows = {choice.value: row for row, choice in enumerate(choices)}

    def start(self) -> Draft:
        return Draft("table", np.zeros((len(self.question.words), 3), np.float32))

    def in_field(self, table: Table, field: str) -> Floats:
        start = FIELDS.index(field) * CHANNELS
        return strength(self.tables.hits[self._table_rows[table.info.id], :, start : start + CHANNELS])

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Kept for as long as this question is."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def measures(self, table: Table) -> Menu:
        required = self._required.get(table.info.id, ())
        return self.cached(table, lambda: measure_menu(self.matches, table, self.in_field(table, "title"), required))

    def members(self, table: Table, position: int) -> Menu:
        dimension = table.dimensions[position]

        def make() -> Menu:
            if dimension.kind == "time":
                return period_menu(self.matches, table, dimension)
            build = place_menu if dimension.kind == "region" else member_menu
            return build(
                self.matches, table, dimension, self.in_field(table, "title"), self._required.get(table.info.id, ())
            )

        return self.cached((table, position), make)

    def step(self, draft: Draft) -> Step:
        """The legal next choices."""
        slot = draft.slot
        if slot in ("table", "second table"):
            taken = [self._table_rows[side.table.info.id] for side in draft.sides]
            return Step(draft, self.tables, np.setdiff1d(np.arange(len(self.tables.choices) - len(taken)), taken, True))
        side = draft.sides[-1]
        if slot in ("threshold", "operator", "part"):
            menu = self._finishing_menu(draft)
            return Step(draft, menu, np.arange(len(menu.choices)))
        further = slot in _FURTHER_SLOTS.values()
        menu = self.measures(side.table) if "measure" in slot else self.members(side.table, len(side.dims) - further)
        rows = [row for row, choice in enumerate(menu.choices) if choice.kind != "stop"]
        if "measure" not in slot and slot != "period" and not self._has_open_word(draft):
            rows = _with_evidence(menu, rows, draft, further)
        # Training keeps every measure on the menu, so that the unnamed ones are learned as wrong.
        if slot == "measure" and not self._required and not self._has_open_word(draft):
            rows = _named_measures(menu, rows, self.matches.demands)
        if further:
            listed = side.measures if "measure" in slot else (side.dims[-1] or Dim("")).codes
            rows = [
                row for row in rows if menu.choices[row].kind in LABEL_KINDS and menu.choices[row].value not in listed
            ]
            required = self._required.get(side.table.info.id, ())
            rows = [row for n, row in enumerate(rows) if n < _FURTHER_OFFERED or menu.choices[row].value in required]
            rows = [*(rows if len(listed) < MAX_LISTED else []), len(menu.choices) - 1]
        return Step(draft, menu, np.array(rows))

    def _has_open_word(self, draft: Draft) -> bool:
        return bool((self.matches.demands * (draft.explained < 0.6)).any())

    def _finishing_menu(self, draft: Draft) -> Menu:
        if draft.slot == "threshold":
            return threshold_menu(self.matches, draft)
        if draft.slot == "operator":
            return operator_menu(self.matches, draft, can_join=len(self.candidates.rows) > 1)
        table = draft.sides[0].table
        axis = list(table.dimension).index(draft.operate.axis or "") if draft.operate else 0
        return part_menu(self.matches, draft, self.members(table, axis))

    def advance(self, step: Step, row: int, log_probability: float = 0) -> Draft:
        """The draft after choosing `row` of the step's menu."""
        draft, menu = step.draft, step.menu
        choice, slot = menu.choices[row], draft.slot
        sides, operate, coverage = list(draft.sides), draft.operate, draft.coverage.copy()
        position = -1
        following: Slot | None = None
        if choice.kind == "table":
            table = self.graph.table(choice.value)
            sides.append(Side(table))
            coverage[:, IN_TITLE] = np.maximum(coverage[:, IN_TITLE], self.in_field(table, "title"))
            coverage[:, IN_NOTES] = np.maximum(coverage[:, IN_NOTES], 0.7 * self.in_field(table, "note"))
            following = "measure"
        elif slot == "operator":
            operate = choice.value
            following = "second table" if choice.kind == "join" else "part" if choice.kind == "PROP" else "verdict"
        elif slot == "part":
            operate, following = operate and operate._replace(part=(choice.value,)), "verdict"
        elif slot == "threshold":
            sides[-1], following = sides[-1]._replace(comparison=choice.value), "operator"
        elif choice.kind != "stop":
            sides[-1] = _extended(sides[-1], slot, choice)
            position = -1 if choice.kind == "measure" else len(sides[-1].dims) - 1
            if choice.kind in LABEL_KINDS:
                following = _FURTHER_SLOTS.get(slot, slot)
        if choice.kind not in ("table", "stop"):
            coverage[:, IN_CHOICES] = np.maximum(coverage[:, IN_CHOICES], menu.explained(row))
            if slot != "operator":
                coverage[:, IN_NOTES] = np.maximum(coverage[:, IN_NOTES], menu.touched(row))
        pick = Pick(slot, menu, row, len(sides) - 1, position, log_probability)
        total = draft.log_probability + log_probability
        return self._unforced(
            Draft(
                following or self._after_list(sides[-1]), coverage, tuple(sides), operate, (*draft.picks, pick), total
            )
        )

    def _after_list(self, side: Side) -> Slot:
        if len(side.dims) < len(side.table.dimensions):
            return FIRST_SLOTS[side.table.dimensions[len(side.dims)].kind]
        return "threshold" if self.question.thresholds and len(side.measures) == 1 else "operator"

    def _unforced(self, draft: Draft) -> Draft:
        """Skips a list that has nothing more to offer."""
        side = draft.sides[-1]
        if draft.slot == "more measures" and len(side.table.measures) == 1:
            return replace(draft, slot=self._after_list(side))
        if (
            draft.slot in ("more members", "more places")
            and len(side.table.dimensions[len(side.dims) - 1].members) == 1
        ):
            return replace(draft, slot=self._after_list(side))
        return draft


def _with_evidence(menu: Menu, rows: list[int], draft: Draft, further: bool) -> list[int]:
    """Once every word is explained, a member that no word names may not replace a default."""
    if not further and all(menu.choices[row].kind != "default" for row in rows):
        return rows
    named = (
        (menu.explained(np.array(rows)) * (further | (draft.coverage[:, IN_CHOICES] < 0.8))).max(axis=1)
        + menu.feature("inside_class")[rows]
        + menu.feature("around_class")[rows]
    )
    return [row for row, own in zip(rows, named, strict=True) if own >= NAMED / 2 or menu.choices[row].kind != "member"]


def _named_measures(menu: Menu, rows: list[int], demands: Floats) -> list[int]:
    """Where a word of the title also names some measures, the others are not what is asked."""
    named = (menu.explained(np.array(rows)) * (demands > 0)).max(axis=1)
    return [row for row, own in zip(rows, named, strict=True) if own >= NAMED or named.max() < 2 * NAMED]


def _extended(side: Side, slot: Slot, choice: Choice) -> Side:
    if choice.kind == "measure":
        return side._replace(measures=(*side.measures, choice.value))
    if slot in _FURTHER_SLOTS.values() and (last := side.dims[-1]):
        return side._replace(dims=(*side.dims[:-1], replace(last, codes=(*last.codes, choice.value))))
    if choice.kind in LABEL_KINDS:
        return side._replace(dims=(*side.dims, Dim(side.table.dimensions[len(side.dims)].code, (choice.value,))))
    return side._replace(dims=(*side.dims, choice.value.dim if slot == "period" else choice.value))
