"""Figures over many results."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple, get_args

import numpy as np

from cbsqa.eval.judging import CUTOFFS
from cbsqa.eval.results import Miss, QuestionResult, Result
from cbsqa.eval.text_overlap import corpus_bleu

_COVERAGES = {f"precision@{share:.0%}": share for share in (0.5, 0.8)}
LATENCIES = {"latency_p50_ms": 50, "latency_p95_ms": 95}
METRICS = (
    *"n failed table measure dim_f1 obs_f1 exact strict value precision coverage refused".split(),
    *_COVERAGES,
    *(f"accuracy@{k}" for k in CUTOFFS),
    *"mrr rouge2 bleu rouge2_masked bleu_masked dim_f1_masked exact_masked".split(),
    *LATENCIES,
)


class CurvePoint(NamedTuple):
    confidence: float
    coverage: float
    precision: float


def precision_coverage_curve(results: Sequence[QuestionResult]) -> list[CurvePoint]:
    """What stating every best reading from each confidence up would give, over the answerable questions."""
    ranked = sorted((result for result in results if result.gold), key=lambda result: -result.confidence)
    points, stated, right = [], 0, 0
    for confidence, tied in groupby(ranked, key=lambda result: result.confidence):
        verdicts = [result.right for result in tied]
        stated, right = stated + len(verdicts), right + sum(verdicts)
        points.append(CurvePoint(confidence, stated / len(ranked), right / stated))
    return points


def precision_at(results: Sequence[QuestionResult], coverage: float) -> float:
    """Among that share of the answerable questions, surest first. A tie counts in proportion, not in file order."""
    curve = precision_coverage_curve(results)
    if not curve or not 0 < coverage <= 1:
        raise ValueError("This needs answerable questions, and a coverage above 0 and at most 1")
    shares, right = [0, *(p.coverage for p in curve)], [0, *(p.coverage * p.precision for p in curve)]
    return float(np.interp(coverage, shares, right)) / coverage


def common_figures(results: Sequence[Result], metrics: Sequence[str], **others: float) -> dict[str, float]:
    """Each metric over the questions that it applies to; one that applies to none is left out."""
    figures = {"n": len(results), "failed": sum(result.status == "failed" for result in results), **others}
    for name in metrics:
        if marks := [result.marks[name] for result in results if name in result.marks]:
            figures[name] = fmean(marks)
        elif pairs := [result.compared[name] for result in results if name in result.compared]:
            figures[name] = corpus_bleu(pairs)
    if seconds := [result.seconds for result in results]:
        figures |= {name: round(1000 * float(np.percentile(seconds, rank))) for name, rank in LATENCIES.items()}
    return {name: round(figures[name], 3) for name in metrics if name in figures}


def summarise(results: Sequence[QuestionResult]) -> dict[str, float]:
    coverages = _COVERAGES if any(result.gold for result in results) else {}
    return common_figures(results, METRICS, **{name: precision_at(results, share) for name, share in coverages.items()})


def report(results: Sequence[QuestionResult], unseen: Collection[str] | None = None) -> dict[str, Any]:
    """The overall figures, and under `by_kind` those of each kind. `unseen` lists tables, and adds `by_tables`."""

    def figures(part: Sequence[QuestionResult]) -> dict[str, Any]:
        misses = Counter(result.miss for result in part)
        return {**summarise(part), "misses": {stage: misses[stage] for stage in get_args(Miss) if misses[stage]}}

    found, kinds = figures(results), sorted({result.kind for result in results})
    found["by_kind"] = {kind: figures([result for result in results if result.kind == kind]) for kind in kinds}
    if unseen is not None:
        listed = {table.lower() for table in unseen}
        parts: dict[str, list[QuestionResult]] = {"listed": [], "unlisted": []}
        for result in filter(lambda result: result.gold, results):
            parts["listed" if listed.intersection(map(str.lower, result.gold_tables)) else "unlisted"].append(result)
        found["by_tables"] = {name: figures(part) for name, part in parts.items()}
    return found
