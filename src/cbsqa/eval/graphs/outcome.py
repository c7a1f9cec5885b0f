"""The result of a graph query in a form that compares, whether a file, a store or an answer gave it."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from cbsqa.answers.graphs.names import Names
from cbsqa.eval.comparison import set_f1
from cbsqa.sexpr.graphs.tree import NUMBER, Entity
from cbsqa.sources.graphs.store import Record

_DIGITS = 7
"""What single precision holds, in which some stores calculate."""


class Outcome(NamedTuple):
    values: list[Hashable]
    """Each value once, in the order found. A node of a property graph counts as its name."""
    rows: list[tuple[Hashable, ...]] | None = None
    """None where only the values are known."""

    @classmethod
    def of(cls, values: Iterable[Any], rows: Iterable[Sequence[Any]] | None = None) -> "Outcome":
        keyed = None if rows is None else [tuple(map(_comparable, row)) for row in rows]
        return cls(list(dict.fromkeys(map(_comparable, values))), keyed)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]], names: Names) -> "Outcome":
        def values(cell: Any) -> list[Any]:
            if isinstance(cell, dict):
                cell = Record(str(cell.get("_label", "")), _properties(cell))
            if isinstance(cell, list):
                return [value for item in cell for value in values(item)]
            return [] if cell is None else [names.of_node(cell) if isinstance(cell, Record) else cell]

        return cls.of(values([list(row) for row in rows]), rows)

    @property
    def is_boolean(self) -> bool:
        return self.values in (["true"], ["false"])


def _properties(node: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in node.items() if value is not None and name != "_label"}


def _bag(items: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(items).items())


def _comparable(cell: Any) -> Hashable:
    """Files give numbers and booleans as text, so 3, 3.0 and "3" are one value."""
    match cell:
        case Entity(iri):
            return iri
        case Record(_, properties) | (dict() as properties):
            return frozenset((name, _comparable(value)) for name, value in _properties(dict(properties)).items())
        case list():
            return _bag(map(_comparable, cell))
        case bool():
            return str(cell).lower()
        case str() if re.fullmatch(r"[-+]?[0-9]{1,300}", cell):
            return int(cell)
        case str() if re.fullmatch(NUMBER, cell) and math.isfinite(float(cell)):
            return _comparable(float(cell))
        case float() if not cell.is_integer():
            # The whole part always stays, so that a large sum with a rounding error equals its integer.
            return float(f"{cell:.{_DIGITS}g}") if abs(cell) < 10**_DIGITS else round(cell, 0)
    return cell


def ndcg(gold: Iterable[Hashable], ranking: Sequence[Hashable]) -> float:
    """Each gold value has a gain of 1."""
    wanted = set(gold)
    gained = sum(1 / math.log2(rank) for rank, value in enumerate(ranking, 2) if value in wanted)
    return gained / sum(1 / math.log2(rank + 2) for rank in range(len(wanted))) if wanted else float(not ranking)


def outcome_marks(gold: Outcome, found: Outcome) -> dict[str, float]:
    """Two empty results agree."""
    wanted, given = set(gold.values), set(found.values)
    marks = {
        "precision": len(wanted & given) / len(given) if given else float(not wanted),
        "recall": len(wanted & given) / len(wanted) if wanted else float(not given),
        "f1": set_f1(wanted, given),
        "ndcg": ndcg(wanted, found.values),
    }
    if gold.rows is not None:
        marks["match"] = float(Counter(gold.rows) == Counter(found.rows or ()))
        marks["match_set"] = float({*map(_bag, gold.rows)} == {*map(_bag, found.rows or ())})
    return marks


def challenge_mark(gold: Outcome, found: Outcome | None, order_matters: bool) -> float | None:
    """As the Text2SPARQL client scores with trec_eval. None for an empty gold, which that leaves out."""
    if not gold.values:
        return None
    # It writes yes and no as the one item "true", which is relevant only where the gold is yes.
    if found is None or gold.values == ["false"]:
        return 0
    given = ["true"] if found.is_boolean else found.values
    # It gives all items one score, and trec_eval breaks ties by name, descending.
    return (
        ndcg(gold.values, sorted(given, key=str, reverse=True)) if order_matters else set_f1({*gold.values}, {*given})
    )
