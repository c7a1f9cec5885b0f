"""Figures and expressions in Dutch and English words."""

import re
from collections.abc import Sequence

from babel.numbers import format_decimal

from cbsqa.execution.operators import PERCENTAGE_POINTS
from cbsqa.execution.result import Figure, Result
from cbsqa.execution.selection import Selection
from cbsqa.sexpr.tree import PAIRWISE, Expression, Operation, Operator
from cbsqa.sources.regions import LEVEL_NAMES
from cbsqa.sources.tables import Dimension, Member
from cbsqa.sources.units import read_unit
from cbsqa.text import Bilingual, Language, listing

_OPERATORS: dict[Operator, Bilingual] = {
    "SUM": Bilingual("Som van {}", "Sum of {}"),
    "AVG": Bilingual("Gemiddelde van {}", "Average of {}"),
    "MIN": Bilingual("Laagste van {}", "Lowest of {}"),
    "MAX": Bilingual("Hoogste van {}", "Highest of {}"),
    "COUNT": Bilingual("Aantal met {}", "Number with {}"),
    "TOP": Bilingual("Hoogste {count} van {}", "Highest {count} of {}"),
    "BOTTOM": Bilingual("Laagste {count} van {}", "Lowest {count} of {}"),
    "DIFF": Bilingual("Verschil in {}", "Difference in {}"),
    "RATIO": Bilingual("Verhouding van {}", "Ratio of {}"),
    "CHANGE": Bilingual("Verandering van {}", "Change in {}"),
    "SHARE": Bilingual("Aandeel in {}", "Share of {}"),
    "PROP": Bilingual("Aandeel van {part} in {}", "Share of {part} in {}"),
}
_COMPARATORS = {
    "<": Bilingual("onder", "below"),
    ">": Bilingual("boven", "above"),
    "<=": Bilingual("hoogstens", "at most"),
    ">=": Bilingual("minstens", "at least"),
    "=": Bilingual("gelijk aan", "equal to"),
    "!=": Bilingual("ongelijk aan", "other than"),
}
_LEVEL_PLURALS = {
    "part": Bilingual("landsdelen", "parts of the country"),
    "province": Bilingual("provincies", "provinces"),
    "corop": Bilingual("COROP-gebieden", "COROP areas"),
    "municipality": Bilingual("gemeenten", "municipalities"),
    "district": Bilingual("wijken", "districts"),
    "neighbourhood": Bilingual("buurten", "neighbourhoods"),
}
_LARGE = ((1e9, Bilingual("miljard", "billion")), (1e6, Bilingual("miljoen", "million")))
_FIGURES_IN_SENTENCE = 4


def number_text(number: float, language: Language, decimals: int = 6) -> str:
    return format_decimal(number, "#,##0." + "#" * decimals, locale=language)


def figure_text(value: float | str | None, unit: str, language: Language, computed: bool = False) -> str:
    """11144 in 'x 1 000' is '11.144 million'. Published digits are all kept; computed ones are rounded."""
    if not isinstance(value, int | float):
        return value or "–"
    multiplier, base = read_unit(unit)
    name = (
        unit[len(unit) - len(base) :]
        if multiplier != 1 and base != "euro"
        else base and (unit if multiplier == 1 else base)
    )
    name = Bilingual("procentpunt", "percentage points").say(language) if unit == PERCENTAGE_POINTS else name
    name = f"({name})" if "=" in name or len(name) > 22 else name
    amount, decimals = value * multiplier, (2 if abs(value) >= 0.1 else 4) if computed else 6
    size, word = next(((s, w.say(language)) for s, w in _LARGE if abs(amount) >= s and multiplier > 1), (1, ""))
    text = " ".join(filter(None, (number_text(amount / size, language, decimals), word, name)))
    return text.replace(" %", "%")


def member_text(dimension: Dimension, member: Member, language: Language) -> str:
    level = LEVEL_NAMES.get(dimension.levels[member.code] or "")
    if dimension.kind == "region" and level:
        return re.sub(r"\((PV|LD|CR|gemeente|municipality)\)$", f"({level.say(language)})", member.title)
    return member.title


def _members_text(selection: Selection, dimension: Dimension, language: Language, paired: bool) -> str:
    codes = selection.members[dimension.code]
    if dimension.code in selection.latest:
        return Bilingual("laatste periode", "latest period").say(language)
    titles = [member_text(dimension, dimension.by_code[code], language) for code in codes[:7]]
    if paired:
        return (" → " if dimension.kind == "time" else " / ").join(titles)
    levels = {dimension.levels[code] for code in codes}
    if len(codes) > 4 and len(levels) == 1:
        if dimension.kind == "time":
            return f"{titles[0]} – {dimension.by_code[codes[-1]].title}"
        if plural := _LEVEL_PLURALS.get(levels.pop() or ""):
            return f"{len(codes)} {plural.say(language)}"
    return listing([*titles, *codes[7:]], language)


