"""Marks one answer against its gold, and names the stage at which a miss arose."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from cbsqa.answers.answer import Answer
from cbsqa.engine import Engine
from cbsqa.errors import ExpressionError
from cbsqa.eval.comparison import Pairing, best_pairing, set_f1, tables_of
from cbsqa.eval.gold import Gold, has_rules, written_out
from cbsqa.eval.results import Miss, QuestionResult
from cbsqa.eval.text_overlap import is_one_cell, masked_dimension_nodes, masked_text, plain_text, rouge2
from cbsqa.sexpr.parser import parse
from cbsqa.sexpr.tree import Expression, values_of
from cbsqa.sources.tables import DimensionKind

CUTOFFS = (1, 2, 5, 10)
_STRUCTURE = ("table", "measure", "dim_f1", "obs_f1", "exact")


class Judge:
    """The engine serves only to look up tables and to write out a gold's rules."""

    def __init__(self, engine: Engine, today: date | None = None) -> None:
        self._graph, self._executor, self._today = engine.index.graph, engine.executor, today or date.today()
        self._indexed = {table.lower() for table in self._graph.table_ids}

    def result(self, gold: Gold, answer: Answer, retrieved: Sequence[str] = ()) -> QuestionResult:
        """`retrieved` holds the identifiers of the candidate tables, best first."""
        result = QuestionResult(
            question=gold.question,
            kind=gold.group,
            status="failed" if answer.failed else answer.status,
            confidence=answer.confidence,
            gold=gold.expression or None,
            reading=answer.expression or next((other.expression for other in answer.alternatives), None),
            gold_value=gold.value,
            value=answer.value,
            text=answer.text,
            retrieved=list(retrieved[: max(CUTOFFS)]),
        )
        answered = answer.status == "answer"
        if golds := [written_out(tree, self._executor, self._today) for tree in gold.trees]:
            result.gold_tables = list(dict.fromkeys(value.table for value in values_of(golds[0])))
            result.gold_ranks = _ranks(golds[0], retrieved)
            self._mark_reading(result, gold, golds, retrieved)
            result.marks |= _retrieval_marks(golds, retrieved) | {"coverage": answered}
        else:
            result.right = result.marks["refused"] = not answered and not answer.failed
            result.miss = "answered although unanswerable" if answered else None
        if answered:
            result.marks["precision"] = result.right
        if answer.failed:
            result.miss = "failed"
        result.marks = {name: float(mark) for name, mark in result.marks.items()}
        return result

    def _mark_reading(
        self, result: QuestionResult, gold: Gold, golds: list[Expression], retrieved: Sequence[str]
    ) -> None:
        found, pairing, literal = None, None, None
        with suppress(ExpressionError):
            found = parse(result.reading or "")
        if found:
            pairing = best_pairing(golds, found, gold.defaults or {}, gold.codes_from_titles)
            literal = best_pairing(golds, found, gold.defaults or {}, loose=False)
        # A reading must name its cells: what a rule selects depends on the day and the table's state.
        scored = found is not None and not has_rules(found)
        marks = result.marks = {name: getattr(pairing, name) if scored else 0 for name in _STRUCTURE}
        if gold.codes_from_titles:
            marks["strict"] = bool(scored and literal and literal.exact)
        answered = result.status == "answer"
        result.right = bool(marks["exact"])
        if gold.value is not None:
            marks["value"] = answered and gold.has_value(result.value)
            result.right = bool(marks["value"] and marks["table"]) if answered else result.right
            # Many expressions compute one figure.
            marks["exact"] = marks["exact"] or (result.right and marks["measure"] and gold.kind == "complex")
        self._mark_texts(result, literal.gold if literal else golds[0], literal.found if literal and scored else None)
        if result.right:
            result.miss = None if answered else "held back although right"
        else:
            result.miss = "doubtful gold" if gold.doubtful else self._stage(golds, pairing, scored, retrieved)

    def _mark_texts(self, result: QuestionResult, gold: Expression, found: Expression | None) -> None:
        texts = result.compared["bleu"] = plain_text(gold), plain_text(found) if found else ""
        result.marks["rouge2"] = rouge2(*texts)
        if is_one_cell(gold):
            texts = masked_text(gold, self._kind_of), masked_text(found, self._kind_of) if found else ""
            wanted = masked_dimension_nodes(gold, self._kind_of)
            given = masked_dimension_nodes(found, self._kind_of) if found else set()
            result.compared["bleu_masked"] = texts
            result.marks |= {
                "rouge2_masked": rouge2(*texts),
                "dim_f1_masked": set_f1(wanted, given) if wanted else 0,
                "exact_masked": texts[0] == texts[1],
            }

    def _stage(self, golds: list[Expression], pairing: Pairing | None, scored: bool, retrieved: Sequence[str]) -> Miss:
        if pairing is None or not any(tables_of(gold) == tables_of(pairing.found) for gold in golds):
            if not any(tables_of(gold) <= self._indexed for gold in golds):
                return "table not indexed"
            return "wrong table" if any(all(_ranks(gold, retrieved)) for gold in golds) else "table not retrieved"
        if not pairing.measure:
            return "measure"
        if not scored:
            return "rules not written out"
        if kinds := {self._kind_of(table, name) for table, name in pairing.differing_dimensions}:
            return "period" if kinds == {"time"} else "member"
        return "value" if pairing.exact else "operator"

    def _kind_of(self, table: str, name: str) -> DimensionKind:
        dimension = self._graph.table(table).dimension.get(name) if table.lower() in self._indexed else None
        return dimension.kind if dimension else "other"


def _ranks(gold: Expression, retrieved: Sequence[str]) -> list[int | None]:
    places = {table.lower(): rank for rank, table in enumerate(retrieved, 1)}
    return [places.get(table) for table in dict.fromkeys(value.table.lower() for value in values_of(gold))]


def _retrieval_marks(golds: Sequence[Expression], retrieved: Sequence[str]) -> dict[str, float]:
    ranked = [_ranks(gold, retrieved) for gold in golds]
    accuracies = {
        f"accuracy@{k}": max(sum(rank <= k for rank in ranks if rank) / len(ranks) for ranks in ranked) for k in CUTOFFS
    }
    return accuracies | {"mrr": max((1 / rank for ranks in ranked for rank in ranks if rank), default=0)}
