"""What to offer while the reader types."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec

from cbsqa.answers.wording import member_text
from cbsqa.engine import Engine
from cbsqa.sources.tables import Dimension
from cbsqa.text import Language, fold
from cbsqa.web import graph_hints
from cbsqa.web.members import matching_members, member_hint

_SHOWN = 7
_COMPLETIONS = 3
_SHORTEST_PREFIX = 3


class Suggestion(msgspec.Struct):
    text: str
    hint: str = ""
    code: str | None = None


def member_suggestions(dimension: Dimension, typed: str, language: Language) -> list[Suggestion]:
    return [
        Suggestion(member_text(dimension, member, language), member_hint(dimension, member, language), member.code)
        for member in matching_members(dimension, typed)[:_SHOWN]
    ]


def _completions(engine: Engine, typed: str, language: Language) -> list[str]:
    """The text with its last word finished as a word of the labels, as a place, or as a graph's label."""
    if not (last := re.search(rf"[^\W\d_]{{{_SHORTEST_PREFIX},}}$", typed)):
        return []
    if engine.is_graph:
        return graph_hints.completions(whole, typed, last) if (whole := engine.graph.index.whole) else []
    lexicon, prefix = engine.index.matcher.index.names.lexicon, fold(last[0])
    counts = lexicon.counts[language]
    words = [word for word in counts if word.startswith(prefix) and word not in lexicon.places]
    places = sorted((name for name in lexicon.places if name.startswith(prefix)), key=len)
    known = [name for name in places if "municipality" in lexicon.places[name] or "province" in lexicon.places[name]]
    endings = [*map(str.title, known[:_COMPLETIONS]), *sorted(words, key=lambda word: -counts[word])[:_COMPLETIONS]]
    # A question rarely starts with its place.
    endings.sort(key=lambda ending: ending.islower(), reverse=last.start() == 0)
    return [typed[: last.start()] + ending for ending in endings][:_COMPLETIONS]


def question_suggestions(engine: Engine, typed: str, language: Language, examples: Sequence[str]) -> list[Suggestion]:
    words = fold(typed).split()

    def fits(text: str) -> bool:
        return all(word in fold(text) for word in words)

    def measures(topic: str) -> Iterator[Suggestion]:
        for info in [] if engine.is_graph else engine.search_tables(topic, 3):
            titles = (measure.full_title for measure in engine.index.graph.table(info.id).measures)
            yield from (Suggestion(title, info.title) for title in islice(filter(fits, titles), 2))

    if not words:
        return []
    completions = _completions(engine, typed, language)
    found = [*map(Suggestion, filter(fits, examples)), *map(Suggestion, completions)]
    first: dict[str, Suggestion] = {}
    for suggestion in (*found, *measures(completions[0] if completions else typed)):
        first.setdefault(fold(suggestion.text), suggestion)
    first.pop(" ".join(words), None)
    return list(first.values())[:_SHOWN]
