"""A question taken apart by rule: its language, words, periods, places, numbers and cues."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from cbsqa.errors import InputError
from cbsqa.retrieval.cues import Cue, Rank, find_cues, find_rank
from cbsqa.retrieval.lexicon import Lexicon
from cbsqa.retrieval.number_spans import NumberSpan, find_numbers, with_digits
from cbsqa.retrieval.period_spans import PeriodSpan, find_periods
from cbsqa.retrieval.place_names import derived_from
from cbsqa.retrieval.place_spans import PlaceSpan, find_countries, find_places
from cbsqa.retrieval.words import FILLER_WORDS, STOP_WORDS, TOKEN, normal_form
from cbsqa.text import Language, fold, tidy

MAX_QUESTION_LENGTH = 600

Role = Literal["content", "stop", "period", "place", "threshold"]

_LIST_GAP = re.compile(r"[ ,.:'&-]*(?:(?:en|and|of|or|in|voor|for|de|het|the|jaar|jaren|years?) '?){0,3}")
_UNITED_STATES = re.compile(r"(?i)(?<!give )(?<!tell )(?<!show )\b(?:us|u\.s)\b(?! ?(?:dollars?|\$))")
_CLAUSE_END = re.compile(r"[?;)]|\. |,? (?:in|na|sinds|vanaf|voor|after|since|for|from) |, (?:wh|how|welk|wat|hoe)")


class Span(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


class Word(NamedTuple):
    """A word, or one part of the compound `whole`."""

    text: str
    whole: str
    start: int
    end: int
    role: Role


@dataclass(frozen=True, eq=False)
class Question:
    text: str
    language: Language
    today: date
    plain: str
    """Folded, with number words as digits and the periods blanked."""
    words: tuple[Word, ...]
    periods: tuple[PeriodSpan, ...]
    places: tuple[PlaceSpan, ...]
    countries: tuple[PlaceSpan, ...]
    numbers: tuple[NumberSpan, ...]
    cues: tuple[Cue, ...]
    rank: Rank | None

    @cached_property
    def cue_names(self) -> frozenset[str]:
        return frozenset(cue.name for cue in self.cues)

    @cached_property
    def asked_grains(self) -> list[Cue]:
        """'Which month' needs months, whereas 'per month' may be a label's unit."""
        parts = (cue for cue in self.cues if cue.name in ("quarter", "month", "week", "day"))
        return [cue for cue in parts if self.plain.startswith(("welk", "which", "what"), cue.start)]

    @cached_property
    def thresholds(self) -> list[NumberSpan]:
        return [number for number in self.numbers if number.comparator]

    @cached_property
    def exclusion(self) -> range:
        """The characters from 'behalve' or 'except' to the end of the list after it."""
        text = fold(self.text)
        for cue in (cue for cue in self.cues if cue.name in ("EXCEPT", "WITHOUT")):
            if end := _list_end(text, cue.end, self.places) or _list_end(text, cue.end, self.periods):
                return range(cue.start, end)
            # Before anything but a place or a period, "zonder" mostly belongs to a label: "zonder kinderen".
            if cue.name == "EXCEPT":
                ending = _CLAUSE_END.search(text, cue.end + 1)
                stops = [span.start for span in self.periods if span.start > cue.end]
                return range(cue.start, min([ending.start() if ending else len(text), *stops]))
        return range(0)

    @property
    def topic(self) -> str:
        """The text without its periods and places."""
        spans = [replace(span, start=self._start_of(span)) for span in self.periods]
        return tidy(_blanked(self.text, [*spans, *self.places])) or self.text

    def quote(self, span: Span) -> str:
        return self.text[self._start_of(span) : span.end].strip()

    def _start_of(self, span: Span) -> int:
        # The digits of a number word stand at its end, so a span can start inside that word.
        start = span.start
        while start and self.plain[start - 1] == " " and self.text[start - 1 : start + 1].isalpha():
            start -= 1
        return start

    def positions(self, spans: Iterable[Span]) -> list[int]:
        """Which words lie in any of the spans."""
        found: set[int] = set()
        for start, end in ((span.start, span.end) for span in spans):
            found.update([n for n, word in enumerate(self.words) if start < word.end and word.start < end])
        return sorted(found)


