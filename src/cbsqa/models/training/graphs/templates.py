"""Fills the sentence frames in data/graph-wordings.txt, and makes the result grammatical."""

import random
import re
from functools import cache
from importlib.resources import files
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from cbsqa.text import GRAPH_LANGUAGES, GraphLanguage, tidy

MARKS = re.compile(r'[][{}|~^°"=]')
"""What the frames use. A name or value that holds one is not asked about."""
NAME_END, POSSESSED = "^", "°"
NUMBERED = re.compile(r"\[([^]/]*)/([^]]*)\]")
_MAY_BE_EMPTY = ("v.prep", "v.after", "t.o", "r.o")
_SPECIFIC_SHARE = 0.6
_VOWELS = dict(zip("aıâeiouöü", "ıııiiuuüü", strict=True))
_UNITS = "sıfır bir iki üç dört beş altı yedi sekiz dokuz".split()
_TENS = "yüz on yirmi otuz kırk elli altmış yetmiş seksen doksan".split()


class UnsayableError(Exception):
    """What was drawn from the graph does not suit the drawn frame or language."""


@cache
def _wordings() -> dict[tuple[str, GraphLanguage], list[str]]:
    blocks = files("cbsqa").joinpath("data", "graph-wordings.txt").read_text("utf-8").split("\n\n")[1:]
    return {
        (key, language): line.split("|")
        for key, *lines in map(str.splitlines, blocks)
        for language, line in zip(GRAPH_LANGUAGES, lines, strict=True)
    }


def fill(chance: random.Random, language: GraphLanguage, key: str, about: str = "", **slots: Any) -> str:
    """One of the key's wordings that has all it needs. The schema word `about` may have wordings of its own."""
    given, specific = SimpleNamespace(**slots), _wordings().get((f"{key}: {about}", language), [])

    def usable(wordings: list[str]) -> list[str]:
        needs = ((own, re.findall(r"{([\w.]+)}", own)) for own in wordings)
        return [own for own, names in needs if all(n in _MAY_BE_EMPTY or attrgetter(n)(given) for n in names)]

    general = usable(_wordings().get((key, language), []))
    if not (wordings := (chance.random() < _SPECIFIC_SHARE and usable(specific)) or general):
        raise UnsayableError
    return chance.choice(wordings).format(**slots)


def numbered(text: str, plural: bool) -> str:
    return NUMBERED.sub(r"\2" if plural else r"\1", text)


def finished(text: str, language: GraphLanguage) -> str:
    text = tidy(numbered(text, False))
    if language == "tr":
        while ending := re.search(r" ?~(sI|lAr|In|DAn|DA|A|I|mI)", text):
            text = _with_ending(text[: ending.start()], ending[1]) + text[ending.end() :]
    if language == "es":
        text = re.sub(r"\b(d)e el\b|\b(a) el\b", lambda found: "del" if found[1] else "al", text)
    text = re.sub(rf"[{POSSESSED}{NAME_END}]| (?=[?,]|\.$)", "", text)
    text = re.sub(r"^i(?=.*[?.]$)", "İ", text) if language == "tr" else text
    return re.sub(r"^¿?[a-zçşöü](?=.*[?.]$)", lambda first: first[0].upper(), text)


def _spoken_end(text: str) -> str:
    """A Turkish ending follows the sound of a number's last word."""
    if not (digits := re.search(r"\d+$", text.replace(".", ""))):
        return text
    number = int(digits[0])
    if number % 10 or not number:
        return _UNITS[number % 10]
    return _TENS[number // 10 % 10] if number % 1000 else "bin" if number % 10**6 else "milyon"


def _with_ending(text: str, ending: str) -> str:
    is_name, is_possessed, stem = text.endswith(NAME_END), text.endswith(POSSESSED), text.rstrip(NAME_END + POSSESSED)
    if is_possessed and ending in ("sI", "lAr"):
        bare = re.sub(r"ğ$", "k", re.sub(r"(?:(?<=[aeıioöuü])s)?[ıiuü]$", "", stem))
        return text if ending == "sI" else _with_ending(_with_ending(bare, "lAr"), "sI")
    sound = _spoken_end(stem.lower().rstrip("\"'.)!")) or "e"
    high = next((_VOWELS[letter] for letter in reversed(sound) if letter in _VOWELS), "i")
    if ending == "mI":
        return f"{stem} m{high}"
    if sound[-1] in _VOWELS:
        buffers = {"In": "n", "A": "y", "I": "y"} | dict.fromkeys(("A", "I", "DA", "DAn") * is_possessed, "n")
        added = buffers.get(ending, "") + ending
    else:
        added = ending.removeprefix("s")
        if added[0] in "AI" and not is_name:
            softened = {"k": "ğ", "p": "b", "ç": "c"}
            stem = re.sub(r"(?<=\w{2}[aeıioöuü])[kpç]$", lambda last: softened[last[0]], stem)
            stem = re.sub(r"(?<=[şn]eh)ir$", "r", stem)
    sounds = {"I": high, "A": "a" if high in "ıu" else "e", "D": "t" if sound[-1] in "çfhkpsşt" else "d"}
    apostrophe = "'" * (is_name and not stem.endswith("'"))
    return stem + apostrophe + "".join(sounds.get(own, own) for own in added) + POSSESSED * (ending == "sI")
