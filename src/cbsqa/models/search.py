"""Beam search over any grammar, with any policy."""

from collections.abc import Sequence

import numpy as np

from cbsqa.models.protocols import DraftT, Policy, StepT, Stepwise
from cbsqa.retrieval.encoder import Floats

BEAM_WIDTH = 6
MARGIN = 4.5
"""A draft this much less likely than the best, in log probability, is dropped."""


def log_softmax(scores: Floats) -> Floats:
    return scores - np.logaddexp.reduce(scores)


def merged(drafts: Sequence[DraftT]) -> list[DraftT]:
    """Best first; drafts that differ only in the order of a list share their probability."""
    found: dict[object, DraftT] = {}
    for draft in sorted(drafts, key=lambda own: -own.log_probability):
        if (first := found.setdefault(key := draft.key, draft)) is not draft:
            found[key] = first.with_log_probability(float(np.logaddexp(first.log_probability, draft.log_probability)))
    return sorted(found.values(), key=lambda own: -own.log_probability)


def beam_search(grammar: Stepwise[DraftT, StepT], policy: Policy[StepT], width: int = BEAM_WIDTH) -> list[DraftT]:
    """Complete drafts, most likely first."""
    beam, finished = [grammar.start()], list[DraftT]()
    while beam:
        steps = [grammar.step(draft) for draft in beam]
        options = [
            (draft.log_probability + score, score, step, row)
            for draft, step, scores in zip(beam, steps, policy(steps), strict=True)
            for row, score in zip(step.rows.tolist(), scores.tolist(), strict=True)
            if not step.gives_up(row)
        ]
        if not options:
            break
        options.sort(key=lambda option: -option[0])
        floor = max([options[0][0], *(draft.log_probability for draft in finished)]) - MARGIN
        kept = [option for option in options[:width] if option[0] >= floor]
        drafts = merged([grammar.advance(step, row, score) for _, score, step, row in kept])
        finished += [draft for draft in drafts if draft.slot == "verdict"]
        beam = [draft for draft in drafts if draft.slot != "verdict"]
    return merged(finished)[:width]
