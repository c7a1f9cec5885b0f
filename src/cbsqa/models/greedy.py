"""The greedy baseline: the retriever's best tables, then for each slot the choice with the best word overlap."""

from collections.abc import Sequence

import numpy as np

from cbsqa.models.draft import IN_CHOICES, IN_TITLE, Step
from cbsqa.models.grammar import Grammar
from cbsqa.models.menu import SLOT_CHANNEL
from cbsqa.models.search import log_softmax
from cbsqa.retrieval.encoder import Floats

_LISTED_WITH = (" en ", " and ", " of ", " or ", ",", " vs", " versus ", " tegenover ", "vergel", "compar")
_LABEL_WEIGHTS = {
    "similarity": 0.25,
    "first": 0.12,
    "total": 0.05,
    "same_class": 0.8,
    "unasked_number": -0.4,
    "unasked_negation": -0.1,
    "negation": 0.2,
    "adjusted": -0.15,
    "twin": -0.05,
    "excluded": -5,
}
_PLACE_WEIGHTS = {
    "named_place": 3,
    "peer_level": 0.6,
    "municipality": 0.3,
    "province": 0.15,
    "local": -0.3,
    "excluded": -9,
}
_PERIOD_SCORES = {"periods": 3, "newest": 2.5, "some periods": 1.5, "latest": 1, "every period": 0}
_OPERATOR_SCORES = {
    "TOP": 2.2,
    "BOTTOM": 2.3,
    "COUNT": 3,
    "MAX": 2,
    "MIN": 2,
    "RATIO": 1.9,
    "CHANGE": 1.7,
    "DIFF": 1.6,
    "PROP": 1.5,
    "SUM": 1.4,
    "AVG": 1.3,
}


