"""Turns the decoder's scores into the chance that a reading is right."""

from collections.abc import Sequence

import msgspec
import numpy as np

from cbsqa.models.draft import IN_CHOICES
from cbsqa.models.gaps import unexplained_weights
from cbsqa.models.reading import Reading
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.search_index import Array


def logit(probability: float) -> float:
    clipped = min(max(probability, 1e-4), 1 - 1e-4)
    return float(np.log(clipped / (1 - clipped)))


def reading_features(reading: Reading) -> Floats:
    draft = reading.draft
    table, measure = draft.picks[0].log_probability, draft.picks[1]
    weights = reading.grammar.matches.weights / max(reading.grammar.matches.weights.sum(), 1e-6)
    left = unexplained_weights(reading.grammar, draft)
    return np.array(
        [
            logit(float(np.exp(draft.log_probability))),
            draft.log_probability,
            table,
            min(pick.log_probability for pick in draft.picks[1:]),
            logit(reading.fit),
            np.log(max(reading.fit, 1e-4)),
            left.max(),
            len(reading.guesses),
            any(gap.kind == "period" for gap in reading.gaps),
            any(gap.kind != "period" for gap in reading.gaps),
            len(draft.sides) - 1,
            draft.operate is not None,
            1,
            left.sum(),
            draft.coverage[:, IN_CHOICES] @ weights,
            draft.explained @ weights,
            measure.menu.feature("precision")[measure.row],
            measure.menu.feature("similarity")[measure.row],
            measure.log_probability,
            np.log(len(weights)),
            len(draft.picks) / 10,
        ],
        np.float32,
    )


class Calibration(msgspec.Struct, frozen=True):
    """A softmax over a question's readings and "none of these", so that their chances add up to at most one."""

    weights: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, *[0.0] * 15)
    """Unfitted, a reading's odds are the decoder's, times the chance that it fits."""

    def chances(self, features: Array) -> Array:
        scores = features @ np.array(self.weights)[: features.shape[1]]
        return np.exp(scores - np.logaddexp.reduce([0, *scores]))

    @classmethod
    def fit(cls, questions: Sequence[tuple[Array, Array]]) -> "Calibration":
        """Each question has its readings' features, and which readings are right."""
        from scipy.optimize import minimize

        start = np.array(cls().weights)[: questions[0][0].shape[1] if questions else None]

        def loss(weights: Array) -> tuple[float, Array]:
            total, gradient = float(((weights - start) ** 2).sum()), 2 * (weights - start)
            for features, right in questions:
                chances = cls(tuple(weights)).chances(features)
                chance = max(chances[right].sum() if right.any() else 1 - chances.sum(), 1e-12)
                total -= np.log(chance)
                gradient += (chances - chances * right / chance) @ features
            return total, gradient

        return cls(tuple(round(weight, 4) for weight in minimize(loss, start, jac=True, method="L-BFGS-B").x.tolist()))
