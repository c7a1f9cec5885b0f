"""What search, voting and the network need from a grammar, whether of tables or of graphs."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, TypeVar

if TYPE_CHECKING:
    from cbsqa.retrieval.encoder import Floats
    from cbsqa.retrieval.search_index import Array


class Shape(NamedTuple):
    """The sizes of a grammar's inputs, and of the network that reads them."""

    word_features: int
    question_features: int
    states: int
    kinds: int
    slots: int
    evidence: tuple[int, int]
    """How many channels a choice has per word, and how many features."""
    table_evidence: tuple[int, int] | None = None
    pair: int = 24
    hidden: int = 128


class Partial(Protocol):
    """A partly written expression."""

    @property
    def slot(self) -> str:
        """What comes next; at "verdict" the expression is complete."""

    @property
    def log_probability(self) -> float: ...

    @property
    def key(self) -> Hashable:
        """Equal for drafts that mean the same."""

    def with_log_probability(self, value: float) -> Self: ...


DraftT = TypeVar("DraftT", bound=Partial)


class Offer(Protocol):
    """The legal next choices for a draft, as rows of a menu."""

    @property
    def rows(self) -> "Array": ...

    def gives_up(self, row: int) -> bool:
        """Whether the choice says that the index has no answer."""


StepT = TypeVar("StepT", bound=Offer)
_Scored = TypeVar("_Scored", contravariant=True)


class Stepwise(Protocol[DraftT, StepT]):
    @property
    def text(self) -> str:
        """The question."""

    def start(self) -> DraftT: ...

    def step(self, draft: DraftT) -> StepT: ...

    def advance(self, step: StepT, row: int, log_probability: float = 0) -> DraftT: ...


class Policy(Protocol[_Scored]):
    def __call__(self, steps: Sequence[_Scored]) -> list["Floats"]:
        """For each step, the log probability of each of its rows."""
