"""A property's value in Cypher: as a number, as text, and under a test. No pairing of types may raise an error."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from cbsqa.sexpr.graphs.tree import Scalar, Test
from cbsqa.sources.graphs.schema import Dialect, Kind, Property, common_kind

FALSE = "false"
Bind = Callable[[Any], str]
"""Gives the text that stands for an operand."""

_TEXT_TESTS = {"CONTAINS": "CONTAINS", "STARTS": "STARTS WITH", "ENDS": "ENDS WITH"}


def merged(properties: Sequence[Property | None]) -> Property | None:
    """One property over several labels, of which some may lack it."""
    known = [own for own in properties if own]
    if len(properties) == 1 or not known:
        return next(iter(known), None)
    kind, lists = common_kind([own.kind for own in known]), {own.is_list for own in known}
    if len(lists) > 1:
        return Property("other")
    spelled = {own.spelled for own in known}
    return Property(
        kind,
        is_list=lists.pop(),
        spelled=known[0].spelled if len(spelled) == 1 else "filled" if spelled == {"all", "filled"} else "some",
    )


def any_of(conditions: Iterable[str]) -> str:
    parts = [part for part in conditions if part != FALSE]
    return f"({' OR '.join(parts)})" if len(parts) > 1 else next(iter(parts), FALSE)


@dataclass(frozen=True)
class Value:
    code: str
    property: Property
    dialect: Dialect

    def number(self) -> str | None:
        """Null where the value spells no number; None if it never does."""
        if self.property.kind in ("integer", "float"):
            return self.code
        if self.property.kind == "flag" or self.property.spelled == "none":
            return None
        return f"toFloat({self.text()})"

    def text(self) -> str:
        match self.property.kind, self.dialect:
            case "text", _:
                return self.code
            case "flag", "ladybug":
                return f"toLower(toString({self.code}))"
            case "float", "ladybug":
                return f"regexp_replace(toString({self.code}), '[.]?0*$', '')"
            case "other", "neo4j":
                return f"toStringOrNull({self.code})"
        return f"toString({self.code})"

    def always_a_number(self) -> bool:
        return self.property.kind in ("integer", "float") or (self.property.numeric and self.property.spelled == "all")

    def sort_keys(self, descending: bool) -> list[str]:
        """Numbers come before texts, in either direction."""
        number = self.number()
        if number is None:
            return [self.text()]
        return [number] if self.always_a_number() else [f"coalesce({number}, {'-' * descending}1.0e308)", self.text()]

    def extreme(self, function: str) -> "Value":
        """The `min` or `max` of the numbers, or of the texts if there is no number."""
        number, text = self.number(), f"{function}({self.text()})"
        if number is None:
            return Value(text, Property("text", spelled="none"), self.dialect)
        kind: Kind = "integer" if self.property.kind == "integer" else "float"
        least = Value(f"{function}({number})", Property(kind), self.dialect)
        if self.property.numeric:
            return least
        return Value(f"coalesce({least.text()}, {text})", Property("text"), self.dialect)

    def is_one_of(self, terms: Sequence[Scalar], bind: Bind) -> str:
        flags = [term for term in terms if isinstance(term, bool)]
        texts = [term for term in terms if isinstance(term, str)]
        numbers = [term for term in terms if not isinstance(term, str | bool)]
        if self.property.kind == "integer":
            numbers = [int(number) for number in numbers if number == int(number) and abs(number) < 2**63]
        elif len(numbers) > 1:
            numbers = list(map(float, numbers))
        flag = self.code if self.property.kind == "flag" else None
        sides: list[tuple[str | None, Sequence[Scalar]]] = [
            (self.text(), texts),
            (self.number(), numbers),
            (flag, flags),
        ]
        return any_of(
            f"{side} = {bind(values[0])}" if len(values) == 1 else f"{side} IN {bind(list(values))}"
            for side, values in sides
            if side and values
        )

    def passes(self, test: Test, operand: "Scalar | Value", bind: Bind) -> str:
        if isinstance(operand, str) and test in _TEXT_TESTS:
            if not operand:  # Ladybug finds the empty text in nothing.
                return f"{self.code} IS NOT NULL"
            return f"toLower({self.text()}) {_TEXT_TESTS[test]} {bind(operand.lower())}"
        number = self.number()
        if not isinstance(operand, Value):
            side = self.text() if isinstance(operand, str) else number
            return f"{side} {test} {bind(operand)}" if side else FALSE
        bound = operand.number()
        as_numbers = f"{number} {test} {bound}" if number and bound else FALSE
        as_texts = f"{self.text()} {test} {operand.code}"
        if operand.property.numeric:
            return as_numbers
        return any_of([as_numbers, f"({bound} IS NULL AND {as_texts})"]) if bound else as_texts

    def takes_as_is(self, term: object) -> bool:
        """Whether plain equality with `term` means what IS means."""
        fitting = {"text": (str,), "integer": (int,), "float": (int, float), "flag": (bool,), "other": ()}
        return type(term) in fitting[self.property.kind]


def negated(condition: str) -> str:
    if match := re.fullmatch(r"([\w.]+) (IS NOT NULL|= (\$\w+))", condition):
        return f"{match[1]} <> {match[3]}" if match[3] else f"{match[1]} IS NULL"
    return f"NOT {condition}"
