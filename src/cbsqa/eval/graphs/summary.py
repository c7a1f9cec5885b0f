"""Figures over many results on a graph."""

from collections.abc import Sequence
from typing import Any

from cbsqa.eval.graphs.evaluation import BEST, GraphQuestionResult
from cbsqa.eval.graphs.gold import FORMS
from cbsqa.eval.summary import LATENCIES, common_figures

_SCORES = "precision recall f1 ndcg text2sparql success match match_set linking_f1 rouge_l bleu".split()
METRICS = (
    *"n failed no_gold gold_converts coverage refused".split(),
    *_SCORES,
    *(BEST + name for name in _SCORES),
    *LATENCIES,
)


def summarise(results: Sequence[GraphQuestionResult]) -> dict[str, float]:
    return common_figures(results, METRICS, no_gold=sum(result.gold_problem is not None for result in results))


def report(results: Sequence[GraphQuestionResult]) -> dict[str, Any]:
    """The overall figures, and those of each set, language and form."""
    found: dict[str, Any] = summarise(results)
    for field, order in (("set", str), ("language", str), ("form", FORMS.index)):
        names = sorted({getattr(result, field) for result in results}, key=order)
        found[f"by_{field}"] = {
            name: summarise([result for result in results if getattr(result, field) == name]) for name in names
        }
    return found
