"""The words of a question to a graph, in English, Dutch, Spanish or Turkish."""

import re
from functools import cache
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from cbsqa.retrieval.graphs.glosses import glosses
from cbsqa.retrieval.words import FUNCTION_WORDS, stem
from cbsqa.text import GRAPH_LANGUAGES, GraphLanguage, fold

TOKEN = re.compile(r"[^\W_]+(?:\+\+|#)?")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|“([^”]+)”|«([^»]+)»|['‘](\S.*?)['’](?!\w))""")
_NAME_GOES_ON = re.compile(r"['’]| [A-ZÀ-Þ]")

STOP_WORDS: dict[GraphLanguage, frozenset[str]] = {
    "en": FUNCTION_WORDS["en"] - {"us"} | set("all also find list name whom some one other".split()),
    "nl": FUNCTION_WORDS["nl"] | set("alle noem lijst wiens waarop geven laat zien".split()),
    "es": frozenset(
        """a al como con cual cuales cuando cuanta cuantas cuanto cuantos cuya cuyo dame de del dime donde el en entre
        era es esta estan este fue fueron ha han hay la las le lo los me muestra muestrame nuestra nuestras nuestro
        nuestros o para por que quien quienes se son su sus tenemos tiene tienen toda todas todo todos un una
        y""".split()
    ),
    "tr": frozenset(
        """bana bir bizim bu butun da de gore goster hangi hangileri hangileridir hangisi hangisidir icin ile kac kactır
        kadar kim kimdir kimin kimler kimlerdir listele mi midir mı mıdır mu mudur ne nedir neler nelerdir nerede
        nerededir neresi neresidir olan olarak sahip tane tarafından tum var vardır ve ver veya zaman""".split()
    ),
}
_NEGATIONS: dict[GraphLanguage, str] = {
    "en": r"not?|non|without|never|nobody|none|neither|nor|except|excluding|t|lack(s|ing)?|missing",
    "nl": r"niet|geen|zonder|nooit|niemand|behalve|ontbre.*",
    "es": r"no|ni|sin|nunca|ningun[ao]?|nadie|excepto|falta.*|carec.*",
    "tr": r"degil.*|yok.*|hicbir.*|haric|dısında.*|.+(m[ae]y[ae]n|m[ae]m[ıi]s|m[ıiu]yor|m[ae]d[ıi]|s[ıiu]z$).*",
}


class Word(NamedTuple):
    text: str
    term: str
    start: int
    end: int
    stop: bool
    capital: bool
    """Whether it has a capital that its place in the sentence does not explain."""
    quoted: bool
    negates: bool = False
    glosses: tuple[str, ...] = ()
    """In English, for a word of another language."""


def term_of(word: str) -> str:
    """Labels are mostly English, so every word is stemmed as English."""
    return stem(word, "en")


def label_words(label: str) -> list[str]:
    return TOKEN.findall(fold(label))


def quotations(text: str) -> list[tuple[int, int]]:
    return [match.span(match.lastindex or 0) for match in _QUOTED.finditer(text)]


@cache
def _identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(GRAPH_LANGUAGES)
    return identifier


def language_of(text: str) -> GraphLanguage:
    """Names and quotations are mostly English, so they do not count. A few keywords are taken for English."""
    words = TOKEN.findall(_QUOTED.sub(" ", text))
    plain = [word.lower() for n, word in enumerate(words) if not n or word.islower() or text.isupper()]
    scores = dict(_identifier().rank(" ".join(["", *plain, ""])))

    def evidence(language: GraphLanguage) -> float:
        function_words = sum(fold(word) in STOP_WORDS[language] for word in plain)
        return scores[language] + 5 * function_words + 3 * (language == "en") + 20 * (language == "es" and "¿" in text)

    return max(GRAPH_LANGUAGES, key=evidence)


def words_of(text: str, language: GraphLanguage) -> list[Word]:
    quotes, folded, words = quotations(text), fold(text), list[Word]()
    for match in TOKEN.finditer(folded):
        start, end = match.span()
        # Turkish hangs its endings on a name with an apostrophe.
        ending = language == "tr" and start > 1 and folded[start - 1] == "'" and folded[start - 2] != " "
        abbreviation = end - start > 1 and text[start:end].isupper() and not text.isupper()
        stop = (match[0] in STOP_WORDS[language] and not abbreviation) or (ending and text[start].islower())
        quoted = any(first <= start < last for first, last in quotes)
        is_negation = bool(re.fullmatch(_NEGATIONS[language], match[0])) or folded.startswith("other than", start)
        negates = is_negation and not quoted and text[start].islower()
        # The first word has a capital anyway: it is a name's if an ending or another capital follows.
        capital = text[start].isupper() and bool(words or (not stop and _NAME_GOES_ON.match(text, end)) or abbreviation)
        english = () if ending else glosses(text[start:end], language)
        words.append(Word(match[0], term_of(match[0]), start, end, stop, capital, quoted, negates, english))
    return words if _capitals_tell(text, words) else [word._replace(capital=False) for word in words]


def _capitals_tell(text: str, words: list[Word]) -> bool:
    """Where every word has a capital, also the function words, capitals say nothing."""
    has_lower = any(word.text.isalpha() and text[word.start].islower() for word in words)
    is_title = not has_lower and sum(word.capital and word.stop for word in words) >= 2
    return not (is_title or (text.isupper() and len(words) > 2))
