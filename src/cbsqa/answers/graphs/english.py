"""Enough English grammar to put a graph's labels in a sentence."""

import re
from typing import Literal

Role = Literal["noun", "verb", "complement", "other"]
"""How a relation's label reads: "with director", "that directed", "that is directed by", or none of these."""

_PREPOSITIONS = frozenset("about after as at before by for from in into of on to under with".split())
_ACTIVE = frozenset(
    "acted appeared competed contributed died fought graduated lived participated spoke starred studied worked".split()
)
_IRREGULAR = frozenset("born bought built drove led made met sang sent sold taught underwent won wrote".split())
# A list, since the ending does not tell "follows" from "awards".
_PRESENT = frozenset(
    "adjoins affects attends borders buys cites concerns contains covers creates crosses directs employs features "
    "feeds fits follows grows holds includes knows leads likes loves makes manages mentions offers operates orders "
    "owns plays precedes produces provides replaces requires sells serves speaks supervises supplies supports teaches "
    "treats uses visits writes".split()
)


def _is_present(word: str) -> bool:
    return bool(re.search(r"[^su]s$", word))


def role_of(label: str) -> Role:
    first, *rest = label.split() or [label]
    if rest and rest[-1] in _PREPOSITIONS:
        return "verb" if first in _ACTIVE or (_is_present(first) and rest[-1] != "of") else "complement"
    if first in _PRESENT or first in _PREPOSITIONS:
        return "other" if rest else "verb" if first in _PRESENT else "complement"
    return "verb" if not rest and (first in _IRREGULAR or re.fullmatch(r"\w\w+[^e]ed", first)) else "noun"


def with_article(noun: str) -> str:
    return f"{'an' if re.match(r'(?!uni|us[eu]|eu)[aeiou]', noun) else 'a'} {noun}"


def plural(noun: str) -> str:
    def ending(found: re.Match[str]) -> str:
        word = found[0]
        if irregular := {"person": "people", "child": "children", "staff": "staff", "crew": "crew"}.get(word):
            return irregular
        if re.search(r"[^aeiou]y$", word):
            return f"{word[:-1]}ies"
        return word if _is_present(word) else word + ("es" if re.search(r"(s|x|ch|sh)$", word) else "s")

    return re.sub(r"[a-z]{3,}(?= of | \(|$)", ending, noun, count=1)


def after_plural(predicate: str) -> str:
    """Turns "works in" into "work in", and "is part of" into "are part of"."""
    first, space, rest = predicate.partition(" ")
    stem = re.sub(r"(?<=ss|ch|sh)es$|(?<=[^su])s$", "", re.sub(r"(?<=\w\w)ies$", "y", first))
    return ("are" if first == "is" else stem) + space + rest
