"""Figures and expressions in Dutch and English words."""

import math
import re
from collections.abc import Iterator, Sequence

from babel.numbers import format_decimal

from cbsqa.execution.operators import INDEX_POINTS, PERCENTAGE_POINTS, number_of, part_of
from cbsqa.execution.result import Cell, Figure, Result
from cbsqa.execution.selection import Selection
from cbsqa.sexpr.tree import PAIRWISE, RANKINGS, Expression, Operation, Operator
from cbsqa.sources.regions import LEVEL_NAMES
from cbsqa.sources.tables import Dimension, Member
from cbsqa.sources.units import Unit, read_unit
from cbsqa.text import Bilingual, Language, listing

_OPERATORS: dict[Operator, Bilingual] = {
    "SUM": Bilingual("de som", "the sum"),
    "AVG": Bilingual("het gemiddelde", "the average"),
    "MIN": Bilingual("de laagste", "the lowest"),
    "MAX": Bilingual("de hoogste", "the highest"),
    "COUNT": Bilingual("het aantal dat voldoet", "the number that qualify"),
    "TOP": Bilingual("de hoogste {count}", "the highest {count}"),
    "BOTTOM": Bilingual("de laagste {count}", "the lowest {count}"),
    "DIFF": Bilingual("het verschil", "the difference"),
    "RATIO": Bilingual("de verhouding", "the ratio"),
    "CHANGE": Bilingual("de procentuele verandering", "the percentage change"),
    "SHARE": Bilingual("het aandeel", "the share"),
    "PROP": Bilingual("het aandeel van {part}", "the share of {part}"),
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
    "town": Bilingual("woonplaatsen", "towns"),
    "district": Bilingual("wijken", "districts"),
    "neighbourhood": Bilingual("buurten", "neighbourhoods"),
}
_UNIT_WORDS = (
    Bilingual("jaar", "years"),
    Bilingual("inwoners", "inhabitants"),
    Bilingual("personen", "persons"),
    Bilingual("huishouden", "household"),
    Bilingual("uur", "hours"),
)
_POINTS = {
    PERCENTAGE_POINTS: Bilingual("procentpunt", "percentage points"),
    INDEX_POINTS: Bilingual("indexpunten", "index points"),
}
_DESCRIPTIVE_UNIT = re.compile(r"=|^(zie|see|kans|probability|coefficient|index|score|ratio)\b|saldo|balance")
_LARGE = ((1e9, Bilingual("miljard", "billion")), (1e6, Bilingual("miljoen", "million")))
_FIGURES_IN_SENTENCE = 5


def number_text(number: float, language: Language, decimals: int = 6) -> str:
    """Rounded to `decimals`, but never down to a zero that it is not."""
    if 0 < abs(number) < 1:
        decimals = max(decimals, 1 - math.floor(math.log10(abs(number))))
    return format_decimal(number + 0.0, "#,##0." + "#" * decimals, locale=language)


def unit_text(unit: str, language: Language) -> str:
    """For a column of figures: CBS's unit as it is, and ours in words."""
    return _POINTS[unit].say(language) if unit in _POINTS else unit


def _after_number(unit: Unit, language: Language) -> str:
    if unit.name in _POINTS:
        return f" {_POINTS[unit.name].say(language)}"
    if unit.is_percentage and (rest := re.search(r"%(.*)", unit.name)):
        return rest[0] if re.match(r"$| (van|of|t\.o\.v)\b", rest[1]) else f"% ({unit.name})"
    if _DESCRIPTIVE_UNIT.search(unit.base):
        return f" ({unit.name})"
    name = unit.name
    # Half a translation reads worse than none.
    for words in _UNIT_WORDS:
        if match := re.fullmatch(rf"(per [0-9 ]*)?(?:{words.nl}|{words.en})( per km[2²])?", name):
            name = f"{match[1] or ''}{words.say(language)}{match[2] or ''}"
    return f" {name}".rstrip()


def figure_text(value: float | str | None, unit: str, language: Language, computed: bool = False) -> str:
    """11144 in 'x 1 000' is '11.144 million'. Published digits are all kept; computed ones are rounded."""
    if not isinstance(value, int | float):
        return value or "–"
    kind = read_unit(unit)
    if kind.is_label:
        return f"{value:.15g}"
    amount = value * kind.multiplier
    for size, word in _LARGE if kind.multiplier > 1 else ():
        if abs(amount) >= size and (computed or math.isclose(amount / size, round(amount / size, 3), rel_tol=1e-12)):
            return f"{number_text(amount / size, language, 3)} {word.say(language)}{_after_number(kind, language)}"
    return number_text(amount, language, 2 if computed else 6) + _after_number(kind, language)


