"""Compares an expression with the gold one by structure."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from cbsqa.sexpr.tree import PAIRWISE, Dim, Expression, Join, Operation, Value, values_of, with_values


def set_f1(gold: Set[Hashable], found: Set[Hashable]) -> float:
    return 2 * len(gold & found) / (len(gold) + len(found)) if gold or found else 1


def without_suffixes(tree: Expression) -> Expression:
    """Drops the trailing _N that tells codes of one title apart."""

    def bare(codes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(re.sub(r"_\d+$", "", code) for code in codes))

    values = tuple(
        replace(value, measures=bare(value.measures), dims=tuple(replace(d, codes=bare(d.codes)) for d in value.dims))
        for value in values_of(tree)
    )
    tree = with_values(tree, values)
    return replace(tree, part=bare(tree.part)) if isinstance(tree, Operation) else tree


def as_asked(found: Expression, gold: Expression, defaults: Mapping[str, Sequence[str]]) -> Expression:
    """Undoes what an answer writes out: a default that the gold leaves out, and the members of an open dimension."""
    golds = values_of(gold)
    opened = {dim.name for value in golds for dim in value.dims if not dim.codes and not dim.rules}

    def is_default(dim: Dim) -> bool:
        return len(dim.codes) == 1 and dim.codes[0] in defaults.get(dim.name, dim.codes)

    def trimmed(value: Value) -> Value:
        counterparts = [own for own in golds if own.table.lower() == value.table.lower()] or golds
        named = {dim.name for own in counterparts for dim in own.dims}
        kept = (dim for dim in value.dims if dim.name in named or not is_default(dim))
        return replace(value, dims=tuple(Dim(d.name) if d.name in opened and len(d.codes) > 1 else d for d in kept))

    return with_values(found, tuple(map(trimmed, values_of(found))))


def tables_of(tree: Expression) -> set[str]:
    return {value.table.lower() for value in values_of(tree)}


def _measures(tree: Expression) -> set[tuple[str, str]]:
    return {("measure", code) for value in values_of(tree) for code in value.measures}


def _members(tree: Expression) -> set[Hashable]:
    """An open dimension counts as one member."""
    return {code for value in values_of(tree) for dim in value.dims for code in dim.codes or [("all", dim.name)]}


def _selected(dim: Dim) -> Hashable:
    return dim.name, frozenset(dim.codes), frozenset(dim.rules)


def _sides(tree: Expression) -> list[Hashable]:
    return [
        (value.table.lower(), frozenset(value.measures), value.comparison, frozenset(map(_selected, value.dims)))
        for value in values_of(tree)
    ]


def _operators(tree: Expression) -> Hashable:
    if not isinstance(tree, Operation):
        return isinstance(tree, Join)
    return tree.operator, tree.axis, frozenset(tree.part), tree.count, isinstance(tree.operand, Join)


def _pair(tree: Expression) -> Hashable:
    """The two figures of a difference or ratio in their order, which is the only order that matters."""
    if not isinstance(tree, Operation) or tree.operator not in PAIRWISE:
        return None
    if isinstance(value := tree.operand, Join):
        return tuple(_sides(tree))
    return value.measures if len(value.measures) > 1 and not tree.axis else _ordered_codes(value, tree.axis)


def _ordered_codes(value: Value, axis: str | None) -> Hashable:
    return frozenset(dim.codes for dim in value.dims if axis in (None, dim.name))


@dataclass(frozen=True)
class Pairing:
    """A gold expression beside a reading that `as_asked` has trimmed."""

    gold: Expression
    found: Expression

    @property
    def table(self) -> bool:
        return tables_of(self.gold) == tables_of(self.found)

    @property
    def measure(self) -> bool:
        return _measures(self.gold) == _measures(self.found)

    @property
    def dim_f1(self) -> float:
        return set_f1(_members(self.gold), _members(self.found))

    @property
    def obs_f1(self) -> float:
        if not _measures(self.gold) & _measures(self.found):
            return 0
        return set_f1(_measures(self.gold) | _members(self.gold), _measures(self.found) | _members(self.found))

    @property
    def exact(self) -> bool:
        gold, found = ((_operators(own), _pair(own), Counter(_sides(own))) for own in (self.gold, self.found))
        return gold == found

    @property
    def differing_dimensions(self) -> set[tuple[str, str]]:
        """Each as its table and its name."""
        gold, found = (
            {(value.table.lower(), dim.name, _selected(dim)) for value in values_of(own) for dim in value.dims}
            for own in (self.gold, self.found)
        )
        return {(table, name) for table, name, _ in gold ^ found}


def best_pairing(
    golds: Sequence[Expression], found: Expression, defaults: Mapping[str, Sequence[str]], loose: bool
) -> Pairing:
    """With the gold that suits the reading best. `loose` takes codes that differ in a trailing _N as equal."""
    if loose:
        golds, found = list(map(without_suffixes, golds)), without_suffixes(found)
    pairings = (Pairing(gold, as_asked(found, gold, defaults)) for gold in golds)
    return max(pairings, key=lambda pairing: (pairing.exact, pairing.obs_f1))
