"""The conditions that can be put on a pattern."""

from collections.abc import Iterator

from cbsqa.kg_builder.graphs.facts import DATE, FLAG, NODE, NUMBER, TEXT
from cbsqa.models.graphs.moves import NEGATIONS, OPERATORS, SIGNS, TEXT_SIGNS, Move
from cbsqa.models.graphs.offers.candidates import MAX_SPOTS, Candidates, Option
from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import Route
from cbsqa.sexpr.graphs.tree import FUNCTIONS, Type

_MAX_MOVES = 8
"""The start, the walk and the conditions together; a comparison counts once."""
_MAX_ALTERNATIVES = 4
_NAMED = 0.5
"""How well a word must name a link that no name or value calls for."""
_TIES_IN_REGULAR, _TIES_IN_LARGE = 6, 12
_COMPARED_NAMES = 3
_FEW_TEXTS = 20
"""Only a number below this is taken for a count of texts."""
_COMPARED_KINDS = {"text": [TEXT], "date": [DATE], "decade": [NUMBER, DATE], "ordinal": []}


def conditions(candidates: Candidates) -> Iterator[Option]:
    draft, words = candidates.draft, candidates.evidence.matches.words
    yield Option(Move("stop"))
    if sum(move.kind not in ("plain", *FUNCTIONS, *OPERATORS) for move in draft.moves) > _MAX_MOVES:
        return
    negations = sum(word.negates for n, word in enumerate(words) if n not in draft.used)
    negates = negations > sum(move.kind in NEGATIONS for move in draft.moves)
    for mention in candidates.mentions:
        for option in _ties(candidates, mention):
            yield option
            if negates and option.move.kind == "is" and option.route:
                yield option._replace(move=option.move._replace(kind="is not"))
    yield from _exclusions(candidates)
    yield from _narrowing_types(candidates)
    yield from candidates.routes(Move("has"), 5, named=_NAMED * (1 if candidates.facts.regular else 1.5), hops=2)
    if negates:
        yield from candidates.routes(Move("lacks"), 8, hops=2)
    yield from _flags(candidates)
    if candidates.facts.regular:
        yield from _second_links(candidates, negates)
    for given in candidates.givens:
        yield from _with_value(candidates, given)
    if candidates.facts.regular:
        yield from candidates.routes(Move("compare"), 2, [NUMBER], _NAMED)
    if candidates.evidence.compares:
        yield from _with_entities(candidates)