def member_text(dimension: Dimension, member: Member, language: Language) -> str:
    # A gap in a join has a member of the other table.
    level = LEVEL_NAMES.get(dimension.levels.get(member.code) or "")
    if dimension.kind == "region" and level:
        return re.sub(r"\((PV|LD|CR|gemeente|municipality)\)$", f"({level.say(language)})", member.title)
    return member.title


def _pair_text(operator: Operator, first: str, second: str, in_time: bool, language: Language) -> str:
    if operator == "SHARE":
        return Bilingual(f"{first} als deel van {second}", f"{first} as a share of {second}").say(language)
    if operator != "RATIO":
        if in_time:
            return Bilingual(f"van {first} tot {second}", f"from {first} to {second}").say(language)
        first, second = second, first
    return Bilingual(f"{first} vergeleken met {second}", f"{first} compared with {second}").say(language)


def _is_unbroken(dimension: Dimension, codes: Sequence[str]) -> bool:
    listed = dimension.by_level[dimension.levels[codes[0]]]
    start = listed.index(codes[0])
    return list(codes) == listed[start : start + len(codes)]


def _members_text(selection: Selection, dimension: Dimension, language: Language, operation: Operation | None) -> str:
    codes = selection.members[dimension.code]
    if dimension.code in selection.latest:
        return Bilingual("laatste periode", "latest period").say(language)
    titles = [member_text(dimension, dimension.by_code[code], language) for code in codes]
    compared = operation and (operation.axis == dimension.code or (not operation.axis and selection.size == 2))
    if operation and operation.operator in PAIRWISE and compared and len(titles) == 2:
        return _pair_text(operation.operator, titles[0], titles[1], dimension.kind == "time", language)
    if dimension.kind == "time" and len(codes) > 3 and _is_unbroken(dimension, codes):
        return Bilingual(f"{titles[0]} t/m {titles[-1]}", f"{titles[0]} to {titles[-1]}").say(language)
    levels = {dimension.levels[code] for code in codes}
    if len(codes) > 4 and len(levels) == 1 and (plural := _LEVEL_PLURALS.get(levels.pop() or "")):
        return f"{number_text(len(codes), language)} {plural.say(language)}"
    return listing(titles, language)


def _measures_text(titles: Sequence[str], language: Language) -> str:
    """Names a shared group once."""
    groups = {title.rpartition(": ")[0] for title in titles}
    if len(groups) == 1 and (group := groups.pop()):
        return f"{group}: {listing([title.rpartition(': ')[2] for title in titles], language)}"
    return listing(titles, language)


def _subject(selection: Selection, language: Language, operation: Operation | None) -> str:
    table = selection.table
    measures = [table.measure[code] for code in selection.measures]
    titles = [measure.full_title for measure in measures]
    parts = [_measures_text(titles, language)]
    if operation and operation.operator in PAIRWISE and not operation.axis and len(titles) == 2:
        parts = [_pair_text(operation.operator, titles[0], titles[1], False, language)]
    for dimension in sorted(table.dimensions, key=lambda found: found.kind == "time"):
        if not selection.is_plain_total(dimension.code):
            parts.append(_members_text(selection, dimension, language, operation))
    if comparison := selection.comparison:
        limit = figure_text(comparison.number, measures[0].unit, language)
        parts.append(f"{_COMPARATORS[comparison.comparator].say(language)} {limit}")
    topic, text = table.info.title.partition(";")[0].strip(), ", ".join(filter(None, parts))
    named = topic.lower() in parts[0].lower() or parts[0].lower() in topic.lower()
    return text if named else f"{topic} – {text}"


def _subjects(expression: Expression, selections: Sequence[Selection], language: Language) -> str:
    operation = expression if isinstance(expression, Operation) else None
    subjects = [_subject(selection, language, operation) for selection in selections]
    if operation and operation.operator in PAIRWISE and not operation.axis and len(subjects) == 2:
        return _pair_text(operation.operator, subjects[0], subjects[1], False, language)
    return "; ".join(subjects)


def _operator_text(operation: Operation, selection: Selection, language: Language) -> str:
    part = []
    if dimension := selection.table.dimension.get(operation.axis or ""):
        part = [member_text(dimension, m, language) for m in map(dimension.by_code.get, operation.part) if m]
    return _OPERATORS[operation.operator].say(language).format(count=operation.count, part=listing(part, language))


