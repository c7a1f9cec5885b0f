"""A tree of spots that is being matched against the graph, and the expression that it stands for."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cbsqa.kg_builder.graphs.facts import NODE, Facts
from cbsqa.models.graphs.comparisons import passing
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.reach import Links, Profile, Reach, Reaches
from cbsqa.sexpr.graphs.tree import Aggregate, Clause, Entity, Hop, Is, Maybe, Type
from cbsqa.sources.graphs.store import VIA


@dataclass(frozen=True, eq=False)
class Spot:
    """A node of the pattern."""

    parent: int
    link: int
    reach: Reach
    """The graph's nodes that can stand here."""
    wide: Reach
    """Those whose links are offered."""
    anchors: tuple[Mention, ...] = ()
    clauses: tuple[Clause, ...] = ()
    optional: bool = False

    @cached_property
    def profile(self) -> Profile:
        return (self.reach if len(self.reach) else self.wide).profile

    @cached_property
    def kind(self) -> int:
        return self.profile.kind


def hop(facts: Facts, link: int, clauses: Sequence[Clause] = ()) -> Hop:
    _, via, name = facts.schema.relations[link // 2].rpartition(VIA)
    return Hop("VIA" if via else "IN" if link % 2 else "OUT", name, tuple(clauses))


def chain(facts: Facts, links: Links, clauses: Sequence[Clause]) -> Sequence[Clause]:
    for link in reversed(links):
        clauses = [hop(facts, link, clauses)]
    return clauses


def naming(facts: Facts, mentions: Sequence[Mention]) -> tuple[Clause, ...]:
    """The clauses that say which nodes are meant. A node without an IRI goes by its type and its name."""
    texts = [facts.texts.text(own.node) for own in mentions]
    if facts.kinds[mentions[0].node] != NODE:
        return (Is(tuple(texts)),)
    if facts.has_iri(mentions[0].node):
        return (Is(tuple(map(Entity, texts))),)
    labels = [facts.first_label(own.node) or 0 for own in mentions]
    names = Is(tuple(dict.fromkeys(map(facts.label_texts.text, labels))))
    types = [facts.schema.types[own][0] for own in facts.node_types.row(mentions[0].node).tolist()]
    return (
        *([Type(tuple(types[:1]))] if types else []),
        hop(facts, 2 * int(facts.label_relations[labels[0]]), [names]),
    )


def _joined_calculations(clauses: Sequence[Clause]) -> list[Clause]:
    """Each calculation is written once, with all its uses."""
    found: dict[str | int, Clause] = {}
    for place, clause in enumerate(clauses):
        if isinstance(clause, Aggregate):
            earlier = found.get(clause.function)
            uses = earlier.clauses if isinstance(earlier, Aggregate) else ()
            found[clause.function] = replace(clause, clauses=(*uses, *clause.clauses))
        else:
            found[place] = clause
    return list(found.values())


@dataclass(frozen=True, eq=False)
class Pattern:
    reaches: Reaches
    spots: tuple[Spot, ...] = ()

    @property
    def last(self) -> int:
        return len(self.spots) - 1

    def owner(self, at: int) -> Spot:
        """The spot itself, or for a value the spot that has it."""
        spot = self.spots[at]
        return self.spots[spot.parent] if at and spot.kind != NODE else spot

    def neighbours(self, at: int) -> Iterator[tuple[int, int]]:
        """Each adjacent spot, with the link that leads there."""
        if at:
            yield self.spots[at].parent, self.spots[at].link ^ 1
        yield from ((other, spot.link) for other, spot in enumerate(self.spots) if other and spot.parent == at)

    def rooted(self, reach: Reach, anchors: tuple[Mention, ...], clauses: tuple[Clause, ...] = ()) -> "Pattern":
        return replace(self, spots=(Spot(-1, -1, reach, reach.wide if anchors else reach, anchors, clauses),))

    def grown(self, base: int, links: Links, anchors: tuple[Mention, ...] = (), optional: bool = False) -> "Pattern":
        """With a spot for each link. The last one, or `base` without links, becomes `anchors`."""
        spots, at = list(self.spots), base
        named = self.reaches.of_nodes(*(own.node for own in anchors))
        for number, link in enumerate(links, 1):
            is_last, before = number == len(links), spots[at]
            reach = named if anchors and is_last else before.reach.follow(link)
            wide = before.wide.follow(link).wide if self.reaches.facts.regular else reach
            spots.append(Spot(at, link, reach, wide, optional=optional and is_last))
            at = len(spots) - 1
        if anchors:
            spots[at] = replace(spots[at], anchors=anchors, reach=spots[at].reach.within(named.nodes))
        grown = replace(self, spots=tuple(spots))
        # One hop that finds something from a single node rules nothing out.
        is_certain = not anchors and len(links) == len(self.spots[base].reach) == 1 and len(spots[at].reach) > 0
        if optional or is_certain or not (links or anchors):
            return grown
        return grown._settled(at, len(self.spots))

    def required(self, at: int) -> "Pattern":
        """With a spot no longer optional."""
        return self._with(at, replace(self.spots[at], optional=False)) if self.spots[at].optional else self

    def narrowed(self, at: int, clauses: Sequence[Clause], reach: Reach | None = None) -> "Pattern":
        """With more clauses at a spot. `reach` is what is left of it, if the clauses do not tell."""
        spot = self.spots[at]
        if reach is None:
            reach = spot.reach
            for clause in clauses:
                reach = passing(self.reaches.facts, reach, clause)
        changed = self._with(at, replace(spot, clauses=(*spot.clauses, *clauses), reach=reach))
        return changed if reach is spot.reach else changed._settled(at, len(self.spots))

    def _with(self, at: int, spot: Spot) -> "Pattern":
        if not self.reaches.facts.regular:
            spot = replace(spot, wide=spot.reach)
        return replace(self, spots=(*self.spots[:at], spot, *self.spots[at + 1 :]))

    def _settled(self, changed: int, first_new: int) -> "Pattern":
        """Passes a change on through the tree, which leaves exactly the nodes that are part of a match."""
        pattern, waiting = self, [(changed, -1)]
        for at, source in waiting:
            for other, link in pattern.neighbours(at):
                if other != source and not pattern.spots[at].optional:
                    before = pattern.spots[other]
                    reach = before.reach.within(pattern.spots[at].reach.follow(link).nodes)
                    if reach is not before.reach or other >= first_new:
                        pattern = pattern._with(other, replace(before, reach=reach))
                        waiting.append((other, at))
        return pattern

    def key(self, at: int, source: int = -1) -> Hashable:
        """The same wherever the pattern was started."""
        spot = self.spots[at]
        around = frozenset((link, self.key(other, at)) for other, link in self.neighbours(at) if other != source)
        return frozenset(own.node for own in spot.anchors), frozenset(spot.clauses), around

    def clauses(self) -> tuple[Clause, ...]:
        # A property graph cannot start at a value.
        return self._written(1 if self.spots[0].kind != NODE and self.last else 0, -1)

    def _written(self, at: int, source: int) -> tuple[Clause, ...]:
        facts, spot = self.reaches.facts, self.spots[at]
        clauses = [*(naming(facts, spot.anchors) if spot.anchors else ()), *_joined_calculations(spot.clauses)]
        for other, link in self.neighbours(at):
            if other != source:
                step = hop(facts, link, self._written(other, at))
                clauses.append(Maybe(step) if self.spots[other].optional else step)
        return tuple(clauses)
