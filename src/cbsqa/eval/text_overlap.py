"""ROUGE and BLEU, and the printed forms that they compare."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU

from cbsqa.sexpr.tree import Dim, Expression, Value, values_of, with_values
from cbsqa.sources.tables import DimensionKind

KindOf = Callable[[str, str], DimensionKind]
"""From a table and a dimension's name."""

_MASKS = {"time": "TC", "region": "GC"}
_ROUGE_2, _ROUGE_L = RougeScorer(["rouge2"]), RougeScorer(["rougeL"])


def rouge2(gold: str, found: str) -> float:
    return _ROUGE_2.score(gold, found)["rouge2"].fmeasure


def rouge_l(gold: str, found: str) -> float:
    return _ROUGE_L.score(gold, found)["rougeL"].fmeasure


def corpus_bleu(pairs: Sequence[tuple[str, str]]) -> float:
    """From 0 to 100, over pairs of a gold and a found text."""
    return BLEU().corpus_score([found for _, found in pairs], [[gold for gold, _ in pairs]]).score


def plain_text(tree: Expression) -> str:
    """The LOCuST form with the dimensions by name, since their order means nothing."""
    values = (
        replace(value, table=value.table.upper(), dims=tuple(sorted(value.dims, key=lambda dim: dim.name)))
        for value in values_of(tree)
    )
    return str(with_values(tree, tuple(values)))


def is_one_cell(tree: Expression) -> bool:
    if not isinstance(tree, Value) or tree.comparison:
        return False
    return len(tree.measures) == 1 and all(len(dim.codes) == 1 for dim in tree.dims)


def _masked(value: Value, kind_of: KindOf) -> dict[str, Dim]:
    masks = {dim.name: _MASKS.get(kind_of(value.table, dim.name)) for dim in value.dims}
    return {dim.name: Dim(mask, (f"<{mask}>",)) if (mask := masks[dim.name]) else dim for dim in value.dims}


def masked_text(tree: Expression, kind_of: KindOf) -> str:
    """The GECKO form with placeholders for time and place. What that form cannot say stays in the LOCuST form."""
    if not isinstance(tree, Value) or not is_one_cell(tree):
        return plain_text(tree)
    dims = " ".join(sorted(f"(DIM {dim.name} {dim.codes[0]})" for dim in _masked(tree, kind_of).values()))
    return f"(VALUE ({tree.table.upper()} (MSR {tree.measures[0]}{f' (WHERE {dims})' if dims else ''})))"


def masked_dimension_nodes(tree: Expression, kind_of: KindOf) -> set[str]:
    """What GECKO's dimension F1 counts: the dimensions' names and their members, with time and place masked."""
    return {
        node
        for value in values_of(tree)
        for name, dim in _masked(value, kind_of).items()
        for node in (name, *dim.codes)
    }
