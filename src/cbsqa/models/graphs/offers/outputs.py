"""The calculations, order, limit and further columns of an expression."""

from collections.abc import Iterator

from cbsqa.kg_builder.graphs.facts import DATE, NODE, NUMBER, TEXT
from cbsqa.models.graphs.moves import ARITHMETIC, Move
from cbsqa.models.graphs.offers.candidates import Candidates, Option

MAX_COLUMNS = 6
_MAX_LIMIT = 999


def functions(candidates: Candidates) -> Iterator[Option]:
    """Whether the spot that is being compared, sorted by or shown counts as it is, or by a calculation."""
    draft, purpose, target = candidates.draft, candidates.draft.purpose, candidates.draft.target
    assert purpose
    kind = candidates.spots[target].kind
    counts = ["COUNT"] if candidates.is_countable(target) else []
    sums = ARITHMETIC if kind == NUMBER and (target, None) not in draft.columns else ()
    found = ["plain", *counts, *sums]
    if purpose.kind == "column":
        found = [own for own in found if (target, Move(own).function) not in draft.columns]
    elif purpose.kind == "sort":
        found = ["COUNT"] if kind == NODE else found
    elif not (purpose.given and purpose.given.kind == "number" and draft.form == "SHOW"):
        found = ["plain"]
    else:
        found = ["COUNT"] if kind in (NODE, TEXT) else [own for own in found if own in ("plain", "SUM", "AVG")]
    return (Option(Move(own, target)) for own in found)


def sorts(candidates: Candidates) -> Iterator[Option]:
    yield Option(Move("stop"))
    for at, spot in enumerate(candidates.spots):
        if spot.kind != NODE or candidates.is_countable(at):
            yield Option(Move("sort", at))
    if candidates.facts.regular or len(candidates.spots[candidates.draft.focus].reach) > 1:
        yield from candidates.routes(Move("sort"), 16, [NUMBER, DATE])
        yield from candidates.routes(Move("sort"), 8, [NODE, TEXT])


def directions(candidates: Candidates) -> Iterator[Option]:
    return (Option(Move(kind, candidates.draft.target)) for kind in ("DESC", "ASC"))


def limits(candidates: Candidates) -> Iterator[Option]:
    yield Option(Move("stop"))
    if candidates.draft.sort:
        yield Option(Move("one"))
    for given in candidates.givens:
        usable = given.kind == "number" or (given.kind == "ordinal" and candidates.draft.sort)
        if usable and given.is_whole and 1 <= float(given.value) <= _MAX_LIMIT:
            yield Option(Move("limit" if given.kind == "number" else "nth", given=given))


def columns(candidates: Candidates) -> Iterator[Option]:
    yield Option(Move("stop"))
    written = candidates.draft.columns
    if len(written) >= MAX_COLUMNS:
        return
    for at, spot in enumerate(candidates.spots):
        shown_as = [function for own, function in written if own == at]
        # A number can be shown by several calculations.
        if not shown_as or (spot.kind == NUMBER and None not in shown_as and len(shown_as) < len(ARITHMETIC)):
            yield Option(Move("column", at))
    yield from candidates.routes(Move("column"), 20 if candidates.facts.regular else 8)