def _subject(selection: Selection, language: Language, operation: Operation | None) -> str:
    table = selection.table
    measures = [table.measure[code] for code in selection.measures]
    parts = [listing([measure.full_title for measure in measures], language)]
    for dimension in sorted(table.dimensions, key=lambda found: found.kind == "time"):
        # A total that nobody asked about adds nothing to the sentence; the assumptions list it.
        if dimension.code not in selection.assumed or dimension.kind != "other" or len(dimension.members) == 1:
            paired = bool(operation and operation.operator in PAIRWISE and operation.axis == dimension.code)
            parts.append(_members_text(selection, dimension, language, paired))
    if comparison := selection.comparison:
        limit = figure_text(comparison.number, measures[0].unit, language)
        parts.append(f"{_COMPARATORS[comparison.comparator].say(language)} {limit}")
    topic = table.info.title.partition(";")[0].strip()
    named = topic.lower() in parts[0].lower() or parts[0].lower() in topic.lower()
    return ", ".join(parts) if named else f"{topic} – {', '.join(parts)}"


def describe(expression: Expression, selections: Sequence[Selection], language: Language) -> str:
    """What an expression asks for, without its figures."""
    operation = expression if isinstance(expression, Operation) else None
    subject = "; ".join(_subject(selection, language, operation) for selection in selections)
    if not operation:
        return subject
    members = selections[0].table.dimension.get(operation.axis or "")
    part = (
        listing([members.by_code[code].title for code in operation.part if code in members.by_code], language)
        if members
        else ""
    )
    return _OPERATORS[operation.operator].say(language).format(subject, count=operation.count, part=part)


def figure_label(figure: Figure, result: Result, language: Language) -> str:
    """What sets a figure apart from the others of its result."""
    cells = figure.cells if figure.formula else figure.cells[:1]
    if not cells:
        return ""
    selections = [selection for selection in result.selections if selection.table is cells[0].table]
    labels = []
    if (len(result.selections) > 1 or len(selections[0].measures) > 1) and len({c.measure for c in cells}) == 1:
        labels.append(
            cells[0].measure.full_title + (f" ({cells[0].table.info.id})" if len(result.selections) > 1 else "")
        )
    for axis, dimension in enumerate(cells[0].table.dimensions):
        varies = len(selections) > 1 or selections[0].count(dimension.code) > 1
        if varies and all(
            cell.table is cells[0].table and cell.members[axis] == cells[0].members[axis] for cell in cells
        ):
            labels.append(member_text(dimension, cells[0].members[axis], language))
    return ", ".join(labels)


def sentence(result: Result, language: Language) -> str:
    subject, figures = describe(result.expression, result.selections, language), result.figures

    def said(figure: Figure) -> str:
        text = figure_text(figure.value, figure.unit, language, computed=bool(figure.formula))
        rises = isinstance(result.expression, Operation) and result.expression.operator in ("DIFF", "CHANGE")
        text = f"+{text}" if rises and isinstance(figure.value, float) and figure.value > 0 else text
        winners = [figure] if figure.formula else [figure._replace(cells=(cell,)) for cell in figure.cells]
        label = listing([figure_label(winner, result, language) for winner in winners], language)
        return f"{text} ({label})" if label and (len(figures) > 1 or not figure.formula) else text

    if not figures:
        outcome = Bilingual("geen enkel cijfer voldoet", "no figure qualifies").say(language)
    elif len(figures) <= _FIGURES_IN_SENTENCE:
        outcome = listing([said(figure) for figure in figures], language)
    else:
        first = said(figures[0])
        outcome = Bilingual(
            f"{len(figures)} cijfers, te beginnen met {first}", f"{len(figures)} figures, starting with {first}"
        ).say(language)
    marks = []
    if any(cell.provisional for figure in figures for cell in figure.cells):
        marks.append(Bilingual("voorlopig", "provisional"))
    if any(figure.formula for figure in figures):
        marks.append(Bilingual("eigen berekening", "our calculation"))
    if result.missing:
        marks.append(Bilingual(f"ontbrekende cijfers: {result.missing}", f"missing figures: {result.missing}"))
    return f"{subject}: {outcome}" + (f" [{'; '.join(mark.say(language) for mark in marks)}]." if marks else ".")
