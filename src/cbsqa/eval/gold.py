"""A question with what counts as its right answer."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import msgspec

from cbsqa.errors import CbsqaError, ExpressionError, InputError
from cbsqa.execution.executor import Executor
from cbsqa.execution.selection import dimension_named
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Dim, Expression, Join, Operation, values_of, with_values

UNANSWERABLE = "unanswerable"


class Gold(msgspec.Struct, frozen=True):
    question: str
    expression: str | None = None
    also: list[str] | None = None
    value: float | None = None
    kind: str | None = None
    defaults: dict[str, list[str]] | None = None
    doubtful: bool | None = None
    context: str | None = None
    table_set: str | None = msgspec.field(name="set", default=None)

    @property
    def trees(self) -> list[Expression]:
        """Every right expression, the main one first. An unanswerable question has none."""
        return [parse(text) for text in [self.expression, *(self.also or [])]] if self.expression else []

    @property
    def group(self) -> str:
        """The stated kind, or else the outermost operator."""
        if self.kind or not self.expression:
            return self.kind or UNANSWERABLE
        tree = self.trees[0]
        return tree.operator if isinstance(tree, Operation) else "JOIN" if isinstance(tree, Join) else "VALUE"

    @property
    def codes_from_titles(self) -> bool:
        """In such sets a repeated title gives codes that differ only in a trailing _N, and no question can tell."""
        return self.table_set not in (None, "exact")

    def has_value(self, value: object) -> bool:
        if self.value is None or not isinstance(value, int | float):
            return False
        # A computed gold value may have been rounded.
        return math.isclose(value, self.value, rel_tol=1e-3 if self.kind == "complex" else 1e-9)


def read_golds(records: Iterable[Mapping[str, Any]], name: str = "The records") -> list[Gold]:
    """Checks all records before any is asked, so that a slip does not end a long run halfway."""
    golds = []
    for number, record in enumerate(records, 1):
        try:
            gold = msgspec.convert(record, Gold, strict=False)
            if not gold.trees and "expression" not in record and gold.kind != UNANSWERABLE:
                raise InputError(f'{name}, question {number}: no "expression"; write null if there is no answer')
        except (msgspec.ValidationError, ExpressionError) as error:
            raise InputError(f"{name}, question {number}: {error}") from error
        golds.append(gold)
    if not golds:
        raise InputError(f"{name}: there are no questions")
    return golds


def has_rules(tree: Expression) -> bool:
    return any(dim.rules for value in values_of(tree) for dim in value.dims)


def written_out(tree: Expression, executor: Executor, today: date) -> Expression:
    """The gold with its rules, TC and GC as an answer writes them. As given, if it does not run."""
    names = {dim.name for value in values_of(tree) for dim in value.dims}
    if not has_rules(tree) and not names & {"TC", "GC"}:
        return tree
    try:
        result = executor.run(tree, today)
    except CbsqaError:
        return tree
    values = []
    for value, selection in zip(values_of(tree), result.selections, strict=True):
        given = {dimension_named(selection.table, dim.name).code: dim for dim in value.dims}
        dims = (Dim(name, selection.members[name] if dim.rules else dim.codes) for name, dim in given.items())
        values.append(replace(value, dims=tuple(dims)))
    return with_values(result.expression, tuple(values))
