"""Says labels and periods as a person might."""

import random
import re
from collections import defaultdict

from babel.dates import get_month_names

from cbsqa.kg_builder.thesaurus import country_concepts, everyday_concepts
from cbsqa.retrieval.labels import without_code
from cbsqa.retrieval.words import STOP_WORDS
from cbsqa.sources.periods import Period
from cbsqa.text import Language

_QUARTERS = {"nl": ("eerste", "tweede", "derde", "vierde"), "en": ("first", "second", "third", "fourth")}


class Phraser:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._others: dict[tuple[str, Language, Language], list[str]] = defaultdict(list)
        for concept in (*everyday_concepts(), *country_concepts()):
            for head in concept.preferred:
                for other in (*concept.preferred, *concept.alternatives):
                    if other != head:
                        self._others[head.text.lower(), head.language, other.language].append(other.text)

    def label(self, title: str, source: Language, target: Language, freedom: float) -> str | None:
        """`freedom` is the chance that a word is replaced or dropped. None if a word cannot be translated."""
        plain = re.sub(r"\([^)]*\)?|(?i:^totaa?le?\b:?(?=.))", " ", without_code(title)).lower()
        words = re.findall(r"[\w%+'-]+", plain) or [title.lower()]
        said, position = [], 0
        while position < len(words):
            length = 2 if (" ".join(words[position : position + 2]), source, target) in self._others else 1
            word, position = " ".join(words[position : position + length]), position + length
            others = self._others.get((word, source, target))
            if others and (source != target or self._chance.random() < freedom):
                said.append(self._chance.choice(others[:4]))
            elif source != target and word.isalpha() and len(word) > 3 and word not in STOP_WORDS:
                return None
            elif source == target or word not in STOP_WORDS:
                said += [word] * (len(words) < 4 or not word.isalpha() or self._chance.random() > freedom / 3)
        return " ".join(said) or None

    def period(self, period: Period, language: Language) -> str | None:
        year, month = period.start.year, period.start.month
        if period.grain == "month":
            name = get_month_names("wide", locale=language)[month]
            return f"{self._chance.choice([name, name, name[:3]])} {year}".replace("maa ", "mrt ")
        if period.grain == "quarter":
            ordinal = _QUARTERS[language][month // 3]
            spelled = f"het {ordinal} kwartaal van {year}" if language == "nl" else f"the {ordinal} quarter of {year}"
            return self._chance.choice([spelled, f"Q{month // 3 + 1} {year}"])
        return {"year": str(year), "school-year": f"{year}/{year + 1}"}.get(period.grain)

    def with_typo(self, text: str) -> str:
        if not (long_words := list(re.finditer(r"\b[a-z]{8,}\b", text))):
            return text
        word = self._chance.choice(long_words)
        at = self._chance.randrange(word.start() + 1, word.end() - 1)
        return text[:at] + self._chance.choice(["", text[at] * 2]) + text[at + 1 :]
