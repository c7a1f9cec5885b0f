"""Puts questions to an engine and judges its answers."""

import time
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial
from typing import Any

from cbsqa.answers.answer import Answer
from cbsqa.engine import Engine
from cbsqa.errors import CbsqaError, IndexUnusableError
from cbsqa.eval.gold import read_golds
from cbsqa.eval.judging import Judge
from cbsqa.eval.results import QuestionResult
from cbsqa.progress import Progress, silent
from cbsqa.retrieval.retriever import CANDIDATES


def evaluate(
    engine: Engine, records: Iterable[Mapping[str, Any]], *, today: date | None = None, progress: Progress = silent
) -> list[QuestionResult]:
    """One result per record, in order. `summary.report` turns them into figures."""
    golds, judge, results = read_golds(records), Judge(engine, today), []
    engine.load()
    for gold in progress(golds, len(golds), "Answering"):
        answer, seconds = timed(partial(engine.ask, gold.question, context=gold.context, today=today))
        retrieved = []
        # After the answer, so that the search warms no cache for the timed call.
        try:
            retrieved = [table.id for table in engine.search_tables(gold.question, CANDIDATES)]
        except Exception as error:
            answer = answer if answer.failed else _failure(error)
        results.append(judge.result(gold, answer, retrieved))
        results[-1].seconds = seconds
    return results


def timed(answering: Callable[[], Answer]) -> tuple[Answer, float]:
    """The answer and its seconds. Whatever stops one question is a wrong answer, not the end of the run."""
    started = time.perf_counter()
    try:
        answer = answering()
    except IndexUnusableError:
        raise
    except Exception as error:
        answer = _failure(error)
    return answer, round(time.perf_counter() - started, 6)


def _failure(error: Exception) -> Answer:
    text = str(error) if isinstance(error, CbsqaError) else repr(error)
    return Answer(status="no_answer", language="en", text=text, failed=True)
