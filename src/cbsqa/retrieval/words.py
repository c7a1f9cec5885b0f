"""Words, stems and the parts of Dutch compounds."""

import math
import re
import threading
from collections.abc import Mapping
from functools import lru_cache

import Stemmer

from cbsqa.text import Language, fold

TOKEN = re.compile(
    r"[0-9]{1,3}(?:[ .,]000)+(?![0-9])|[0-9]+(?:e|ste|de|st|nd|rd|th)\b|[0-9]+(?:[.,][0-9]+)*|[^\W\d_]+(?:'s\b)?|[%€]"
)

FUNCTION_WORDS: dict[Language, frozenset[str]] = {
    "nl": frozenset(
        """aan al als ben bij binnen daar daarvan dan dat de deze die dit doen door dus echt een eens eigenlijk elk
        elke en er even gaan gaat geef geweest geworden ging gingen graag had hadden heb hebben heeft hem hen het hier
        hij hoe hoeveel hun ik in is je jij jullie kan kon kun kunnen kunt maar me men met mij mijn moet na naar nog
        nou of om ons onze ook op over precies qua s te ten ter tijdens toen toon tot tussen u uit van vanuit
        vertel volgens voor waar waarbij waarin waarvan wanneer waren was wat we wel welk welke werd werden weten wie
        wij wil worden wordt zal ze zich zij zijn zo zoals zou zullen""".split()
    ),
    "en": frozenset(
        """a about according across among an and any are as at be been being between both but by can could did do does
        during each for from give had has have how i if in into is it its like many me much my of on or our please s
        should show so such tell than that the their them there these they this those through to us was we were what
        when where which while who whose will with within would you""".split()
    ),
}
STOP_WORDS = FUNCTION_WORDS["nl"] - {"men"} | FUNCTION_WORDS["en"]
NEGATIONS = frozenset("niet geen zonder nooit excl exclusief not no non without never excluding".split())
FILLER_WORDS = frozenset(
    """aantal aantallen bedrag bedroeg bedraagt betaal betaalde cijfer cijfers getal groot hoeveelheid hoog jaar kwam
    kwamen lag lagen ligt mensen nederlanders nederlands nederlandse ongeveer periode personen staan staat stond
    stonden telde telt totaal totale zit zat zaten amount approximately big dutch figure figures get got high large
    level number people period persons rate recorded reported roughly statistics total value year""".split()
)
"""Words that may help to choose a label, but that ask for nothing by themselves."""
_SAME_WORDS = {"%": "procent", "€": "euro"} | {
    word: str(number)
    for words in (
        "twee drie vier vijf zes zeven acht negen tien",
        "tweede derde vierde vijfde zesde zevende achtste negende tiende",
        "two three four five six seven eight nine ten",
        "second third fourth fifth sixth seventh eighth ninth tenth",
    )
    for number, word in enumerate(words.split(), 2)
}
_NOT_A_PART = STOP_WORDS | set(
    """heid heden lijk lijke baar bare ing ingen schap isch ische ring ling lingen ver ont her den ten sen ren len end
    ende eren atie sie tie ter ers gen ken pen ven oor ste der aar are ale ele ine ist ies nen ige ion ent ant pro con
    ting ding king ning ping sing ving tief tieve""".split()
)
AGE_WORDS = {
    word: ages
    for words, ages in (
        ("baby babies zuigelingen infants", (0, 1)),
        ("peuters kleuters toddlers", (0, 6)),
        ("kinderen kids jongens meisjes children boys girls minderjarigen minderjarige minors", (0, 20)),
        ("tieners pubers teenagers teens", (10, 20)),
        ("jongeren jeugd jonge youth young youngsters", (0, 27)),
        ("jongvolwassenen jongvolwassen", (15, 30)),
        ("twintigers twenties", (20, 30)),
        ("dertigers thirties", (30, 40)),
        ("veertigers forties", (40, 50)),
        ("vijftigers fifties", (50, 60)),
        ("zestigers sixties", (60, 70)),
        ("zeventigers seventies", (70, 80)),
        ("tachtigers eighties hoogbejaarden", (80, 90)),
        ("volwassenen volwassen adults", (18, math.inf)),
        ("ouderen oudere bejaarden senioren gepensioneerden elderly seniors pensioners", (65, math.inf)),
    )
    for word in words.split()
}
"""The ages that a word roughly stands for. Tables name only the ages."""
_STEMMERS = {"nl": Stemmer.Stemmer("dutch"), "en": Stemmer.Stemmer("english"), "es": Stemmer.Stemmer("spanish")}
_STEMMER_LOCK = threading.Lock()  # A Snowball stemmer keeps state between calls.


def normal_form(token: str) -> str:
    if re.fullmatch(r"[0-9]{1,3}(?:[ .,][0-9]{3})+|[0-9]+[a-z]+", token):
        return re.sub(r"\D", "", token)
    return _SAME_WORDS.get(token) or token.removesuffix("'s").replace(",", ".")


def content_words(text: str) -> list[str]:
    return [word for word in map(normal_form, TOKEN.findall(fold(text))) if word not in STOP_WORDS]


def snowball(word: str, language: str) -> str:
    with _STEMMER_LOCK:
        return _STEMMERS[language].stemWord(word)


@lru_cache(maxsize=200_000)
def stem(word: str, language: Language) -> str:
    if len(word) <= 3 or not word.isalpha():
        return word
    found = snowball(word, language)
    return found if len(found) >= 3 else word


class CompoundSplitter:
    """Splits a word into known words, preferring few and frequent parts."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self.parts = lru_cache(maxsize=200_000)(self._split)

    def _weight(self, part: str) -> float:
        count = 0 if part in _NOT_A_PART else self._counts.get(part, 0)
        # Three letters occur inside other words by chance, so they must be a common word.
        return math.log1p(count) + len(part) / 2 if count >= (1 if len(part) > 3 else 3) else 0

    def _split(self, word: str) -> tuple[str, ...]:
        best: tuple[float, tuple[str, ...]] = (0, (word,))
        for cut in range(3, len(word) - 2) if word.isalpha() and 7 <= len(word) <= 50 else ():
            start, rest = word[:cut], word[cut:]
            heads = [start.removesuffix(link) for link in ("s", "e", "en", "")]
            if not (head := max((h for h in heads if len(h) >= 3), key=self._weight)) or not self._weight(head):
                continue
            tail = self.parts(rest)
            weights = [self._weight(part) for part in (head, *tail)]
            if all(weights):
                best = max(best, (sum(weights) / len(weights) + min(weights), (*self.parts(head), *tail)))
        return best[1]
