"""What a finished graph draft leaves out of its question. Such a draft answers another question."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cbsqa.models.graphs.draft import IN_SPANS, GraphDraft
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.retrieval.encoder import Floats

Positions = tuple[int, ...]
_LEFT_OUT, _SPELLED = 0.65, 0.9
_UNRELATED = 0.7
_NEGATION_REACH = 4


class Omissions:
    def __init__(self, grammar: GraphGrammar, draft: GraphDraft) -> None:
        self._matches, self._draft, self._regular = grammar.matches, draft, draft.facts.regular
        self._in_span = draft.coverage[:, IN_SPANS] > 0
        self._named = [move for move in draft.moves if move.mention]
        self._beside = {at for move in self._named for at in (move.positions[0] - 1, move.positions[-1] + 1)}
        self.unexplained: Floats = grammar.evidence.weights * (1 - draft.coverage.max(axis=1))

    @cached_property
    def names(self) -> Floats:
        """[word] -> how surely it is a name that the expression lacks."""
        marked = [0.9 * (word.capital and not word.stop) for word in self._matches.words]
        return np.maximum(self._matches.names, marked) * ~self._in_span * self.unexplained

    @cached_property
    def labels(self) -> Floats:
        """The same for words without a capital that spell a whole label of a small graph, such as "cancelled"."""
        whole = {at for own in self._matches.mentions if own.evidence.recall > 0.99 for at in own.positions}
        return self.unexplained * [self._regular and at in whole for at in range(len(self.unexplained))]

    def positions(self) -> list[Positions]:
        found = [*self._values(), *self._negations()]
        taken = {at for positions in found for at in positions}
        found += [(at,) for at in self._names() if at not in taken]
        return sorted(found or self._subject())

    def _values(self) -> Iterator[Positions]:
        explained = self._in_span | (self._draft.coverage.max(axis=1) > _SPELLED)
        for given in self._matches.givens:
            # A name that is linked in part may go on with a number.
            in_name = not (given.cue or self._regular or self._beside.isdisjoint(given.positions))
            if given.binding and not in_name and not explained[list(given.positions)].any():
                yield given.positions

    def _negations(self) -> Iterator[Positions]:
        kinds = {move.kind for move in self._draft.moves}
        for at, word in enumerate(self._matches.words):
            if word.negates and not self._in_span[at] and kinds.isdisjoint(("is not", "not also", "flag", "compare")):
                # "Do not use the euro" is not served by using the euro and lacking something else.
                follows = any(0 < move.positions[0] - at <= _NEGATION_REACH for move in self._named)
                if "lacks" not in kinds or (follows and self._matches.language != "tr"):
                    yield (at,)

    def _names(self) -> Iterator[int]:
        asked, words = self._draft.form == "ASK", self._matches.words
        for at in np.flatnonzero(np.maximum(self.names, self.labels * asked) > _LEFT_OUT).tolist():
            unknown = self._matches.graph.labels.term_id(words[at].term) is None and not words[at].glosses
            if at in self._beside and self._matches.text.startswith(". ", words[at].end):
                continue  # A title or an initial.
            # A large graph spells names in too many ways to insist on each word, once it has found one.
            if self._regular or unknown or not self._named or (asked and at not in self._beside):
                yield at

    def _subject(self) -> list[Positions]:
        """All the other words, if the expression is about none of them. Beside a name, it takes two to tell."""
        others = [at for at, word in enumerate(self._matches.words) if not (word.stop or self._in_span[at])]
        if (self._named and not others[1:]) or self.unexplained[others].min(initial=1) <= _UNRELATED:
            return []
        return [(at,) for at in others] or [tuple(range(len(self._in_span)))]
