"""Voting over sampled expressions, weighted by the decoder's confidence (after "Deep Think with Confidence")."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from cbsqa.models.protocols import DraftT, Policy, StepT, Stepwise
from cbsqa.models.search import BEAM_WIDTH, beam_search, log_softmax
from cbsqa.retrieval.encoder import Floats
from cbsqa.settings import Diversity, Settings

OFFLINE_TRACES = 30
ONLINE_TRACES = 45
WARM_UP_TRACES = 15
WINDOW = 4
"""Steps per window: an expression takes about ten."""
TOP_CHOICES = 20
CONSENSUS = 0.95


class Sampling(NamedTuple):
    temperature: float
    top_p: float
    top_k: int


SAMPLING: dict[Diversity, Sampling] = {
    "light": Sampling(0.2, 0.95, 20),
    "moderate": Sampling(0.9, 0.99, 60),
    "high": Sampling(1.2, 0.999, 80),
}


@dataclass
class Trace(Generic[DraftT]):
    draft: DraftT
    confidences: list[float] = field(default_factory=list)

    @property
    def lowest(self) -> float:
        """The mean step confidence of the least confident window."""
        width = min(WINDOW, len(self.confidences))
        return float(np.convolve(self.confidences, np.ones(width) / width, "valid").min())


class _Sampler(Generic[DraftT, StepT]):
    def __init__(self, grammar: Stepwise[DraftT, StepT], policy: Policy[StepT], sampling: Sampling) -> None:
        self._grammar, self._policy, self._sampling = grammar, policy, sampling
        self._start = grammar.start()
        # Seeded by the question, so that asking again gives the same answer.
        self._random = np.random.default_rng(zlib.crc32(grammar.text.encode()))
        self._scored: dict[DraftT, tuple[StepT, Floats]] = {}
        self._advanced: dict[tuple[DraftT, int], DraftT] = {}

    def traces(self, count: int, threshold: float = -np.inf) -> list[Trace[DraftT]]:
        """Complete traces; one is dropped as soon as a full window falls below `threshold`."""
        running, finished = [Trace(self._start) for _ in range(count)], list[Trace[DraftT]]()
        while running:
            new = [draft for draft in dict.fromkeys(trace.draft for trace in running) if draft not in self._scored]
            steps = list(map(self._grammar.step, new))
            self._scored |= zip(new, zip(steps, self._policy(steps), strict=True), strict=True)
            for trace in running:
                self._extend(trace)
            running = [trace for trace in running if len(trace.confidences) < WINDOW or trace.lowest >= threshold]
            finished += [trace for trace in running if trace.draft.slot == "verdict"]
            running = [trace for trace in running if trace.draft.slot != "verdict"]
        return finished

    def _extend(self, trace: Trace[DraftT]) -> None:
        step, scores = self._scored[trace.draft]
        order = [at for at in np.argsort(-scores).tolist() if not step.gives_up(step.rows[at])]
        order = order[: self._sampling.top_k]
        chances = np.exp(log_softmax(scores[order] / self._sampling.temperature)).astype(np.float64)
        chances = chances[: int(np.searchsorted(chances.cumsum(), self._sampling.top_p)) + 1]
        chosen = order[self._random.choice(len(chances), p=chances / chances.sum())]
        if len(scores) > 1:
            trace.confidences.append(float(-np.sort(scores)[-TOP_CHOICES:].mean()))
        if (key := (trace.draft, chosen)) not in self._advanced:
            self._advanced[key] = self._grammar.advance(step, int(step.rows[chosen]), float(scores[chosen]))
        trace.draft = self._advanced[key]


def _tally(traces: list[Trace[DraftT]]) -> list[tuple[DraftT, float]]:
    """Each distinct expression with its share of the vote, largest first."""
    groups: dict[object, list[Trace[DraftT]]] = defaultdict(list)
    for trace in traces:
        groups[trace.draft.key].append(trace)
    total = sum(trace.lowest for trace in traces)
    shares = [(group[0].draft, sum(trace.lowest for trace in group) / total) for group in groups.values()]
    return sorted(shares, key=lambda pair: -pair[1])


def vote(grammar: Stepwise[DraftT, StepT], policy: Policy[StepT], online: bool, diversity: Diversity) -> list[DraftT]:
    """Drafts whose probability is their share of the vote, times the chance that the index has an answer."""
    sampler = _Sampler(grammar, policy, SAMPLING[diversity])
    traces = sampler.traces(WARM_UP_TRACES if online else OFFLINE_TRACES)
    if online:
        threshold = float(np.percentile([trace.lowest for trace in traces], 10, method="lower"))
        traces = [trace for trace in traces if trace.lowest >= threshold]
        for _ in range(WARM_UP_TRACES, ONLINE_TRACES, WARM_UP_TRACES):
            if _tally(traces)[0][1] >= CONSENSUS:
                break
            traces += sampler.traces(WARM_UP_TRACES, threshold)
    first = grammar.step(grammar.start())
    anything = np.logaddexp.reduce(policy([first])[0][[not first.gives_up(row) for row in first.rows]])
    # A unanimous sample is no certainty: it counts as if one more trace had disagreed.
    unseen = len(traces) / (len(traces) + 1)
    return [draft.with_log_probability(float(np.log(share * unseen) + anything)) for draft, share in _tally(traces)]


def decode(
    grammar: Stepwise[DraftT, StepT], policy: Policy[StepT], settings: Settings, width: int = BEAM_WIDTH
) -> list[DraftT]:
    """Complete drafts, most likely first, by the voting mode of the settings."""
    if settings.voting == "beam":
        return beam_search(grammar, policy, width)
    return vote(grammar, policy, settings.voting == "online", settings.diversity)[:width]
