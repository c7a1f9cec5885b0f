"""Makes question and expression pairs from any graph's schema and facts."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from cbsqa.models.training.graphs.glossary import Glossary, OwnLabels
from cbsqa.models.training.graphs.questions import Pair, Questions
from cbsqa.models.training.graphs.templates import UnsayableError, finished
from cbsqa.models.training.phrasing import Phraser
from cbsqa.retrieval.graphs.matching import Subgraph
from cbsqa.retrieval.graphs.words import label_words
from cbsqa.text import GraphLanguage

_TRIES_PER_FAMILY = 60
_FAMILIES_PER_PAIR = 40
_MOST_WORDS = 32
_TYPO_SHARE = 0.03


class Family(NamedTuple):
    name: str
    weight: float
    ask: Callable[[Questions, int], Pair]


FAMILIES = (
    Family("subordinate", 8, lambda q, node: q.attribute(node, 0)),
    Family("subordinate", 5, lambda q, node: q.attribute(node, 1)),
    Family("subordinate", 1.5, lambda q, node: q.attribute(node, 2)),
    Family("subordinate", 7, lambda q, node: q.listed(node, q.linked(node))),
    Family("subordinate", 5, lambda q, node: q.listed(node, q.linked(node, 2))),
    Family("subordinate", 1.5, lambda q, node: q.listed(node, q.linked(node, 3))),
    Family("subordinate", 0.5, lambda q, node: q.listed(node, q.linked(node, 4 if q.facts.regular else 2))),
    Family("subordinate", 4, lambda q, node: q.listed(node, q.unsaid(node))),
    Family("subordinate", 4, lambda q, node: q.listed(node, q.pick([q.equal, q.flagged])(node))),
    Family("subordinate", 4, lambda q, node: q.listed(node, q.far(node))),
    Family("subordinate", 1, lambda q, node: q.listed(node, q.having(q.fact(node, ["node", "code"])))),
    Family("subordinate", 3, Questions.values),
    Family("conjunctive", 5, lambda q, node: q.conjunction(node, q.near)),
    Family("conjunctive", 1, lambda q, node: q.listed(node, q.twice(node))),
    Family("conjunctive", 1, lambda q, node: q.listed(node, q.both(node))),
    Family("disjunctive", 3, lambda q, node: q.listed(node, q.either(node))),
    Family("negated", 3, lambda q, node: q.listed(node, q.negated(node))),
    Family("negated", 1.5, lambda q, node: q.conjunction(node, q.negated, "but")),
    Family("comparative", 5, lambda q, node: q.listed(node, q.compared(node))),
    Family("comparative", 2, lambda q, node: q.listed(node, q.relative(node))),
    Family("superlative", 7, Questions.superlative),
    Family("superlative", 4, Questions.most),
    Family("superlative", 2, Questions.ranked_by_total),
    Family("numeric", 4, Questions.count),
    Family("numeric", 3, Questions.calculated),
    Family("numeric", 3, Questions.grouped),
    Family("numeric", 3, lambda q, node: q.listed(node, q.often(node))),
    Family("columns", 5, Questions.columns),
    Family("text", 4, lambda q, node: q.listed(node, q.spelled(node))),
    Family("relationship", 3, lambda q, node: q.listed(node, q.on_relationship(node))),
    Family("relationship", 3, Questions.relationship_value),
    Family("yes-no", 2.5, lambda q, node: q.whether(node, True)),
    Family("yes-no", 0.5, Questions.exists),
    Family("yes-no", 3, lambda q, node: q.whether(node, False)),
    Family("unanswerable", 5, Questions.unanswerable),
)


class GraphGenerator:
    def __init__(
        self,
        graph: Subgraph,
        seed: int = 0,
        languages: Sequence[GraphLanguage] = ("en",),
        labels: OwnLabels | None = None,
    ) -> None:
        """`labels` are the graph's own words for its schema in other languages: see `glossary.own_labels`."""
        self._graph, self._languages, self._chance = graph, languages, random.Random(seed)
        self._glossary = Glossary(graph.facts, self._chance, labels or {})
        self._phraser, self._seen = Phraser(self._chance), set[object]()
        self._types = list(filter(self._sketch("en").is_sayable, range(graph.facts.instances.size)))
        self._type_weights = list(accumulate(len(graph.facts.instances.row(own)) ** 0.3 for own in self._types))
        self._families = [own for own in FAMILIES if own.name != "relationship" or graph.reaches.via]

    def pairs(self, count: int) -> Iterator[dict[str, Any]]:
        """Up to `count` distinct pairs, in each language by turns; fewer if the graph has too little to ask."""
        weights = [family.weight for family in self._families]
        for number in range(count):
            language = self._languages[number % len(self._languages)]
            families = self._chance.choices(self._families, weights, k=_FAMILIES_PER_PAIR)
            if not (pair := next(filter(None, (self._pair(family, language) for family in families)), None)):
                return
            yield pair

    def _sketch(self, language: GraphLanguage) -> Questions:
        return Questions(self._graph, self._glossary, self._chance, language)

    def _node(self, sketch: Questions) -> int:
        """In a large graph, people ask about the better-known nodes. A graph may have no types at all."""
        facts = self._graph.facts
        if self._types:
            among = facts.instances.row(self._chance.choices(self._types, cum_weights=self._type_weights)[0])
        else:
            among = facts.label_owners
        nodes = np.array([sketch.pick(among) for _ in range(1 if facts.regular else 4)])
        return int(nodes[facts.degrees(nodes).argmax()])

    def _pair(self, family: Family, language: GraphLanguage) -> dict[str, Any] | None:
        for _ in range(_TRIES_PER_FAMILY):
            sketch = self._sketch(language)
            try:
                text, query = family.ask(sketch, self._node(sketch))
            except UnsayableError:
                continue
            question, expression = finished(text, language), query and str(query)
            words = label_words(question)
            # The same words in another order, or the same expression again, would be a near duplicate.
            keys = {frozenset(words), (language, expression or question)}
            if len(words) <= _MOST_WORDS and self._seen.isdisjoint(keys):
                self._seen |= keys
                if self._chance.random() < _TYPO_SHARE and not {"'", '"'} & set(question):
                    question = self._phraser.with_typo(question)
                return {
                    "question": question,
                    "lang": language,
                    "kind": family.name,
                    "expression": expression,
                    "generated": True,
                }
        return None
