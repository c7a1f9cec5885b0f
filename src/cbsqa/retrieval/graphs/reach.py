"""Subgraph expansion: a set of nodes, and the routes that lead on from it."""

from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array, Lists, packed, ranges, unpacked
from cbsqa.kg_builder.graphs.facts import KINDS, NODE, NUMBER, TEXT, Facts
from cbsqa.sources.graphs.store import VIA

Links = tuple[int, ...]
MAX_HOPS = 3
MAX_ROUTES = 4000
_SAMPLE = 600
_ENDS = 12
"""How many of a link's targets tell what kind of thing it leads to."""
_SHARED = 0.99
_CACHED_TYPES = 256


class Profile(NamedTuple):
    """What a set of nodes holds."""

    kind: int
    types: Array
    shares: Array
    magnitude: float
    """The mean order of magnitude of its numbers."""

    def share_of(self, own_type: int) -> float:
        return float(self.shares[self.types == own_type].sum())


class Route(NamedTuple):
    links: Links
    end: Profile
    share: float
    """Of the nodes before its last link, how many have that link."""
    size: float
    onward: Array | None = None
    """The relations that its ends have."""


def backwards(links: Links) -> Links:
    return tuple(link ^ 1 for link in reversed(links))


def contained(nodes: Array, among: Array) -> Array:
    """`among` is sorted."""
    if not len(among):
        return np.zeros(len(nodes), bool)
    return among[np.searchsorted(among, nodes).clip(max=len(among) - 1)] == nodes


def common(left: Array, right: Array) -> Array:
    fewer, more = sorted((left, right), key=len)
    return fewer[contained(fewer, more)]


def _magnitude(numbers: Array) -> Array:
    return np.log10(1 + np.abs(numbers).clip(max=1e15))


def _profiles(facts: Facts, nodes: Array, groups: Array, count: int) -> list[Profile]:
    """One for each of `count` groups. `groups` has each node's."""
    kinds = np.bincount(groups * len(KINDS) + facts.kinds[nodes], minlength=count * len(KINDS)).reshape(-1, len(KINDS))
    types, places = facts.node_types.gather(nodes)
    pairs, counts = np.unique(packed(groups[places], types), return_counts=True)
    owners, types = unpacked(pairs)
    shares = counts / np.bincount(groups, minlength=count)[owners]
    spans = pairwise(np.searchsorted(owners, np.arange(count + 1)).tolist())
    magnitudes = np.bincount(groups, _magnitude(np.nan_to_num(facts.numbers[nodes])), count) / kinds[:, NUMBER].clip(1)
    return [
        Profile(kind, types[first:last], shares[first:last], magnitude)
        for kind, (first, last), magnitude in zip(
            kinds.argmax(axis=1).tolist(), spans, magnitudes.tolist(), strict=True
        )
    ]


