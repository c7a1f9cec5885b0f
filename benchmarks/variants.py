"""Decoders that the product does not offer, for the ablations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest import mock

import numpy as np

from cbsqa import CbsqaError, Engine
from cbsqa.models import inputs, neural
from cbsqa.models.draft import Step
from cbsqa.models.grammar import Grammar
from cbsqa.models.menu import SLOTS, SPAN_CHANNEL, Menu
from cbsqa.models.training.examples import Example
from cbsqa.retrieval.retriever import retrieve
from cbsqa.retrieval.search_index import Array
from cbsqa.sources.tables import Table

_IDENTIFIER_SLOTS = {
    number for number, slot in enumerate(SLOTS) if slot not in ("period", "threshold", "operator", "part")
}
_RIVAL_TABLES = 5


def without_evidence(step: inputs.StepInput) -> inputs.StepInput:
    """Only the places that rules found remain, as in the original system."""
    if step.slot not in _IDENTIFIER_SLOTS:
        return step
    hits = np.zeros_like(step.hits)
    if "place" in SLOTS[step.slot]:
        hits[..., SPAN_CHANNEL] = step.hits[..., SPAN_CHANNEL]
    return step._replace(hits=hits, features=np.zeros_like(step.features), coverage=np.zeros_like(step.coverage))


def with_free_identifiers(example: Example) -> Example:
    return example._replace(targets=[target._replace(step=without_evidence(target.step)) for target in example.targets])


class FreeVectors:
    """One learned vector per distinct label, which knows nothing of the label's words."""

    def __init__(self, labels: inputs.LabelBank) -> None:
        self._labels = labels

    def vectors(self, labels: Array) -> Array:
        return np.zeros_like(self._labels.vectors(labels))

    def buckets(self, labels: Array) -> Array:
        own = self._labels.buckets(labels)
        return (own @ np.arange(1, own.shape[1] + 1) ** 3 % inputs.BUCKETS)[:, None]


@contextmanager
def free_identifiers() -> Iterator[None]:
    with (
        mock.patch.object(neural, "step_input", lambda *given: without_evidence(inputs.step_input(*given))),
        mock.patch.object(neural, "label_bank", lambda index: FreeVectors(inputs.label_bank(index))),
    ):
        yield


class _AnyMeasure(Grammar):
    """Offers the measures of the best candidate tables, whichever table was chosen."""

    def measures(self, table: Table) -> Menu:
        tables = dict.fromkeys([table, *(self.graph.table(info.id) for info in self.candidates.tables[:_RIVAL_TABLES])])
        menus = [super(_AnyMeasure, self).measures(own) for own in tables]
        rows = [(menu, row) for menu in menus for row in range(len(menu.choices) - 1)] + [(menus[0], -1)]
        arrays = {
            name: np.stack([getattr(menu, name)[row] for menu, row in rows]) for name in ("hits", "features", "labels")
        }
        return replace(menus[0], choices=[menu.choices[row] for menu, row in rows], **arrays)


def invalid_without_constraints(engine: Engine, questions: Sequence[str]) -> list[bool]:
    """Per question: whether the decoder, free to take any retrieved measure, takes one that its table lacks."""
    found = []
    for question in questions:
        with suppress(CbsqaError):
            grammar = _AnyMeasure(retrieve(engine.index.match(question)), engine.index.graph)
            policy, draft = engine.tables.decoder.policy(grammar), grammar.start()  # type: ignore[attr-defined]
            while not (draft.sides and draft.sides[0].measures):
                step: Step = grammar.step(draft)
                scores = policy([step])[0]
                draft = grammar.advance(step, int(step.rows[scores[: -1 if draft.slot == "table" else None].argmax()]))
            found.append(draft.sides[0].measures[0] not in draft.sides[0].table.measure)
    return found
