"""Any grammar, with each draft's choices so far written as lines of text."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, Self

from cbsqa.models.protocols import DraftT, StepT, Stepwise
from cbsqa.models.voting import decode
from cbsqa.retrieval.search_index import Array
from cbsqa.settings import Settings
from cbsqa.text import tidy

if TYPE_CHECKING:
    from cbsqa.models.causal.language_model import LanguageModel

Spelling = Callable[[StepT, int], str]
"""One row of a step's menu as a line."""


def prompt_for(question: str) -> str:
    return f"{tidy(question)}\nQuery:\n"


@dataclass(frozen=True, eq=False)
class Transcript(Generic[DraftT]):
    draft: DraftT
    written: tuple[str, ...] = ()

    @property
    def slot(self) -> str:
        return self.draft.slot

    @property
    def log_probability(self) -> float:
        return self.draft.log_probability

    @property
    def key(self) -> Hashable:
        return self.draft.key

    def with_log_probability(self, value: float) -> Self:
        return replace(self, draft=self.draft.with_log_probability(value))


@dataclass(frozen=True, eq=False)
class SpelledStep(Generic[StepT]):
    step: StepT
    written: tuple[str, ...]
    options: list[str]
    """A line for each of `rows`."""

    @property
    def rows(self) -> Array:
        return self.step.rows

    def gives_up(self, row: int) -> bool:
        return self.step.gives_up(row)


class Transcribing(Generic[DraftT, StepT]):
    def __init__(self, grammar: Stepwise[DraftT, StepT], spell: Spelling[StepT]) -> None:
        self._grammar, self._spell, self.text = grammar, spell, grammar.text

    def start(self) -> Transcript[DraftT]:
        return Transcript(self._grammar.start())

    def step(self, draft: Transcript[DraftT]) -> SpelledStep[StepT]:
        step = self._grammar.step(draft.draft)
        return SpelledStep(step, draft.written, [self._spell(step, row) for row in step.rows.tolist()])

    def advance(self, step: SpelledStep[StepT], row: int, log_probability: float = 0) -> Transcript[DraftT]:
        written = (*step.written, self._spell(step.step, row))
        return Transcript(self._grammar.advance(step.step, row, log_probability), written)


def write_drafts(
    model: "LanguageModel", grammar: Stepwise[DraftT, StepT], spell: Spelling[StepT], settings: Settings
) -> list[DraftT]:
    """Complete drafts, most likely first."""
    return [own.draft for own in decode(Transcribing(grammar, spell), model.policy(grammar.text), settings)]
