"""Puts other entities into a written question, so that its wording can be learned on facts that this graph has."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise

import numpy as np
from rapidfuzz import fuzz

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.kg_builder.graphs.naming import local_name
from cbsqa.retrieval.graphs.matching import Subgraph
from cbsqa.retrieval.graphs.reach import common
from cbsqa.sexpr.graphs.tree import Aggregate, Clause, Entity, Hop, Is, Query, Show, Sort, Type, walk
from cbsqa.text import fold

_ATTEMPTS = 6
_MOST = 30_000
_SAME_NAME, _SAME_QUALIFIED_NAME = 82, 95
_DRAWS = 3


def _is_entity(clause: Clause) -> bool:
    return isinstance(clause, Is) and len(clause.terms) == 1 and isinstance(clause.terms[0], Entity)


def _entities(clauses: Iterable[Clause]) -> list[Entity]:
    return [own.terms[0] for own in clauses if isinstance(own, Is) and isinstance(own.terms[0], Entity)]


def _without_qualifier(name: str) -> str:
    return re.sub(r" \(.*", "", name)


def _span(question: str, entity: Entity) -> tuple[int, int] | None:
    name = local_name(entity.iri)
    for spelled in (name, _without_qualifier(name), name.partition(",")[0]):
        found = fuzz.partial_ratio_alignment(fold(spelled), fold(question))
        if found and found.score >= (_SAME_QUALIFIED_NAME if spelled == name and "(" in name else _SAME_NAME):
            spans = (own.span() for own in re.finditer(r"[^\s?,']+", question))
            words = [(start, end) for start, end in spans if start < found.dest_end and found.dest_start < end]
            return (words[0][0], words[-1][1]) if words else None
    return None


def _spans(question: str, query: Query) -> dict[Entity, tuple[int, int]]:
    """Where the question spells each entity. Empty unless all stand apart, and the expression tests nothing else."""
    parts = list(walk(query.clauses))
    entities = _entities(parts)
    spans = {own: span for own in entities if (span := _span(question, own))}
    is_plain = all(isinstance(own, Type | Hop | Show | Sort | Aggregate) or _is_entity(own) for own in parts)
    apart = all(end <= start for (_, end), (start, _) in pairwise(sorted(spans.values())))
    return spans if is_plain and apart and len(spans) == len(entities) else {}


class Refiller:
    def __init__(self, graph: Subgraph, seed: int) -> None:
        self._graph, self._facts, self._chance = graph, graph.facts, random.Random(seed)
        links = self._facts.keys % self._facts.link_count
        self._holders = cache(lambda link: (self._facts.keys[links == link] // self._facts.link_count).astype(np.int32))

    def variants(self, question: str, query: Query, count: int) -> Iterator[tuple[str, Query]]:
        """Half of the yes/no questions get a name from another match, which mostly makes them false."""
        spans = _spans(question, query)
        if not spans or not len(roots := self._matching(query.clauses)):
            return
        seen, last = set[tuple[int, ...]](), list(spans)[-1]
        for _ in range(count * _ATTEMPTS):
            chosen = self._drawn(query.clauses, roots)
            if query.form == "ASK" and len(chosen) > 1 and self._chance.random() < 0.5:
                chosen[last] = self._drawn(query.clauses, roots)[last]
            nodes = tuple(chosen.values())
            if nodes in seen or len(set(nodes)) < len(nodes) or None in map(self._facts.first_label, nodes):
                continue
            seen.add(nodes)
            text = question
            for entity, (start, end) in sorted(spans.items(), key=lambda own: own[1], reverse=True):
                name = _without_qualifier(self._facts.label_texts.text(self._facts.first_label(chosen[entity]) or 0))
                text = text[:start] + (name.lower() if question[start:end].islower() else name) + text[end:]
            yield text, replace(query, clauses=self._renamed(query.clauses, chosen))
            if len(seen) >= count:
                return

    def _link(self, hop: Hop) -> int | None:
        relation = self._graph.reaches.relation_ids.get(hop.relation)
        return None if relation is None else 2 * relation + (hop.direction == "IN")

    def _matching(self, clauses: Sequence[Clause], among: Array | None = None) -> Array:
        """The nodes for which the clauses hold, whatever entities they name."""
        facts, sets = self._facts, [] if among is None else [among]
        for clause in clauses:
            if isinstance(clause, Type):
                row = self._graph.schema_rows.get(clause.names[0], -1) - len(facts.schema.relations)
                sets.append(facts.instances.row(row) if row >= 0 else np.zeros(0, np.int32))
            elif isinstance(clause, Hop):
                if (link := self._link(clause)) is None:
                    return np.zeros(0, np.int32)
                ends = self._holders(link ^ 1) if among is None else facts.follow(among, link)
                sets.append(facts.follow(self._matching(clause.clauses, ends[:: len(ends) // _MOST + 1]), link ^ 1))
        found = reduce(common, sets)
        return found[facts.kinds[found] == NODE] if any(map(_is_entity, clauses)) else found

    def _drawn(self, clauses: Sequence[Clause], among: Array) -> dict[Entity, int]:
        # People ask about the better-known nodes.
        drawn = among[[self._chance.randrange(len(among)) for _ in range(_DRAWS)]]
        node = drawn[self._facts.degrees(drawn).argmax(), None]
        chosen = dict.fromkeys(_entities(clauses), int(node[0]))
        for hop in (own for own in clauses if isinstance(own, Hop)):
            ends = self._facts.follow(node, self._link(hop) or 0)
            chosen |= self._drawn(hop.clauses, fitting if len(fitting := self._matching(hop.clauses, ends)) else ends)
        return chosen

    def _renamed(self, clauses: Sequence[Clause], chosen: dict[Entity, int]) -> tuple[Clause, ...]:
        def renamed(clause: Clause) -> Clause:
            if isinstance(clause, Is) and isinstance(entity := clause.terms[0], Entity):
                return Is((Entity(self._facts.texts.text(chosen[entity])),))
            return replace(clause, clauses=self._renamed(clause.clauses, chosen)) if isinstance(clause, Hop) else clause

        return tuple(map(renamed, clauses))
