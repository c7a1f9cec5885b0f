"""A finished draft as an expression, with what it assumes and what it leaves out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from cbsqa.execution.refusals import ChoiceNeededError
from cbsqa.execution.repair import repaired
from cbsqa.execution.selection import select
from cbsqa.models.draft import IN_TITLE, Draft, Pick
from cbsqa.models.gaps import Gap, find_gaps
from cbsqa.models.grammar import NAMED, Grammar
from cbsqa.models.menu import LABEL_KINDS
from cbsqa.retrieval.place_spans import PlaceSpan
from cbsqa.sexpr.tree import Dim, Expression, Operation, values_of, with_values
from cbsqa.sources.tables import Dimension, Member


@dataclass(eq=False)
class Reading:
    grammar: Grammar
    draft: Draft
    confidence: float = 0
    """The chance that this is what was asked."""
    fit: float = 0
    """The chance that it covers the question, whatever other readings there are."""

    @property
    def gaps(self) -> list[Gap]:
        return find_gaps(self.grammar, self.draft)

    @property
    def topical(self) -> float:
        """How far its labels have any one word of the question that is not a period or place."""
        content = [word.role == "content" for word in self.grammar.question.words]
        return float((self.draft.coverage.max(axis=1) * content).max())

    def _sole_members(self) -> Iterator[tuple[Pick, Dimension]]:
        for pick in self.draft.picks:
            if pick.slot in ("member", "place") and pick.choice.kind in ("member", "default"):
                side = self.draft.sides[pick.side]
                if len((side.dims[pick.dimension] or Dim("")).codes) == 1:
                    yield pick, side.table.dimensions[pick.dimension]

    @cached_property
    def unasked(self) -> list[tuple[Pick, Dimension]]:
        """Members that no word of the question names."""
        weights = self.grammar.matches.weights > 0
        return [
            (pick, dimension)
            for pick, dimension in self._sole_members()
            if not pick.choice.spans
            and not pick.menu.feature("same_class")[pick.row]
            and (
                (pick.menu.explained(pick.row) * weights).max() < NAMED
                or (pick.choice.kind == "default" and pick.menu.feature("precision")[pick.row] < 0.8)
            )
        ]

    @property
    def guesses(self) -> list[tuple[Pick, Dimension]]:
        return [(pick, dimension) for pick, dimension in self.unasked if pick.choice.kind == "member"]

    def differs_by_guess(self, other: "Reading") -> bool:
        def asked(reading: Reading) -> set[tuple[int, int]]:
            guessed = [pick for pick, _ in reading.guesses]
            picks = (
                pick
                for pick in reading.draft.picks
                if pick.slot != "operator" and not any(pick is own for own in guessed)
            )
            return {(id(pick.menu), pick.row) for pick in picks if pick.slot != "threshold"}

        same_end = [(own.draft.operate, [side.comparison for side in own.draft.sides]) for own in (self, other)]
        return self is not other and asked(self) == asked(other) and same_end[0] == same_end[1]

    @cached_property
    def namesakes(self) -> list[tuple[Pick, Dimension, list[Member]]]:
        """Each chosen place that shares its name, with the others of that name."""
        found = []
        for pick in (pick for pick in self.draft.picks if "place" in pick.slot and pick.choice.kind == "member"):
            dimension = self.draft.sides[pick.side].table.dimensions[pick.dimension]
            for span in pick.choice.spans:
                if isinstance(span, PlaceSpan) and len(members := span.members(dimension)) > 1:
                    found.append((pick, dimension, [member for member in members if member.code != pick.choice.value]))
        return found

    @cached_property
    def expression(self) -> Expression:
        """Without the defaults, so that they are reported as assumptions, and repaired where it would be unsound."""
        defaults = {(pick.side, dimension.code) for pick, dimension in self.unasked if pick.choice.kind == "default"}
        written = self.draft.expression
        values = tuple(
            replace(value, dims=tuple(dim for dim in value.dims if (number, dim.name) not in defaults))
            for number, value in enumerate(values_of(written))
        )
        expression = with_values(written, values)
        if not isinstance(expression, Operation):
            return expression
        if (rank := self.grammar.question.rank) and expression.operator in ("MAX", "MIN"):
            expression = replace(
                expression, operator="TOP" if expression.operator == "MAX" else "BOTTOM", count=rank.place
            )
        try:
            return repaired(expression, select(values[0], self.draft.sides[0].table, self.grammar.question.today))
        except ChoiceNeededError:
            return expression

    def with_member(self, pick: Pick, code: str) -> Expression:
        """The expression with another member in the place of the one that `pick` chose."""
        values = list(values_of(self.expression))
        name = self.draft.sides[pick.side].table.dimensions[pick.dimension].code

        def swapped(codes: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(code if own == pick.choice.value else own for own in codes))

        dims = tuple(
            replace(dim, codes=swapped(dim.codes)) if dim.name == name else dim for dim in values[pick.side].dims
        )
        values[pick.side] = replace(values[pick.side], dims=dims)
        expression = with_values(self.expression, tuple(values))
        return replace(expression, part=swapped(expression.part)) if isinstance(expression, Operation) else expression

    def matched_words(self) -> Iterator[tuple[str, Pick]]:
        """The words of the question behind each table, measure and member."""
        question = self.grammar.question
        for pick in self.draft.picks:
            if pick.choice.kind == "table":
                strengths = self.draft.coverage[:, IN_TITLE]
            elif pick.choice.kind in LABEL_KINDS or pick.slot in ("period", "place"):
                strengths = pick.menu.explained(pick.row)
            else:
                continue
            words = (word for word, strength in zip(question.words, strengths, strict=True) if strength >= NAMED)
            if quoted := " ".join(dict.fromkeys(map(question.quote, pick.choice.spans or words))):
                yield quoted, pick


def distinct(readings: Iterable[Reading]) -> list[Reading]:
    """Most confident first, each expression once."""
    found: dict[Expression, Reading] = {}
    for reading in sorted(readings, key=lambda own: -own.confidence):
        found.setdefault(reading.expression, reading)
    return list(found.values())
