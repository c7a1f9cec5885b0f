"""Decides from the readings of a question to a graph between an answer, a question back and no answer."""

from collections.abc import Iterator, Sequence

from cbsqa.answers.answer import Alternative, Answer, Match
from cbsqa.answers.graphs import phrases
from cbsqa.answers.graphs.compose import compose, sentence_start
from cbsqa.answers.graphs.describing import Description
from cbsqa.answers.graphs.names import Names
from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.models.graphs.reading import GraphReading
from cbsqa.sources.graphs.store import VIA
from cbsqa.text import GraphLanguage

ANSWER_FROM = 0.2
"""Lower than for tables: a reading that is not the gold often shares most of its rows, and the answer states it."""
CLARIFY_FROM = 0.03
_ALTERNATIVES = 4
_NAMED = 0.45


def _matches(reading: GraphReading) -> Iterator[Match]:
    matches, evidence = reading.grammar.matches, reading.grammar.evidence
    facts, free = matches.graph.facts, [n for n in range(len(matches.words)) if n not in reading.draft.used]

    def words_for(row: int) -> str:
        return " ".join(matches.quote((n,)) for n in free if evidence.strengths[row, n] * evidence.weights[n] >= _NAMED)

    for move in reading.draft.moves:
        if own := move.mention:
            label = facts.label_texts.text(facts.first_label(own.node) or 0)
            is_entity = facts.kinds[own.node] == NODE
            code = facts.texts.text(own.node) if is_entity and not facts.schema.property_graph else label
            yield Match(matches.quote(own.positions), "entity" if is_entity else "value", code, label)
        if move.kind in ("class", "type") and (words := words_for(row := evidence.relations + move.value)):
            yield Match(words, "type", facts.schema.types[move.value][0], facts.schema.labels[row][0])
        for row in (link // 2 for link in move.links):
            if words := words_for(row):
                yield Match(
                    words, "relation", facts.schema.relations[row].replace(VIA, "."), facts.schema.labels[row][0]
                )


def verdict(readings: Sequence[GraphReading], executor: GraphExecutor, names: Names, language: GraphLanguage) -> Answer:
    def alternatives(others: Sequence[GraphReading]) -> list[Alternative]:
        texts = (sentence_start(Description(own.expression, names, language).text) for own in others)
        return [
            Alternative(str(own.expression), text, round(own.confidence, 3))
            for own, text in zip(others, texts, strict=True)
        ]

    best = readings[0] if readings else None
    if best and best.confidence >= ANSWER_FROM and not best.dropped:
        answer = compose(best.expression, executor.run(best.expression), names, language)
        answer.confidence = round(best.confidence, 3)
        answer.justification.matches = list({(own.words, own.code): own for own in _matches(best)}.values())
        answer.alternatives = alternatives([own for own in readings[1:_ALTERNATIVES] if own.confidence >= 0.02])
        return answer
    is_close = best is not None and best.confidence >= CLARIFY_FROM
    reason = (phrases.SEVERAL_READINGS if is_close else phrases.NOTHING_FOUND).say(language)
    if best and best.dropped:
        reason = f"{phrases.DROPPED.say(language, ', '.join(f'‘{own}’' for own in best.dropped))} {reason}"
    return Answer(
        status="clarify" if is_close else "no_answer",
        language=language,
        text=reason,
        reason=reason,
        confidence=round(best.confidence, 3) if best else 0,
        alternatives=alternatives(readings[:_ALTERNATIVES]),
    )
