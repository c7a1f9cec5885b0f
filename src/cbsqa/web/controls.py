"""The card's form: a control for the measure and each dimension, and the expression that their changes make.

A control that the reader leaves alone sends an empty value, so that a default stays a default.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cbsqa.answers.answer import Assumption
from cbsqa.answers.wording import member_text
from cbsqa.errors import InputError
from cbsqa.execution.selection import Selection
from cbsqa.sexpr.tree import Dim, Expression, Operation, Value, values_of, with_values
from cbsqa.sources.defaults import default_member
from cbsqa.sources.tables import Dimension, Member, Table
from cbsqa.text import Bilingual, Language
from cbsqa.web.members import matching_members, named_members

_MOST_OPTIONS = {"time": 1000, "region": 150, "other": 150}
"""A longer list is searched instead."""
_SEPARATE_CONTROLS = 3
"""Up to this many members of one dimension each get their own control."""
_MOST_CANDIDATES = 8
_GRAIN_NAMES = {
    "year": Bilingual("Jaren", "Years"),
    "quarter": Bilingual("Kwartalen", "Quarters"),
    "month": Bilingual("Maanden", "Months"),
    "week": Bilingual("Weken", "Weeks"),
}
Options = dict[str, list[tuple[str, str]]]
"""Codes and titles, under the heading of their group."""


class Control(NamedTuple):
    field: str
    label: str
    table: str
    dimension: str | None
    code: str | None
    """None where the control stands for many members."""
    shown: str
    assumed: bool
    options: Options | None


class UnclearMemberError(InputError):
    """What was typed in a control names no member, or several."""

    def __init__(
        self, text: str, dimension: Dimension, count: int, readings: Sequence[tuple[Member, Expression]]
    ) -> None:
        super().__init__(text)
        self.text, self.dimension, self.count, self.readings = text, dimension, count, readings


def _field(side: int, dimension: str | None) -> str:
    return f"m{side}" if dimension is None else f"d{side}.{dimension}"


def _member_options(dimension: Dimension, language: Language) -> Options | None:
    if len(dimension.members) > _MOST_OPTIONS[dimension.kind]:
        return None
    if dimension.kind != "time":
        return {"": [(member.code, member_text(dimension, member, language)) for member in dimension.members]}
    headings = {grain: name.say(language) for grain, name in _GRAIN_NAMES.items()}
    groups: Options = {heading: [] for heading in ("", *headings.values())}
    for member in reversed(dimension.members):
        groups[headings.get(dimension.levels[member.code] or "", "")].append((member.code, member.title))
    return {heading: options for heading, options in groups.items() if options}


def _measure_options(table: Table) -> Options:
    groups: Options = defaultdict(list)
    for measure in table.measures:
        unit = f" ({measure.unit})" if measure.unit else ""
        groups[" › ".join(measure.path[:-2])].append((measure.code, measure.full_title + unit))
    return groups


def _places(titles: dict[str, str], is_time: bool, language: Language) -> list[tuple[str, str | None, str]]:
    """For each control that the chosen members get: its number if there are several, its code and its text."""
    if 0 < len(titles) <= _SEPARATE_CONTROLS:
        return [(f" {n}" if len(titles) > 1 else "", *own) for n, own in enumerate(titles.items(), 1)]
    if titles and is_time:
        return [("", None, f"{next(iter(titles.values()))} – {next(reversed(titles.values()))}")]
    return [("", None, Bilingual(f"{len(titles)} gekozen", f"{len(titles)} chosen").say(language))]


def controls_of(selections: Sequence[Selection], language: Language) -> Iterator[Control]:
    for side, selection in enumerate(selections):
        table = selection.table
        suffix = f" ({table.info.id})" if len(selections) > 1 else ""
        label = Bilingual("Onderwerp", "Measure").say(language) + suffix
        titles = {code: table.measure[code].full_title for code in selection.measures}
        for number, code, shown in _places(titles, False, language):
            yield Control(
                _field(side, None), label + number, table.info.id, None, code, shown, False, _measure_options(table)
            )
        for name, codes in selection.members.items():
            dimension = table.dimension[name]
            titles = {code: member_text(dimension, dimension.by_code[code], language) for code in codes}
            places = _places(titles, dimension.kind == "time", language)
            if name in selection.latest:
                places = [("", None, Bilingual("Laatste periode", "Latest period").say(language))]
            field, options, assumed = (
                _field(side, name),
                _member_options(dimension, language),
                name in selection.assumed,
            )
            for number, code, shown in places:
                yield Control(
                    field, dimension.title + suffix + number, table.info.id, name, code, shown, assumed, options
                )


def with_assumptions(selection: Selection, assumptions: Sequence[Assumption]) -> Selection:
    """A resolved expression names every dimension; the answer knows which of them nobody asked for."""
    assumed = [
        own.dimension
        for own in assumptions
        if own.table == selection.table.info.id and selection.members.get(own.dimension) == (own.member,)
    ]
    return replace(selection, assumed=tuple(dict.fromkeys((*selection.assumed, *assumed))))


def without_defaults(expression: Expression, selections: Sequence[Selection]) -> Expression:
    def is_default(name: str, selection: Selection) -> bool:
        if name not in selection.assumed or (isinstance(expression, Operation) and name == expression.axis):
            return False
        total = default_member(dimension := selection.table.dimension[name])
        return selection.members[name] == (total.code,) if total else dimension.kind == "time"

    values = (
        replace(value, dims=tuple(dim for dim in value.dims if not is_default(dim.name, selection)))
        for value, selection in zip(values_of(expression), selections, strict=True)
    )
    return with_values(expression, tuple(values))


def _with_value(expression: Expression, side: int, change: Callable[[Value], Value]) -> Expression:
    values = (change(value) if number == side else value for number, value in enumerate(values_of(expression)))
    return with_values(expression, tuple(values))


def _changed(codes: Sequence[str], position: int, code: str) -> tuple[str, ...]:
    if len(codes) > _SEPARATE_CONTROLS:
        return (code,)
    # Choosing what a neighbouring control holds swaps the two.
    swapped = [codes[position] if own == code and position < len(codes) else own for own in codes]
    return tuple(dict.fromkeys((*swapped[:position], code, *swapped[position + 1 :])))


def _with_measure(expression: Expression, side: int, position: int, code: str) -> Expression:
    measures = _changed(before := values_of(expression)[side].measures, position, code)
    if isinstance(expression, Operation) and expression.axis is None and len(measures) == 1 < len(before):
        expression = expression.operand
    # A threshold is in the unit of the measure that it was set for.
    return _with_value(expression, side, lambda value: replace(value, measures=measures, comparison=None))


def _with_member(expression: Expression, side: int, name: str, position: int, code: str) -> Expression:
    dims = {dim.name: dim for dim in values_of(expression)[side].dims}
    before = dims[name].codes if name in dims else ()
    dims[name] = Dim(name, codes := _changed(before, position, code))
    if isinstance(expression, Operation) and expression.axis == name:
        renamed = dict(zip(before, codes, strict=False))
        part = tuple(renamed.get(own, own) for own in expression.part)
        expression = expression.operand if len(codes) == 1 else replace(expression, part=part)
    return _with_value(expression, side, lambda value: replace(value, dims=tuple(dims.values())))


def amended(expression: Expression, table_of: Callable[[str], Table], sent: Callable[[str], list[str]]) -> Expression:
    """The expression after the changes in a submitted form. `sent` gives a field's values."""

    def changes(field: str) -> list[tuple[int, str]]:
        return [(position, text) for position, text in enumerate(sent(field)[:_SEPARATE_CONTROLS]) if text.strip()]

    unclear = []
    for side, value in enumerate(values_of(expression)):
        for position, code in changes(_field(side, None)):
            expression = _with_measure(expression, side, position, code)
        for dimension in table_of(value.table).dimensions:
            for position, text in changes(_field(side, dimension.code)):
                members = named_members(dimension, text) or matching_members(dimension, text)
                if len(members) == 1:
                    expression = _with_member(expression, side, dimension.code, position, members[0].code)
                else:
                    unclear.append((text, dimension, side, position, members))
    for text, dimension, side, position, members in unclear:
        readings = [
            (own, _with_member(expression, side, dimension.code, position, own.code))
            for own in members[:_MOST_CANDIDATES]
        ]
        raise UnclearMemberError(text, dimension, len(members), readings)
    return expression
