"""The fixed words of a graph answer, in English, Dutch, Spanish and Turkish."""

from typing import NamedTuple

from cbsqa.text import GraphLanguage


class Phrase(NamedTuple):
    en: str
    nl: str
    es: str
    tr: str

    def say(self, language: GraphLanguage, *parts: object) -> str:
        return getattr(self, language).format(*parts)


ANYTHING = Phrase("anything", "alles", "todo", "her şey")
SOMETHING = Phrase("something", "iets", "algo", "bir şey")
THING = Phrase("thing", "item", "elemento", "öğe")
THIS = Phrase("this {}", "deze {}", "este {}", "bu {}")
SUCH = Phrase("such {}", "zulke {}", "tales {}", "böyle {}")
OF = Phrase("{} of {}", "{} van {}", "{} de {}", "{1} için {0}")
WITH = Phrase("with {}", "met {}", "con {}", "[{}]")
AS = Phrase("{} as {}", "{} als {}", "{} como {}", "{1} olarak {0}")
WITHOUT = Phrase("without {}", "zonder {}", "sin {}", "[{} yok]")
HAS = Phrase("has {}", "heeft {}", "tiene {}", "– {}")
IS = Phrase("is {}", "is {}", "es {}", "– {}")
THERE_IS = Phrase("there is {}", "er is {}", "hay {}", "{} var")
THAT_IS = Phrase("that is {}", "zijnde {}", "que es {}", "[{} olan]")
LINK_TO = Phrase("with ‘{}’ to {}", "met ‘{}’ naar {}", "con ‘{}’ hacia {}", "[‘{}’ → {}]")
LINK_FROM = Phrase("with ‘{}’ from {}", "met ‘{}’ vanuit {}", "con ‘{}’ desde {}", "[‘{}’ ← {}]")
LINK = Phrase("‘{}’ from {} to {}", "‘{}’ van {} naar {}", "‘{}’ de {} a {}", "‘{}’ ({} → {})")
NOT = Phrase("not {}", "niet {}", "no {}", "{} değil")
OTHER_THAN = Phrase("other than {}", "anders dan {}", "distinto de {}", "[{} dışında]")
EXCEPT = Phrase("except any {}", "behalve die {}", "salvo los {}", "{} olanlar hariç")
OR = Phrase(" or ", " of ", " o ", " veya ")
AND = Phrase(" and ", " en ", " y ", " ve ")
IF_ANY = Phrase("{} (if any)", "{} (indien bekend)", "{} (si lo hay)", "{} (varsa)")
ALSO = Phrase("showing {}", "met daarbij {}", "mostrando {}", "yanında {}")
PER = Phrase("per {}", "per {}", "por {}", "{} başına")
WHERE = Phrase("where {}", "waarbij {}", "donde {}", "koşul: {}")
TESTS = {
    "CONTAINS": Phrase("containing {}", "met daarin {}", "que contiene {}", "{} içeren"),
    "STARTS": Phrase("starting with {}", "beginnend met {}", "que empieza por {}", "{} ile başlayan"),
    "ENDS": Phrase("ending in {}", "eindigend op {}", "que termina en {}", "{} ile biten"),
}
FUNCTIONS = {
    "COUNT": Phrase("number of {}", "aantal {}", "número de {}", "{} sayısı"),
    "SUM": Phrase("sum of {}", "som van {}", "suma de {}", "{} toplamı"),
    "AVG": Phrase("average {}", "gemiddelde {}", "promedio de {}", "ortalama {}"),
    "MIN": Phrase("lowest {}", "laagste {}", "mínimo de {}", "en düşük {}"),
    "MAX": Phrase("highest {}", "hoogste {}", "máximo de {}", "en yüksek {}"),
}
DESCENDING = Phrase("by highest {}", "naar hoogste {}", "por mayor {}", "en yüksek {} önce")
ASCENDING = Phrase("by lowest {}", "naar laagste {}", "por menor {}", "en düşük {} önce")
HIGHEST = Phrase("with the highest {}", "met hoogste {}", "con mayor {}", "en yüksek {} olan")
LOWEST = Phrase("with the lowest {}", "met laagste {}", "con menor {}", "en düşük {} olan")
FIRST = Phrase("first {}", "eerste {}", "primeros {}", "ilk {}")
SKIPPING = Phrase("after skipping {}", "na de eerste {}", "tras omitir {}", "{} tanesi atlanarak")
MORE = Phrase("{} more", "nog {}", "{} más", "{} tane daha")
NONE = Phrase("none in the graph", "geen in de graaf", "ninguno en el grafo", "grafta yok")
YES = Phrase("Yes: {}.", "Ja: {}.", "Sí: {}.", "Evet: {}.")
NO = Phrase(
    "Not according to the graph: {}.", "Niet volgens de graaf: {}.", "No según el grafo: {}.", "Grafa göre hayır: {}."
)

CUT = Phrase(
    "There are more than {} rows; the rest is left out.",
    "Er zijn meer dan {} rijen; de rest is weggelaten.",
    "Hay más de {} filas; se omite el resto.",
    "{} satırdan fazlası var; kalanı gösterilmiyor.",
)
TIED = Phrase(
    "Others tie for the last place shown.",
    "Anderen delen de laatste getoonde plaats.",
    "Otros empatan en el último puesto mostrado.",
    "Gösterilen son sırayı paylaşan başkaları da var.",
)
NOTHING_FOUND = Phrase(
    "The graph has nothing that answers this question.",
    "De graaf bevat niets dat deze vraag beantwoordt.",
    "El grafo no contiene nada que responda a esta pregunta.",
    "Grafta bu soruyu yanıtlayan bir şey yok.",
)
SEVERAL_READINGS = Phrase(
    "I am not sure what you mean. Is it one of these readings?",
    "Ik weet niet zeker wat je bedoelt. Is het een van deze lezingen?",
    "No sé con certeza qué quieres decir. ¿Es una de estas lecturas?",
    "Ne demek istediğinizden emin değilim. Bu yorumlardan biri mi?",
)
DROPPED = Phrase(
    "I found no place in the graph for {}.",
    "Ik vond in de graaf geen plaats voor {}.",
    "No encontré en el grafo un lugar para {}.",
    "Grafta {} için bir karşılık bulamadım.",
)
