"""Puts questions to the engine of a graph, and judges both its answer and its best reading."""

from collections.abc import Collection, Sequence
from functools import partial

from cbsqa.answers.answer import Answer
from cbsqa.engine import Engine
from cbsqa.errors import InputError
from cbsqa.eval.comparison import set_f1
from cbsqa.eval.evaluation import timed
from cbsqa.eval.graphs.gold import GoldFinder, GraphGold, OfficialSets, entities_of
from cbsqa.eval.graphs.outcome import Outcome, challenge_mark, outcome_marks
from cbsqa.eval.results import Result
from cbsqa.eval.text_overlap import rouge_l
from cbsqa.graph_questions import GraphQuestion
from cbsqa.progress import Progress, silent
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.text import GRAPH_LANGUAGES, listing, tidy

BEST = "best_"
"""Marks the scores of the best reading, stated or not."""
_KEPT_VALUES = 10


class GraphQuestionResult(Result, kw_only=True):
    set: str
    id: str
    language: str
    form: str
    gold_expression: str | None
    gold_problem: str | None
    gold_values: list[str]
    values: list[str]
    """The first few, of the best reading."""


def selected(
    questions: Sequence[GraphQuestion], sets: Collection[str] = (), languages: Collection[str] = ()
) -> list[GraphQuestion]:
    """By default every set, in the languages that cbsqa reads."""
    present = sorted({own.set for own in questions})
    if unknown := [name for name in sets if name not in present]:
        raise InputError(f"There is no set {unknown[0]!r}; the files have {listing(present, 'en', 20) or 'none'}")
    wanted = [*(languages or GRAPH_LANGUAGES)]
    found = [own for own in questions if own.set in (sets or present) and (own.language or "en") in wanted]
    if not found:
        raise InputError(f"There are no questions in {', '.join(wanted)}")
    return found


def evaluate(
    engine: Engine,
    questions: Sequence[GraphQuestion],
    official: OfficialSets | None = None,
    progress: Progress = silent,
) -> list[GraphQuestionResult]:
    """One result per question, in order. `summary.report` turns them into figures."""
    finder = GoldFinder(engine, official)
    for question in questions:
        finder.check(question)
    engine.load()
    return [_result(engine, finder, own) for own in progress(questions, len(questions), "Answering")]


def _result(engine: Engine, finder: GoldFinder, question: GraphQuestion) -> GraphQuestionResult:
    answer, seconds = timed(partial(engine.ask, question.question))
    reading = answer.expression or next((own.expression for own in answer.alternatives), None)
    best = timed(partial(engine.run, reading))[0] if reading and not answer.expression else answer
    gold = finder.gold(question)  # After the answer, so that it warms no cache for the timed call.
    result = GraphQuestionResult(
        question=question.question,
        status="failed" if answer.failed else answer.status,
        confidence=answer.confidence,
        gold=gold.query,
        reading=reading,
        text=best.text if best.failed else answer.text,
        seconds=seconds,
        set=question.set,
        id=question.id,
        language=question.language or "en",
        form=gold.form,
        gold_expression=str(gold.expression) if gold.expression else None,
        gold_problem=gold.problem,
        gold_values=[str(value) for value in gold.outcome.values[:_KEPT_VALUES]] if gold.outcome else [],
        values=[str(value) for value in best.values[:_KEPT_VALUES]],
    )
    if question.unanswerable:
        result.marks["refused"] = float(result.status in ("clarify", "no_answer"))
        return result
    result.marks["coverage"] = float(answer.status == "answer")
    if question.sparql or question.cypher:
        result.marks["gold_converts"] = float(gold.expression is not None)
    for prefix, own in (("", answer), (BEST, best)):
        found = Outcome.of(own.values, own.records) if own.status == "answer" else None
        marks = _marks(gold, own, found, finder.language)
        if gold.outcome and finder.official is not None:
            mark = challenge_mark(gold.outcome, found, question.order_matters)
            marks |= {} if mark is None else {"text2sparql": mark}
        result.marks |= {prefix + name: mark for name, mark in marks.items()}
        if gold.query:
            result.compared[f"{prefix}bleu"] = tidy(gold.query), _query_text(own)
    return result


def _query_text(answer: Answer) -> str:
    return tidy(" ".join(answer.justification.requests))


def _marks(gold: GraphGold, answer: Answer, found: Outcome | None, language: str) -> dict[str, float]:
    """Only those that this gold allows. All are 0 where nothing was found, even against an empty gold."""
    marks = {"success": 1.0} | (outcome_marks(gold.outcome, found or Outcome([])) if gold.outcome else {})
    if gold.query:
        marks["rouge_l"] = rouge_l(gold.query, _query_text(answer))
    if gold.expression and (entities := entities_of(gold.expression, language)):
        named = entities_of(parse(answer.expression), language) if answer.expression else set()
        marks["linking_f1"] = set_f1(entities, named)
    return marks if found else dict.fromkeys(marks, 0.0)
