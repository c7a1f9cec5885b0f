"""Everything that the page shows of one answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from cbsqa.answers.answer import Alternative, Answer, TableReference
from cbsqa.answers.compose import interface_language, is_from_files
from cbsqa.answers.wording import describe, figure_text, member_text
from cbsqa.execution.refusals import ChoiceNeededError
from cbsqa.execution.selection import Selection
from cbsqa.models.follow_up import continues
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Expression, Operation, Value
from cbsqa.text import Bilingual, Language, listing
from cbsqa.web.chart import Bar, LineChart, bar_chart, line_chart
from cbsqa.web.controls import Control, UnclearMemberError, controls_of, with_assumptions, without_defaults
from cbsqa.web.figures import Point, points_of
from cbsqa.web.members import member_hint
from cbsqa.web.records import Shown, records_of
from cbsqa.web.service import Service

SERIES_SECONDS = 2.0
"""How long an answer waits for the figures around it."""


@dataclass
class Card:
    answer: Answer
    figure: str = ""
    winners: str = ""
    subject: str = ""
    points: list[Point] = field(default_factory=list)
    lines: LineChart | None = None
    bars: list[Bar] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)
    editable: str = ""
    """The expression that the controls change."""
    context: str = ""
    """The expression that a follow-up question amends."""
    nearest: list[tuple[TableReference, str]] = field(default_factory=list)
    """Tables, each with an expression that opens it."""
    records: list[list[Shown]] = field(default_factory=list)

    @property
    def language(self) -> Language:
        return interface_language(self.answer.language)

    @property
    def is_from_files(self) -> bool:
        return is_from_files(self.answer)


def _figure(answer: Answer, expression: Expression) -> str:
    if answer.value is None:
        return ""
    text = figure_text(answer.value, answer.unit or "", interface_language(answer.language), answer.computed)
    is_change = isinstance(expression, Operation) and expression.operator in ("DIFF", "CHANGE")
    return f"+{text}" if is_change and float(answer.value) > 0 else text


def _winners(answer: Answer, selections: Sequence[Selection]) -> str:
    """Whose figure it is, where one was picked from several."""
    if answer.computed or answer.value is None or sum(selection.size for selection in selections) == 1:
        return ""
    names, language = [], interface_language(answer.language)
    for cell in answer.cells:
        selection = next(own for own in selections if own.table.info.id == cell.table)
        parts = [cell.measure_title] if len(selections) > 1 or len(selection.measures) > 1 else []
        for name, dimension in selection.table.dimension.items():
            if len({own.members.get(name) for own in selections}) > 1 or selection.count(name) > 1:
                parts.append(member_text(dimension, dimension.by_code[cell.members[name]], language))
        names.append(", ".join(parts))
    return listing(names, language)


def card_of(service: Service, answer: Answer, tried: Expression | None = None, context: str = "") -> Card:
    """`tried` is the expression that was run: if it gave no figure, the reader can still change it."""
    card, language, engine = Card(answer), interface_language(answer.language), service.engine
    if engine.is_graph:
        return Card(answer, editable=answer.expression or "", records=records_of(answer))
    card.context = answer.expression or next((own.expression for own in answer.alternatives if own.empty), "")
    if not card.context and continues(answer.question or ""):
        card.context = context  # A question on a new subject ends the old one, even if it gets no figure.
    tried = tried or next((parse(own.expression) for own in answer.alternatives if own.empty), None)
    if answer.status == "no_answer":
        for reference in answer.justification.tables:
            first = engine.index.graph.table(reference.id).measures[0]
            card.nearest.append((reference, str(Value(reference.id, (first.code,)))))
    if not (expression := parse(answer.expression) if answer.expression else tried):
        return card
    try:
        resolved = engine.executor.selections(expression, date.today())
    except ChoiceNeededError:
        return card
    selections = [with_assumptions(selection, answer.justification.assumptions) for selection in resolved]
    card.controls = list(controls_of(selections, language))
    card.editable = str(without_defaults(expression, selections))
    if answer.status != "answer":
        return card

    def try_running(series: Expression) -> Answer | None:
        with suppress(Exception):  # Context is a courtesy: whatever goes wrong with it, the answer stands.
            return service.in_time(lambda: engine.run(str(series), language=language), SERIES_SECONDS)
        return None

    card.figure, card.winners = _figure(answer, expression), _winners(answer, selections)
    card.subject = describe(expression, selections, language)
    card.points = points_of(answer, expression, selections, try_running)
    card.lines = line_chart(card.points, language)
    card.bars = [] if card.lines else bar_chart(card.points)
    return card


def question_back(error: UnclearMemberError, language: Language) -> Answer:
    """The reply to a control in which the reader typed something that is not exactly one member."""
    text, dimension = error.text[:80], error.dimension
    if error.count > len(error.readings):
        reason = Bilingual(
            f"‘{text}’ komt {error.count} keer voor. Kies hieronder, of typ er een woord of de gemeente bij.",
            f"‘{text}’ occurs {error.count} times. Choose below, or add a word or the municipality.",
        )
    elif error.readings:
        reason = Bilingual(f"Welke ‘{text}’ bedoel je?", f"Which ‘{text}’ do you mean?")
    else:
        reason = Bilingual(f"‘{dimension.title}’ bevat geen ‘{text}’.", f"‘{dimension.title}’ has no ‘{text}’.")
    share = 1 / max(1, len(error.readings))
    readings = [
        Alternative(str(expression), f"{member.title} [{member_hint(dimension, member, language)}]", share)
        for member, expression in error.readings
    ]
    said = reason.say(language)
    return Answer(
        status="clarify" if readings else "no_answer", language=language, text=said, reason=said, alternatives=readings
    )
