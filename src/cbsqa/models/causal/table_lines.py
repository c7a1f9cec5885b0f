"""A table's choices as lines, such as `Regions: Utrecht`. Labels stand for codes, which mean nothing to a model."""

from cbsqa.models.draft import Step
from cbsqa.models.grammar import Grammar
from cbsqa.models.menu import Choice
from cbsqa.sexpr.tree import RANKINGS, Dim
from cbsqa.sources.tables import Dimension, Table
from cbsqa.text import tidy

_LISTED = 3


def _selection(dimension: Dimension, dim: Dim | None) -> list[str]:
    if dim is None:
        return []
    titles = [dimension.by_code[code].title for code in dim.codes]
    listed = titles if len(titles) <= _LISTED else [titles[0], f"{len(titles) - 2} more", titles[-1]]
    return [", ".join(listed), *map(str, dim.rules)]


def _member(dimension: Dimension, choice: Choice) -> list[str]:
    if isinstance(choice.value, str):
        member = dimension.by_code[choice.value]
        namesakes = sum(own.title == member.title for own in dimension.members) > 1
        return [member.title, *(f"({group})" for group in member.path[-1:] if namesakes)]
    return [choice.kind, *_selection(dimension, choice.value if isinstance(choice.value, Dim) else choice.value.dim)]


def _operation(table: Table, choice: Choice) -> list[str]:
    operate = choice.value
    count = [str(operate.how_many)] if operate.operator in RANKINGS else []
    return [choice.kind.lower(), *count, table.dimension[operate.axis].title if operate.axis else ""]


def _words(grammar: Grammar, step: Step, choice: Choice) -> list[str]:
    draft = step.draft
    if choice.value is None:
        return [choice.kind]
    if choice.kind == "table":
        return ["table", next(info.title for info in grammar.candidates.tables if info.id == choice.value)]
    side = draft.sides[-1]
    if choice.kind == "measure":
        measure = side.table.measure[choice.value]
        return ["measure", measure.full_title, f"({measure.unit})" if measure.unit else ""]
    if choice.kind == "threshold":
        return ["threshold", str(choice.value)]
    if draft.slot == "operator":
        return _operation(side.table, choice)
    if draft.slot == "part":
        assert draft.operate and draft.operate.axis
        return ["part", *_member(side.table.dimension[draft.operate.axis], choice)]
    further = draft.slot.startswith("more")
    dimension = side.table.dimensions[len(side.dims) - further]
    return ["and" if further else f"{dimension.title}:", *_member(dimension, choice)]


def table_line(grammar: Grammar, step: Step, row: int) -> str:
    return tidy(" ".join(_words(grammar, step, step.menu.choices[row])))
