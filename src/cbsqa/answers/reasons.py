"""Why a question gets no figure, in both languages."""

from collections.abc import Sequence

from cbsqa.models.gaps import Gap
from cbsqa.sources.regions import LEVEL_NAMES, LEVELS
from cbsqa.sources.tables import Table
from cbsqa.text import Bilingual, listing

NOTHING_FOUND = Bilingual(
    "Geen tabel in deze index beantwoordt deze vraag.", "No table in this index answers this question."
)
CLOSEST_ONLY = Bilingual("Ik heb geen zekere lezing van de vraag.", "I have no sure reading of the question.")
SEVERAL_READINGS = Bilingual(
    "Ik weet niet zeker welk cijfer je bedoelt. Kies een lezing of maak de vraag preciezer.",
    "I am not sure which figure you mean. Choose a reading, or make the question more precise.",
)
RANKED_CHANGE = Bilingual(
    "Ik kan cijfers rangschikken, maar geen veranderingen. Kies een lezing om ze naast elkaar te zien.",
    "I can rank figures, but not changes. Choose a reading to see them side by side.",
)
NO_MOMENT = Bilingual(
    "Ik kan niet bepalen wanneer dat was. Vraag naar het hoogste of laagste cijfer, of naar een reeks jaren.",
    "I cannot tell when that was. Ask for the highest or lowest figure, or for a range of years.",
)


def _quoted(words: Sequence[str]) -> Bilingual:
    quoted = [f"‘{word}’" for word in words]
    return Bilingual(listing(quoted, "nl"), listing(quoted, "en"))


def joined(*reasons: Bilingual) -> Bilingual:
    return Bilingual(*(" ".join(filter(None, sentences)) for sentences in zip(*reasons, strict=True)))


def not_covered(words: Sequence[str], table: Table) -> Bilingual:
    if not words:
        return Bilingual("", "")
    quoted, name = _quoted(words), f"{table.info.id} ({table.info.title})"
    return Bilingual(
        f"In de best passende tabel, {name}, vind ik niets voor {quoted.nl}.",
        f"In the closest table, {name}, I find nothing for {quoted.en}.",
    )


def level_only(words: str) -> Bilingual:
    return Bilingual(
        f"‘{words}’ vraagt om een verandering, maar ik vind één periode. Kies een lezing of noem twee perioden.",
        f"‘{words}’ asks for a change, but I find one period. Choose a reading, or name two periods.",
    )


def no_rate(words: str, table: Table) -> Bilingual:
    return joined(
        not_covered([words], table), Bilingual("Ik reken cijfers niet zelf om.", "I do not convert figures to rates.")
    )


def other_class(title: str) -> Bilingual:
    return Bilingual(
        f"De tabel heeft de gevraagde groep niet als één cijfer; ‘{title}’ is een andere groep.",
        f"The table has no single figure for the group you ask about; ‘{title}’ is a different group.",
    )


def partly_covered(words: Sequence[str], table: Table) -> Bilingual:
    quoted = _quoted(words)
    return Bilingual(
        f"Tabel {table.info.id} heeft maar een deel van {quoted.nl}.",
        f"Table {table.info.id} has only part of {quoted.en}.",
    )


def ungrouped(place: str, table: Table) -> Bilingual:
    return Bilingual(
        f"Tabel {table.info.id} zegt niet welke regio's in ‘{place}’ liggen. Noem ze, of laat de plaats weg.",
        f"Table {table.info.id} does not say which regions lie in ‘{place}’. Name them, or leave the place out.",
    )


def namesakes(titles: Sequence[str]) -> Bilingual:
    quoted = _quoted(titles)
    return Bilingual(f"Meer plaatsen hebben deze naam: {quoted.nl}.", f"Several places have this name: {quoted.en}.")


def withdrawn(table: Table) -> Bilingual:
    return Bilingual(
        f"Het CBS levert geen cijfers (meer) voor tabel {table.info.id}.",
        f"CBS does not serve figures for table {table.info.id} any more.",
    )


def gap_reason(gaps: Sequence[Gap], table: Table) -> Bilingual:
    missing = not_covered([gap.words for gap in gaps if gap.kind in ("period", "place", "condition")], table)
    return joined(missing, *dict.fromkeys(_detail(gap, table) for gap in gaps))


def _detail(gap: Gap, table: Table) -> Bilingual:
    if gap.kind == "date":
        return Bilingual(
            f"De datum ‘{gap.words}’ is dubbelzinnig of bestaat niet; schrijf de maand voluit.",
            f"The date ‘{gap.words}’ is ambiguous or does not exist; spell out the month.",
        )
    if gap.kind == "scope":
        return Bilingual(
            f"De best passende tabel gaat alleen over Caribisch Nederland: {gap.words}.",
            f"The closest table is only about the Caribbean Netherlands: {gap.words}.",
        )
    if gap.kind == "few regions":
        return Bilingual(
            f"De best passende tabel, {table.info.id}, heeft maar {gap.words} regio's van dit niveau.",
            f"The closest table, {table.info.id}, has only {gap.words} regions of this level.",
        )
    if gap.kind != "place":
        return Bilingual("", "")
    levels = [LEVEL_NAMES[level] for level in LEVELS if any(level in d.by_level for d in table.of_kind("region"))]
    if not levels:
        return Bilingual("Die tabel heeft geen regionale cijfers.", "That table has no regional figures.")
    nl, en = listing([level.nl for level in levels], "nl"), listing([level.en for level in levels], "en")
    return Bilingual(f"Die tabel heeft cijfers per {nl}.", f"That table has figures by {en}.")