def describe(expression: Expression, selections: Sequence[Selection], language: Language) -> str:
    """What an expression asks for, without its figures."""
    subject = _subjects(expression, selections, language)
    if isinstance(expression, Operation):
        return f"{subject}: {_operator_text(expression, selections[0], language)}"
    return subject


def _distinctions(cells: Sequence[Cell], result: Result, language: Language) -> Iterator[tuple[str, bool]]:
    """The titles that the cells share and others in the result do not, each with whether it is a time or place."""
    first, joined = cells[0], len(result.selections) > 1
    if any(cell.table is not first.table for cell in cells):
        return
    own = [selection for selection in result.selections if selection.table is first.table]
    measures = {code for selection in own for code in selection.measures}
    across_tables = joined and len(own) == 1
    if (across_tables or len(measures) > 1) and all(cell.measure is first.measure for cell in cells):
        title = first.measure.full_title
        if any(code != first.measure.code and first.table.measure[code].full_title == title for code in measures):
            title += f" ({first.measure.unit or first.measure.code})"
        yield title + (f" ({first.table.info.id})" if across_tables else ""), False
    for axis, dimension in enumerate(first.table.dimensions):
        member = first.members[axis]
        varies = any(selection.members[dimension.code] != (member.code,) for selection in own)
        if varies and all(cell.members[axis] is member for cell in cells):
            yield member_text(dimension, member, language), dimension.kind != "other"


def figure_label(figure: Figure, result: Result, language: Language) -> str:
    """What sets a figure apart from the others of its result."""
    return ", ".join(title for title, _ in _distinctions(figure.about, result, language))


def _where(figure: Figure, result: Result, language: Language) -> str:
    """' in Breda', ' for Women', or nothing. An extreme names everyone who shares it."""
    groups = [figure.among] if figure.formula else [(cell,) for cell in figure.cells]
    found = [list(_distinctions(cells, result, language)) for cells in groups]
    if not found[0]:
        return ""
    link = "in" if found[0][0][1] else Bilingual("voor", "for").say(language)
    return f" {link} {listing([', '.join(title for title, _ in own) for own in found], language)}"


def _in_list(figure: Figure, result: Result, language: Language) -> str:
    text = figure_text(figure.value, figure.unit, language, computed=bool(figure.formula))
    signed = isinstance(result.expression, Operation) and result.expression.operator in ("DIFF", "CHANGE")
    sign = "+" if signed and isinstance(figure.value, float) and figure.value > 0 else ""
    return sign + text + _where(figure, result, language)


def _ends(figures: Sequence[Figure], result: Result) -> tuple[Figure, Figure] | None:
    """The first and last of a series or ranking, or the lowest and highest of one figure in several regions."""
    selection, expression = result.selections[0], result.expression
    if len(result.selections) > 1 or len(selection.measures) > 1:
        return None
    operation = expression if isinstance(expression, Operation) else None
    ranked = operation and operation.operator in RANKINGS
    collapsed = operation.axis if operation and not ranked else None
    kinds = [
        own.kind for name, own in selection.table.dimension.items() if name != collapsed and selection.count(name) > 1
    ]
    if kinds == ["time"] or (ranked and len(kinds) == 1):
        return figures[0], figures[-1]
    if kinds == ["region"] and all(isinstance(figure.value, int | float) for figure in figures):
        ordered = sorted(figures, key=lambda figure: float(figure.value or 0))
        return ordered[0], ordered[-1]
    return None


def _several(result: Result, language: Language) -> str:
    figures = [figure for figure in result.figures if figure.value is not None]
    if not figures:
        return Bilingual("geen enkel cijfer voldoet", "no figure qualifies").say(language)
    if len(figures) <= _FIGURES_IN_SENTENCE:
        return listing([_in_list(figure, result, language) for figure in figures], language)
    count, first = number_text(len(figures), language), _in_list(figures[0], result, language)
    if ends := _ends(figures, result):
        first, last = (_in_list(figure, result, language) for figure in ends)
        return Bilingual(f"{count} cijfers, van {first} tot {last}", f"{count} figures, from {first} to {last}").say(
            language
        )
    return Bilingual(f"{count} cijfers, te beginnen met {first}", f"{count} figures, starting with {first}").say(
        language
    )


