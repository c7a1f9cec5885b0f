"""The greedy baseline: the retriever's best tables, then for each slot the choice with the best word overlap."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cbsqa.models.draft import IN_CHOICES, IN_TITLE, Draft, Step
from cbsqa.models.grammar import Grammar
from cbsqa.models.menu import SLOT_CHANNEL, Menu, Slot
from cbsqa.models.search import log_softmax
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.search_index import Array
from cbsqa.sources.periods import GRAINS
from cbsqa.sources.regions import LEVELS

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
    "SHARE": 1.45,
    "SUM": 1.4,
    "AVG": 1.3,
}
_NEVER = -9


def _by_kind(menu: Menu, scores: Mapping[str, float]) -> Floats:
    return np.array([scores.get(choice.kind, 0) for choice in menu.choices], np.float32)


def _weighted(menu: Menu, weights: Mapping[str, float]) -> Floats:
    return np.sum([weight * menu.feature(name) for name, weight in weights.items()], axis=0)


def _explained(menu: Menu) -> Floats:
    return menu.explained(np.arange(len(menu.choices)))


def _precision(menu: Menu) -> Floats:
    return np.maximum(menu.feature("precision"), 0.9 * menu.feature("leaf_precision"))


def _unexplained(draft: Draft) -> Array:
    return draft.explained < 0.5


def _in_a_label(step: Step, words: Sequence[bool]) -> Array:
    """Whether an earlier label has one of each choice's `words`, as with an age or a year of construction."""
    return (_explained(step.menu) * words) @ (step.draft.coverage[:, IN_CHOICES] > 0.8) > 0


class GreedyPolicy:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar, self._question = grammar, grammar.question
        self._weights, self._cues = grammar.matches.weights, grammar.question.cue_names
        self._rules: dict[Slot, Callable[[Step], Array]] = {
            "measure": self._measure,
            "member": self._member,
            "part": self._overlap,
            "more measures": self._further,
            "more members": self._further,
            "place": self._place,
            "more places": self._place,
            "period": self._period,
            "threshold": self._threshold,
            "operator": self._operator,
        }

    def __call__(self, steps: Sequence[Step]) -> list[Floats]:
        """Tables get a probability; within a table, the best choice gets all of it."""
        tables = log_softmax(np.append(self._grammar.candidates.scores, -np.inf))
        return [
            tables if step.draft.slot == "table" else np.where(step.rows == self._best(step), 0, -np.inf)
            for step in steps
        ]

    def advance(self, draft: Draft) -> Draft:
        """Takes the best choice within the draft's table."""
        step = self._grammar.step(draft)
        return self._grammar.advance(step, self._best(step))

    def _best(self, step: Step) -> int:
        return int(step.rows[self._rules[step.draft.slot](step)[step.rows].argmax()])

    def _open_weights(self, draft: Draft) -> Floats:
        return self._weights * (1 - 0.85 * draft.coverage[:, IN_CHOICES]) * (1 - 0.6 * draft.coverage[:, IN_TITLE])

    def _overlap(self, step: Step) -> Floats:
        gain = _explained(step.menu) @ self._open_weights(step.draft)
        return gain * (0.3 + _precision(step.menu)) + _weighted(step.menu, _LABEL_WEIGHTS)

    def _measure(self, step: Step) -> Floats:
        menu = step.menu
        in_notes = np.array([menu.touched(row) for row in range(len(menu.choices))]) @ self._open_weights(step.draft)
        wants_rate = 1 if self._cues & {"PROP", "CHANGE"} else -0.4
        return self._overlap(step) + 0.25 * (in_notes + wants_rate * menu.feature("relative"))

    def _member(self, step: Step) -> Array:
        everything = _by_kind(step.menu, {"all": 1}) * np.where(step.menu.feature("cued") > 0.6, 2, _NEVER)
        return self._overlap(step) + everything + _by_kind(step.menu, {"default": 0.3})

    def _further(self, step: Step) -> Array:
        """Another label joins the list only if the question lists things and names it nearly whole."""
        lists = "PROP" in self._cues or any(word in self._question.plain for word in _LISTED_WITH)
        fresh = _explained(step.menu) @ (self._weights * _unexplained(step.draft))
        scores = np.where(lists & (_precision(step.menu) > 0.7) & (fresh > 0.45), self._overlap(step), _NEVER)
        return np.where(_by_kind(step.menu, {"stop": 1}), 0, scores)

    def _place(self, step: Step) -> Array:
        menu, used = step.menu, {span for pick in step.draft.picks for span in pick.choice.spans}
        taken = [choice.kind != "level" and not used.isdisjoint(choice.spans) for choice in menu.choices]
        return (
            _weighted(menu, _PLACE_WEIGHTS)
            + _explained(menu) @ self._open_weights(step.draft) * _precision(menu) ** 2
            + _by_kind(menu, {"level": 1}) * np.where(menu.feature("cued"), 3.5, _NEVER)
            + _by_kind(menu, {"default": 1.2 * (step.draft.slot == "place"), "stop": 2.5, "all": _NEVER})
            + _NEVER * np.array(taken)
        )

    def _period(self, step: Step) -> Array:
        menu, cues = step.menu, self._cues
        elsewhere = _in_a_label(step, [word.role == "period" for word in self._question.words])
        scores = _by_kind(menu, _PERIOD_SCORES) - 0.1 * menu.feature("variant")
        scores -= 2.2 * (menu.feature("lacking") > 0) * elsewhere
        # With nothing else to rank, "the peak in 2013" ranks the months of that year.
        other_axis = any(dim and len(dim.codes) != 1 for dim in step.draft.sides[-1].dims) or cues & set(LEVELS)
        ranks_time = bool(cues & {"MAX", "MIN", "TOP"}) and not other_axis
        one_period = len(menu.choices[int(scores.argmax())].value.codes) == 1
        finer = menu.feature("cued") + 0.6 * menu.feature("monthly") * (ranks_time and one_period) - 0.5
        series = "SERIES" in cues or (ranks_time and bool(cues & set(GRAINS)))
        every = 1.1 * series + 0.1 * menu.feature("yearly") + 0.3 * menu.feature("cued")
        return scores + menu.feature("other_grain") * finer + _by_kind(menu, {"every period": 1}) * every

    def _threshold(self, step: Step) -> Array:
        elsewhere = _in_a_label(step, [word.text[0].isdecimal() for word in self._question.words])
        return _by_kind(step.menu, {"threshold": 1}) * np.where(elsewhere, -1, 1)

    def _operator(self, step: Step) -> Array:
        menu, cues = step.menu, self._cues
        # A cue that a label already explains, as in "gemiddelde verkoopprijs", asks for no operator.
        cued = (_explained(menu) @ _unexplained(step.draft) > 0) & (menu.feature("cued") > 0)
        cued |= _by_kind(menu, {"COUNT": "COUNT" in cues}) > 0
        needs = {
            "CHANGE": {"DIFF", "CHANGE"} <= cues,
            "BOTTOM": "MIN" in cues,
            "SHARE": "PROP" in cues,
            "SUM": "SUM" in cues or not menu.feature("open_axis").any(),
        }
        scores = _by_kind(menu, {name: score * needs.get(name, True) for name, score in _OPERATOR_SCORES.items()})
        likely_axis = 0.05 * menu.feature("open_axis") + 0.02 * menu.hits[:, :, SLOT_CHANNEL].max(axis=1)
        return (scores + likely_axis) * cued + _by_kind(menu, {"end": 1})
