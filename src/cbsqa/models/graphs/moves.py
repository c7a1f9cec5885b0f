"""The choices from which a graph expression is built, and the steps at which they are made."""

from typing import Any, Literal, NamedTuple, get_args

from cbsqa.retrieval.graphs.linking import Mention
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import Links
from cbsqa.sexpr.graphs.tree import FUNCTIONS, Function

Slot = Literal["start", "walk", "condition", "function", "test", "sort", "direction", "limit", "column", "verdict"]
SLOTS: tuple[Slot, ...] = get_args(Slot)

FORMS = ("SHOW", *FUNCTIONS, "ASK")
ARITHMETIC = ("SUM", "AVG", "MIN", "MAX")
SIGNS = ("<", ">", "<=", ">=", "=", "!=")
TEXT_SIGNS = ("=", "!=", "CONTAINS", "STARTS", "ENDS")
OPERATORS = tuple(dict.fromkeys(SIGNS + TEXT_SIGNS))
NEGATIONS = ("is not", "lacks", "not also")
UNPLACED = ("stop", "one", "limit", "nth")
"""These are about no spot of the pattern."""
ROUTED = ("entity", "walk", "is", "is not", "has", "lacks", "flag", "also", "not also", "compare", "sort", "column")
"""These follow links, and are learned apart for each direction."""
KINDS = (
    *("nothing", "class", "or", "type", "stop", "plain", "DESC", "ASC", "limit", "one", "nth"),
    *("SHOW record", "walk name"),
    *FORMS,
    *OPERATORS,
    *(f"{kind}{direction}" for kind in ROUTED for direction in ("", " out", " in")),
)
"""What the network tells apart. Trained weights depend on this order."""
_FUNCTIONS: dict[str, Function] = {own: own for own in FUNCTIONS}


class Move(NamedTuple):
    kind: str
    base: int = 0
    """The spot of the pattern at which it starts."""
    links: Links = ()
    mention: Mention | None = None
    given: Given | None = None
    value: Any = None
    """A type's number, or a flag."""

    @property
    def function(self) -> Function | None:
        return _FUNCTIONS.get(self.kind)

    @property
    def positions(self) -> tuple[int, ...]:
        return self.mention.positions if self.mention else self.given.positions if self.given else ()
