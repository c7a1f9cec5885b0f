"""What a reading adds to a result's justification: the words behind each label, and the choices it made."""

from collections.abc import Iterator

from cbsqa.answers.answer import Assumption, Match
from cbsqa.answers.compose import assumption
from cbsqa.answers.wording import member_text
from cbsqa.execution.result import Result
from cbsqa.models.reading import Reading
from cbsqa.sexpr.tree import Expression
from cbsqa.text import Bilingual, Language


def matches(reading: Reading, result: Result) -> Iterator[Match]:
    for words, pick in reading.matched_words():
        selection = result.selections[pick.side]
        table = selection.table
        if pick.choice.kind == "table":
            yield Match(words, "table", table.info.id, table.info.title)
        elif pick.choice.kind == "measure":
            yield Match(words, "measure", pick.choice.value, table.measure[pick.choice.value].full_title)
        elif (dimension := table.dimensions[pick.dimension]).code not in selection.assumed:
            codes = selection.members[dimension.code]
            codes = (pick.choice.value,) if pick.choice.value in codes else codes
            ends = dict.fromkeys((codes[0], codes[-1]))
            yield Match(words, "member", " … ".join(ends), " … ".join(dimension.by_code[code].title for code in ends))


def guesses(reading: Reading, result: Result, language: Language) -> Iterator[Assumption]:
    why = Bilingual("afgeleid uit de vraag", "inferred from the question")
    for pick, dimension in reading.guesses:
        yield assumption(result.selections[pick.side], dimension.code, language, why)


def namesake_choices(reading: Reading, result: Result, language: Language) -> Iterator[tuple[Assumption, Expression]]:
    """Each place that was preferred to a namesake, with the expression for that namesake."""
    for pick, dimension, members in reading.namesakes:
        selection = result.selections[pick.side]
        chosen = selection.members[dimension.code]
        rivals = [member for member in (dimension.by_code[pick.choice.value], *members) if member.code not in chosen]
        if rivals and len(chosen) == 1:
            rival = member_text(dimension, rivals[0], language)
            why = Bilingual(f"niet {rival}", f"not {rival}")
            yield assumption(selection, dimension.code, language, why), reading.with_member(pick, rivals[0].code)