def _change(figure: Figure, in_time: bool, language: Language) -> Bilingual:
    change = figure.value if isinstance(figure.value, float) else 0
    size = figure_text(abs(change), figure.unit, language, computed=True)
    first, second = (figure_text(cell.value, cell.measure.unit, language) for cell in figure.cells)
    if not change:
        return Bilingual(f"geen verschil, beide {first}", f"no difference, both {first}")
    if in_time:
        nl, en = ("stijging", "rise") if change > 0 else ("daling", "fall")
        return Bilingual(
            f"een {nl} van {size}, van {first} naar {second}", f"a {en} of {size}, from {first} to {second}"
        )
    nl, en = ("hoger", "higher") if change > 0 else ("lager", "lower")
    return Bilingual(f"{size} {nl}, {second} tegen {first}", f"{size} {en}, {second} against {first}")


def _outcome(operation: Operation, figure: Figure, result: Result, language: Language) -> Bilingual:
    """The one figure that an operator gave."""
    name, cells = operation.operator, figure.cells
    text = figure_text(figure.value, figure.unit, language, computed=bool(figure.formula))
    if name in ("MIN", "MAX", *RANKINGS):
        nl, en = ("hoogst", "highest") if name in ("MAX", "TOP") else ("laagst", "lowest")
        where = _where(figure, result, language)
        return Bilingual(f"het {nl}{where}, met {text}", f"{en}{where}, at {text}")
    # Other regions or periods may have been asked for, and have no result.
    where = _where(figure, result, language) if len(figure.among) > 1 else ""
    if name == "SUM":
        return Bilingual(f"samen {text}{where}", f"{text} in total{where}")
    if name == "AVG":
        return Bilingual(f"gemiddeld {text}{where}", f"{text} on average{where}")
    if name == "COUNT":
        total = number_text(len(figure.among), language)
        return Bilingual(f"{text} van de {total}{where}", f"{text} of the {total}{where}")
    if name in ("DIFF", "CHANGE"):
        axis = result.selections[0].table.dimension.get(operation.axis or "")
        nl, en = _change(figure, bool(axis and axis.kind == "time"), language)
        return Bilingual(nl + where, en + where)
    if name == "PROP":
        sums = (math.fsum(map(number_of, own)) for own in (part_of(operation, cells), cells))
        first, second = (figure_text(own, cells[0].measure.unit, language) for own in sums)
        share = _operator_text(operation, result.selections[0], language)
        return Bilingual(
            f"{share} is {text}{where}, {first} van {second}", f"{share} is {text}{where}, {first} of {second}"
        )
    first, second = (figure_text(cell.value, cell.measure.unit, language) for cell in cells)
    if name == "SHARE":
        return Bilingual(f"{text}{where}, {first} van {second}", f"{text}{where}, {first} of {second}")
    return Bilingual(
        f"{text} keer zo hoog{where}, {first} tegen {second}", f"{text} times as high{where}, {first} against {second}"
    )


def _marks(result: Result) -> Iterator[Bilingual]:
    computed = any(figure.formula for figure in result.figures)
    if any(cell.provisional for figure in result.figures if figure.value is not None for cell in figure.cells):
        yield Bilingual("voorlopig", "provisional")
    if computed:
        yield Bilingual("eigen berekening", "our calculation")
    if (count := result.missing) == 1:
        yield Bilingual("1 cijfer ontbreekt", "1 figure is missing")
    elif count:
        yield Bilingual(f"{count} cijfers ontbreken", f"{count} figures are missing")
    if computed and (count := result.absent):
        yield Bilingual(f"{count} zonder cijfer niet meegeteld", f"{count} without a figure left out")
    if result.unindexed:
        yield Bilingual("het CBS heeft nieuwere gegevens dan deze index", "CBS has newer data than this index")
    if result.unconfirmed:
        day = min(result.modified[table][:10] for table in result.unconfirmed)
        yield Bilingual(f"CBS onbereikbaar, bewaarde cijfers van {day}", f"CBS unreachable, saved figures of {day}")


def sentence(result: Result, language: Language) -> str:
    expression = result.expression
    if not isinstance(expression, Operation):
        outcome = _several(result, language)
    elif len(result.figures) == 1:
        outcome = _outcome(expression, result.figures[0], result, language).say(language)
    else:
        outcome = f"{_operator_text(expression, result.selections[0], language)}: {_several(result, language)}"
    marks = "; ".join(mark.say(language) for mark in _marks(result))
    link = ", " if isinstance(expression, Operation) and len(result.figures) > 1 else ": "
    return _subjects(expression, result.selections, language) + link + outcome + (f" [{marks}]." if marks else ".")
