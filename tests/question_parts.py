"""Small tables and a lexicon of their own, to read questions against."""

from collections import defaultdict
from datetime import date

from cbsqa.kg_builder.thesaurus import Phrase
from cbsqa.retrieval.lexicon import Lexicon
from cbsqa.retrieval.question import read_question
from cbsqa.sources.tables import Dimension, Member

TODAY = date(2025, 6, 15)


def dimension(kind, titles):
    return Dimension(kind, kind, kind, tuple(Member(code, title) for code, title in titles.items()))


REGIONS = dimension(
    "region",
    {
        "NL01": "Nederland",
        "NL00": "Totaal",
        "LD01": "Noord-Nederland (LD)",
        "LD02": "Oost-Nederland (LD)",
        "LD03": "West-Nederland (LD)",
        "PV20": "Groningen (PV)",
        "PV21": "Fryslân (PV)",
        "PV26": "Utrecht (PV)",
        "PV27": "Noord-Holland (PV)",
        "PV28": "Zuid-Holland (PV)",
        "PV29": "Zeeland (PV)",
        "PV30": "Noord-Brabant (PV)",
        "PV31": "Limburg (PV)",
        "CR01": "Oost-Groningen (CR)",
        "CR19": "Alkmaar en omgeving (CR)",
        "CR24": "Het Gooi en Vechtstreek (CR)",
        "CR31": "Zeeuwsch-Vlaanderen (CR)",
        "CR35": "Noordoost-Noord-Brabant (CR)",
        "ES08": "Noord-Holland Zuid (ES)",
        "GM0003": "Appingedam",
        "GM0014": "Groningen (gemeente)",
        "GM0106": "Assen",
        "GM0164": "Hengelo (O.)",
        "GM0166": "Kampen",
        "GM0248": "Hengelo (Gld.)",
        "GM0344": "Utrecht (gemeente)",
        "GM0361": "Alkmaar",
        "GM0363": "Amsterdam",
        "GM0373": "Bergen (NH.)",
        "GM0406": "Huizen",
        "GM0518": "'s-Gravenhage (gemeente)",
        "GM0546": "Leiden",
        "GM0599": "Rotterdam",
        "GM0664": "Goes",
        "GM0748": "Bergen op Zoom",
        "GM0753": "Best",
        "GM0758": "Breda",
        "GM0796": "'s-Hertogenbosch",
        "GM0820": "Nuenen, Gerwen en Nederwetten",
        "GM0893": "Bergen (L.)",
        "GM0897": "Born",
        "GM1900": "Súdwest-Fryslân",
        "GM9002": "Sint Eustatius",
        "WK059901": "Wijk 01 Centrum",
        "WK075800": "Centrum",
        "WK168502": "Wijk 02 Zeeland",
        "BU05990845": "Kralingen",
        "BU05991017": "Kop van Zuid",
        "BU0363AA01": "De Pijp",
        "BU07580101": "Industrie",
        "BU07580102": "De Bouw",
        "BU07580103": "Lies",
    },
)


def _lexicon():
    levels = defaultdict(list)
    for name, members in REGIONS.by_place.items():
        levels[name] += dict.fromkeys(REGIONS.levels[member.code] for member in members)
    labels = [
        Phrase("inwoners van industrie, bouw en centrum, kop van zuid, huizen, werkloosheid, omzet", "nl"),
        Phrase("population, inflation, unemployment, exports, prices, quarter, week, year, month", "en"),
    ]
    return Lexicon.gather(labels, [], dict(levels))


LEXICON = _lexicon()


def read(text):
    return read_question(text, LEXICON, TODAY)