def _ties(candidates: Candidates, mention: Mention) -> Iterator[Option]:
    """The ways in which a second name can join the pattern."""
    facts, draft = candidates.facts, candidates.draft
    for base, spot in enumerate(candidates.spots):
        asked = draft.form == "ASK" and base == draft.focus
        if spot.anchors:
            has_room = len(spot.anchors) < _MAX_ALTERNATIVES
            if has_room and candidates.evidence.are_peers(spot.anchors[0], mention, draft.pattern, base):
                yield Option(Move("or", base, mention=mention))
        elif spot.kind == facts.kinds[mention.node]:
            # Elsewhere, naming a node that the walk passes would only make the walk before it needless.
            has_property = any(own.parent == base and own.link // 2 in candidates.via for own in candidates.spots)
            fits = (asked or has_property or spot.kind != NODE) and mention.node in spot.wide
            if fits or (asked and not facts.regular):
                yield Option(Move("is", base, mention=mention))
        if spot.kind == NODE and (draft.form == "ASK" or not spot.anchors) and len(candidates.spots) < MAX_SPOTS:
            for route in _routes_to(candidates, base, mention):
                yield Option(Move("is", base, route.links, mention), route)


def _routes_to(candidates: Candidates, base: int, mention: Mention) -> list[Route]:
    """A large graph offers the links that a name really has; a regular one the shortest routes to its kind."""
    spot, named = candidates.spots[base], candidates.evidence.reach(mention)
    if not candidates.facts.regular:
        links = [link ^ 1 for link in named.links_to(spot.reach.nodes) if candidates.may_start(base, link)]
        return [Route((link,), named.profile, 1, 1) for link in links[:_TIES_IN_LARGE]]
    found = (route for end, routes in spot.wide.route_ends if mention.node in end for route in routes)
    routes = sorted((own for own in found if candidates.may_start(base, own.links[0])), key=lambda own: len(own.links))
    return [
        route
        for rank, route in enumerate(routes)
        if (rank < _TIES_IN_REGULAR and len(route.links) <= len(routes[0].links) + 1)
        or Move("is", base, route.links, mention) in candidates.required
    ]


def _exclusions(candidates: Candidates) -> Iterator[Option]:
    """Leaves out the one who is named, as in "Who else acted in his films"."""
    start = candidates.spots[0].anchors
    if start and not any(move.kind == "is not" and not move.links for move in candidates.draft.moves):
        for base, spot in enumerate(candidates.spots[2:], 2):
            if start[0].node in spot.reach and len(spot.reach) > 1 and spot.kind == NODE:
                yield Option(Move("is not", base, mention=start[0]))


def _narrowing_types(candidates: Candidates) -> Iterator[Option]:
    for base, spot in enumerate(candidates.spots):
        if any(isinstance(clause, Type) for clause in spot.clauses) or spot.kind != NODE:
            continue
        if candidates.draft.form == "ASK" and base == candidates.draft.focus:
            yield from (Option(Move("type", base, value=own)) for own in candidates.types(4))
        elif not spot.anchors and len(spot.reach):
            not_all_have = spot.reach.profile.types[spot.reach.profile.shares < 1].tolist()
            yield from (Option(Move("type", base, value=own)) for own in candidates.types(5, not_all_have))


def _flags(candidates: Candidates) -> Iterator[Option]:
    draft = candidates.draft
    for move in (Move("flag", value=True), Move("flag", value=False)):
        if draft.form == "ASK" and not any(own.kind == "flag" for own in draft.moves):
            yield from candidates.present(move, [FLAG])
        yield from candidates.routes(move, 3, [FLAG], _NAMED / 2)


def _second_links(candidates: Candidates, negates: bool) -> Iterator[Option]:
    """A second relation between two spots that one already joins."""
    done = {(move.base, move.links) for move in candidates.draft.moves if move.kind in ("also", "not also")}
    for base, spot in enumerate(candidates.spots[1:], 1):
        before = candidates.spots[spot.parent]
        if not spot.kind == before.kind == NODE or spot.anchors or before.anchors:
            continue
        for link, route in spot.wide.hops.items():
            if link == spot.link ^ 1 or (base, route.links) in done or spot.wide.follow(link).wide is not before.wide:
                continue
            is_named = (candidates.evidence.strengths[link // 2] * candidates.open_words).max() >= _NAMED / 2
            for kind in ("also", "not also") if negates else ("also",):
                move = Move(kind, base, route.links)
                if is_named or move in candidates.required:
                    yield Option(move, route)


def _with_value(candidates: Candidates, given: Given) -> Iterator[Option]:
    """Comparisons with a value from the question, and then those of a count with it."""
    move = Move("compare", given=given)
    kinds = _COMPARED_KINDS.get(given.kind, [NUMBER, DATE] if given.is_year else [NUMBER])
    yield from candidates.present(move, kinds)
    yield from candidates.routes(move, 8, kinds)
    if given.kind == "number" and given.is_whole and not given.is_year and candidates.draft.form == "SHOW":
        yield from (own for own in candidates.present(move, [NODE]) if candidates.is_countable(own.move.base))
        yield from candidates.routes(move, 6, [NODE, TEXT] if float(given.value) < _FEW_TEXTS else [NODE])


def _with_entities(candidates: Candidates) -> Iterator[Option]:
    """Comparisons with another entity's value, as in "longer than the Rhine"."""
    for mention in candidates.mentions[:_COMPARED_NAMES]:
        if candidates.facts.kinds[mention.node] == NODE:
            own_links = {link for link in candidates.evidence.reach(mention).hops if link // 2 not in candidates.via}
            options = candidates.routes(Move("compare", mention=mention), 20, [NUMBER, DATE])
            yield from (option for option in options if option.move.links[-1] in own_links)


def tests(candidates: Candidates) -> Iterator[Option]:
    """The signs for the comparison that is being written. Without a value or a name, it compares with zero."""
    draft, purpose = candidates.draft, candidates.draft.purpose
    assert purpose
    kind = purpose.given.kind if purpose.given else None
    signs: tuple[str, ...]
    if purpose.mention or kind == "average":
        signs = ("<", ">")
    elif kind is None:
        signs = ("=", ">")
    elif kind == "text":
        signs = TEXT_SIGNS
    else:
        signs = tuple(sign for sign in SIGNS if sign != "!=" or not (draft.function or kind == "decade"))
    return (Option(purpose._replace(kind=sign, base=draft.target, links=())) for sign in signs)