def _list_end(text: str, start: int, spans: Iterable[Span]) -> int | None:
    """Where the list of `spans` that begins at `start` ends, if one begins there."""
    end = None
    for span in (span for span in spans if span.start >= start):
        if not _LIST_GAP.fullmatch(text, end or start, span.start):
            break
        end = span.end
    return end


def _blanked(text: str, spans: Iterable[Span]) -> str:
    for span in spans:
        text = text[: span.start] + "\0" * (span.end - span.start) + text[span.end :]
    return text


def cleaned(raw: str) -> str:
    """The question on one line, without invisible characters. Raises InputError if it is empty or too long."""
    if len(raw) > MAX_QUESTION_LENGTH:
        raise InputError(f"The question has {len(raw)} characters; the limit is {MAX_QUESTION_LENGTH}")
    visible = "".join(c for c in unicodedata.normalize("NFKC", raw) if unicodedata.category(c) not in ("Cf", "Cs"))
    if not (text := tidy(visible)[:MAX_QUESTION_LENGTH]):
        raise InputError("The question is empty")
    return text


def read_question(raw: str, lexicon: Lexicon, today: date | None = None) -> Question:
    text = cleaned(raw)
    folded, today = fold(text), today or date.today()
    language = lexicon.language_of(TOKEN.findall(folded))
    numeric = with_digits(folded, language)
    if rank := find_rank(numeric):  # Its number would otherwise be matched with labels.
        numeric = _blanked(numeric, [rank])
    periods = find_periods(numeric, text, language, today)
    places = find_places(_blanked(folded, periods), text, lexicon.places, lexicon.ordinary, language)
    countries = find_countries(_blanked(folded, places), lexicon.countries)
    countries += (PlaceSpan(*match.span(), "usa", ()) for match in _UNITED_STATES.finditer(text))
    plain = _blanked(numeric, periods)
    numbers = find_numbers(_blanked(plain, places), language)
    thresholds = [number for number in numbers if number.comparator]
    cues = find_cues(_blanked(plain, [*places, *thresholds]))
    roles: dict[Role, Iterable[Span]] = {"period": periods, "place": places, "threshold": thresholds}
    words = tuple(_words(numeric, language, roles, lexicon)) or (Word("?", "?", 0, len(text), "stop"),)
    words = tuple(_with_usa(words, countries))
    words += tuple(_implied_inhabitants(words, places))
    return Question(
        text,
        language,
        today,
        plain,
        words,
        tuple(periods),
        tuple(places),
        tuple(countries),
        tuple(numbers),
        tuple(cues),
        rank,
    )


def _with_usa(words: Sequence[Word], countries: Sequence[PlaceSpan]) -> Iterator[Word]:
    """The country, where 'us' would pass for a function word."""
    ends = {country.start: country.end for country in countries if country.name == "usa"}
    return (Word("usa", "usa", own.start, ends[own.start], "content") if own.start in ends else own for own in words)


def _implied_inhabitants(words: Sequence[Word], places: Sequence[PlaceSpan]) -> Iterator[Word]:
    """'Hoeveel Rotterdammers zijn er?' has no topic but the people that its place word stands for."""
    if not any(word.role == "content" and word.whole not in FILLER_WORDS for word in words):
        names = {place.name for place in places}
        for word in words:
            if word.role == "place" and names.intersection(derived_from(word.whole)):
                yield Word("inwoners", "inwoners", word.start, word.end, "content")


def _words(text: str, language: Language, roles: dict[Role, Iterable[Span]], lexicon: Lexicon) -> Iterator[Word]:
    for match in TOKEN.finditer(text):
        whole = normal_form(match[0])
        role: Role = "stop" if whole in STOP_WORDS else "content"
        role = next(
            (
                name
                for name, spans in roles.items()
                if any(s.start < match.end() and match.start() < s.end for s in spans)
            ),
            role,
        )
        for part in lexicon.parts(whole, language) if role == "content" else (whole,):
            yield Word(part, whole, *match.span(), role)