class GreedyPolicy:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar, self._question = grammar, grammar.question
        self._weights = grammar.matches.weights

    def __call__(self, steps: Sequence[Step]) -> list[Floats]:
        return [self._decide(step) for step in steps]

    def _decide(self, step: Step) -> Floats:
        if step.draft.slot == "table":
            return log_softmax(np.append(self._grammar.candidates.scores, -np.inf))
        rules = {"period": self._period, "threshold": self._threshold, "operator": self._operator}
        scores = rules.get(step.draft.slot, self._label)(step)[step.rows]
        return np.where(np.arange(len(scores)) == scores.argmax(), 0, -np.inf).astype(np.float32)

    def _kinds(self, step: Step, scores: dict[str, float]) -> Floats:
        return np.array([scores.get(choice.kind, 0) for choice in step.menu.choices], np.float32)

    def _open_words(self, step: Step) -> Floats:
        coverage = step.draft.coverage
        return (1 - 0.85 * coverage[:, IN_CHOICES]) * (1 - 0.6 * coverage[:, IN_TITLE])

    def _label(self, step: Step) -> Floats:
        menu, slot, cues = step.menu, step.draft.slot, self._question.cue_names
        rows = np.arange(len(menu.choices))
        gain = menu.explained(rows) @ (self._weights * self._open_words(step))
        precision = np.maximum(menu.feature("precision"), 0.9 * menu.feature("leaf_precision"))
        scores = gain * (0.3 + precision) + sum(weight * menu.feature(name) for name, weight in _LABEL_WEIGHTS.items())
        if "place" in slot:
            scores = sum(weight * menu.feature(name) for name, weight in _PLACE_WEIGHTS.items()) + gain * precision**2
            used = {span for pick in step.draft.picks for span in pick.choice.spans}
            scores -= 9 * np.array(
                [bool(used.intersection(choice.spans)) and choice.kind != "level" for choice in menu.choices]
            )
            scores += self._kinds(step, {"level": 1}) * np.where(menu.feature("cued"), 3.5, -9)
            return scores + self._kinds(step, {"default": 1.2 * (slot == "place"), "stop": 2.5, "all": -9})
        if slot.startswith("more"):
            listing = any(word in self._question.plain for word in _LISTED_WITH) or "PROP" in cues
            fresh = menu.explained(rows) @ (
                self._weights * (step.draft.coverage[:, : IN_CHOICES + 1].max(axis=1) < 0.5)
            )
            return np.where(listing & (precision > 0.7) & (fresh > 0.45), scores, -9) * (
                1 - self._kinds(step, {"stop": 1})
            )
        share = "PROP" in cues and not any(
            side.table.measure[code].unit == "%" for side in step.draft.sides for code in side.measures
        )
        everything = self._kinds(step, {"all": 1}) * np.where(menu.feature("cued") > 0.6, 2, -9)
        if slot == "measure":
            scores += 0.25 * menu.feature("relative") * (1 if "PROP" in cues or "CHANGE" in cues else -0.4)
            scores += (
                0.25 * np.array([menu.touched(row) for row in rows.tolist()]) @ (self._weights * self._open_words(step))
            )
        return scores + everything + self._kinds(step, {"default": 0.3 - 0.1 * share})

    def _period(self, step: Step) -> Floats:
        menu, cues = step.menu, self._question.cue_names
        scores = (
            self._kinds(step, _PERIOD_SCORES)
            - 0.1 * menu.feature("variant")
            - 2.2 * (menu.feature("lacking") > 0) * self._elsewhere(step)
        )
        ranks_time = (
            bool(cues & {"MAX", "MIN", "TOP"})
            and not any(dim and len(dim.codes) != 1 for dim in step.draft.sides[-1].dims)
            and not cues & {"province", "municipality"}
        )
        one_year = menu.feature("size")[scores.argmax()] <= np.log1p(1) / 3 + 1e-6
        finer = menu.feature("cued") + 0.6 * menu.feature("monthly") * (ranks_time and one_year)
        scores += menu.feature("other_grain") * (finer - 0.5)
        series = self._kinds(step, {"every period": 1}) * (0.1 * menu.feature("yearly") + 0.3 * menu.feature("cued"))
        return (
            scores
            + series
            + self._kinds(
                step,
                {
                    "every period": 1.1
                    * ("SERIES" in cues or (ranks_time and bool(cues & {"year", "month", "quarter"})))
                },
            )
        )

    def _elsewhere(self, step: Step) -> Floats:
        """Whether a label already has each choice's period, as with a year of construction."""
        periods = [word.role == "period" for word in self._question.words]
        spanned = step.menu.explained(np.arange(len(step.menu.choices))) * periods
        return (spanned @ (step.draft.coverage[:, IN_CHOICES] > 0.8) > 0).astype(np.float32)

    def _threshold(self, step: Step) -> Floats:
        numbers = [word.text[0].isdecimal() for word in self._question.words]
        spanned = step.menu.explained(np.arange(len(step.menu.choices))) * numbers
        in_label = spanned @ (step.draft.coverage[:, IN_CHOICES] > 0.8) > 0
        return self._kinds(step, {"threshold": 1}) * np.where(in_label, -1, 1)

    def _operator(self, step: Step) -> Floats:
        menu, cues = step.menu, self._question.cue_names
        # A cue that a label already explains, as in "gemiddelde verkoopprijs", asks for no operator.
        unexplained = step.draft.coverage[:, : IN_CHOICES + 1].max(axis=1) < 0.5
        cued = (menu.explained(np.arange(len(menu.choices))) @ unexplained > 0) & (menu.feature("cued") > 0)
        needs = {
            "CHANGE": {"DIFF", "CHANGE"} <= cues,
            "BOTTOM": "MIN" in cues,
            "SUM": "SUM" in cues or not menu.feature("open_axis").any(),
        }
        scores = self._kinds(step, {name: score * needs.get(name, True) for name, score in _OPERATOR_SCORES.items()})
        named_axis = menu.hits[:, :, SLOT_CHANNEL].max(axis=1)
        return (
            scores * cued
            + (0.05 * menu.feature("open_axis") + 0.02 * named_axis) * cued
            + self._kinds(step, {"end": 1})
        )