def _onward(facts: Facts, nodes: Array, groups: Array, arrivals: Array) -> list[Array]:
    """Per group: the relations of its entities, apart from the way back along the link by which it arrived."""
    is_entity = facts.kinds[nodes] == NODE
    first, last = facts.key_bounds(nodes[is_entity])
    links = facts.keys[ranges(first, last - first)] % facts.link_count
    groups = np.repeat(groups[is_entity], last - first)
    leads_on = links != arrivals[groups] ^ 1
    lists = Lists.of_pairs(groups[leads_on], links[leads_on] // 2, len(arrivals))
    return [lists.row(row) for row in range(len(arrivals))]


class Reach:
    def __init__(self, reaches: "Reaches", nodes: Array) -> None:
        """`nodes` are sorted and distinct."""
        self._reaches, self._facts, self.nodes = reaches, reaches.facts, nodes
        self._followed: dict[int, Reach] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, node: int) -> bool:
        place = int(self.nodes.searchsorted(np.int32(node)))
        return place < len(self.nodes) and self.nodes[place] == node

    def within(self, nodes: Array) -> "Reach":
        return self if len(kept := common(self.nodes, nodes)) == len(self) else Reach(self._reaches, kept)

    def without(self, nodes: Array) -> "Reach":
        return Reach(self._reaches, self.nodes[~contained(self.nodes, nodes)])

    def follow(self, *links: int) -> "Reach":
        found = self
        for link in links:
            if link not in found._followed:
                found._followed[link] = Reach(self._reaches, self._facts.follow(found.nodes, link))
            found = found._followed[link]
        return found

    @cached_property
    def sample(self) -> Array:
        return self.nodes[:: len(self) // _SAMPLE + 1]

    @cached_property
    def profile(self) -> Profile:
        return _profiles(self._facts, self.sample, np.zeros(len(self.sample), np.int64), 1)[0]

    @cached_property
    def wide(self) -> "Reach":
        """In a regular graph, every node of the same types."""
        if not self._facts.regular or not len(self.profile.types):
            return self
        sizes = self._facts.instances.lengths(self.profile.types)
        covering = np.flatnonzero(self.profile.shares > _SHARED)
        types = self.profile.types[covering[sizes[covering].argmin()], None] if len(covering) else self.profile.types
        return self._reaches.of_types(*types.tolist())

    @cached_property
    def hops(self) -> dict[int, Route]:
        """The routes of one link."""
        facts = self._facts
        first, last = facts.key_bounds(self.nodes if facts.regular else self.sample)
        keys = ranges(first, last - first)
        links, groups, holders = np.unique(facts.keys[keys] % facts.link_count, return_inverse=True, return_counts=True)
        lengths = facts.targets.lengths(keys)
        sizes = np.bincount(groups, lengths, len(links)) * len(self) / max(len(first), 1)
        # Evenly spread keys of each link, with as many targets of each as it takes.
        order = np.argsort(groups, kind="stable")
        ranks = np.arange(len(keys)) - np.repeat(np.cumsum(holders) - holders, holders)
        chosen = order[ranks % (holders // _ENDS + 1)[groups[order]] == 0]
        taken = np.minimum(lengths[chosen], _ENDS // holders[groups[chosen]] + 1)
        ends = facts.targets.items[ranges(facts.targets.starts[keys[chosen]], taken)]
        owners = np.repeat(groups[chosen], taken)
        profiles, onward = _profiles(facts, ends, owners, len(links)), _onward(facts, ends, owners, links)
        shares = holders / max(len(first), 1)
        return {
            link: Route((link,), profiles[n], float(shares[n]), float(sizes[n]), onward[n])
            for n, link in enumerate(links.tolist())
        }

    @cached_property
    def routes(self) -> list[Route]:
        """Shortest first. A relationship's property comes first, or right after that relationship."""
        found, via = list(self.hops.values()), self._reaches.via
        frontier = [(route, self) for route in found] if self._facts.regular else []
        for route, before in frontier:
            last = route.links[-1]
            if route.end.kind == NODE and len(route.links) < MAX_HOPS and len(found) < MAX_ROUTES:
                reach = before.follow(last).wide
                for link, hop in reach.hops.items():
                    is_foreign_property = via.get(link // 2, last // 2) != last // 2
                    turns_late = link == last ^ 1 and len(route.links) > 1
                    if not (is_foreign_property or turns_late):
                        found.append(hop._replace(links=(*route.links, link)))
                        frontier.append((found[-1], reach))
        return found

    @cached_property
    def route_links(self) -> Array:
        """[route, hop], with each route's last link last, and -1 before its first."""
        padded = [(-1,) * (MAX_HOPS - len(route.links)) + route.links for route in self.routes]
        return np.array(padded, np.int64).reshape(-1, MAX_HOPS)

    @cached_property
    def route_types(self) -> Array:
        """For each route, the rarest type that most of its ends have, or -1."""
        sizes = np.diff(self._facts.instances.starts)
        usual = (route.end.types[route.end.shares >= 0.5] for route in self.routes)
        return np.array([own[sizes[own].argmin()] if len(own) else -1 for own in usual], np.int64)

    @cached_property
    def route_ends(self) -> list[tuple["Reach", list[Route]]]:
        """In a regular graph: everything that routes can end at, with the routes that do."""
        groups: dict[int, tuple[Reach, list[Route]]] = {}
        for route in self.routes:
            if route.end.kind in (NODE, TEXT):
                end = self.widely(route.links)
                groups.setdefault(id(end), (end, []))[1].append(route)
        return list(groups.values())

    def widely(self, links: Links) -> "Reach":
        """Follows the links, and widens after each."""
        return reduce(lambda reach, link: reach.follow(link).wide, links, self)

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """The targets of the first node's facts, ascending, and their links."""
        links, targets = self._facts.edges(int(self.nodes[0]))
        order = np.argsort(targets, kind="stable")
        return targets[order], links[order]

    def links_to(self, nodes: Array) -> list[int]:
        """The links from the first node to any of `nodes`, which are sorted."""
        targets, links = self.edges
        if len(targets) <= len(nodes):
            return np.unique(links[contained(targets, nodes)]).tolist()
        first = np.searchsorted(targets, nodes)
        return np.unique(links[ranges(first, np.searchsorted(targets, nodes, "right") - first)]).tolist()


class Reaches:
    """Where expansion starts. What follows from a regular graph's types is kept between questions."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.relation_ids = ids = {name: number for number, name in enumerate(facts.schema.relations)}
        self.via = {number: ids[name.partition(VIA)[0]] for name, number in ids.items() if VIA in name}
        """For a relationship's property, the relationship."""
        self.of_types = lru_cache(maxsize=_CACHED_TYPES if facts.regular else 0)(self._of_types)

    def of_nodes(self, *nodes: int) -> Reach:
        return Reach(self, np.array(sorted(set(nodes)), np.int32))

    def _of_types(self, *types: int) -> Reach:
        instances = self.facts.instances
        nodes = instances.row(types[0]) if len(types) == 1 else np.unique(instances.gather(np.array(types))[0])
        return Reach(self, nodes)
