"""Sentence frames for generated questions.

{what} is the measure with its fixed members, {where} and {when} are phrases such as "in Breda" and "in 2020",
and {a}, {b} and {items} are members of the dimension that an operator works over, which {axis} names.
"""

from typing import NamedTuple

from cbsqa.sexpr.tree import Operator
from cbsqa.text import Language


class Frame(NamedTuple):
    family: str
    operator: Operator | None
    axis: str
    """What varies: nothing (""), two members ("pair"), a few ("list"), a "range" of periods or "all" members."""
    nl: str
    en: str
    threshold: bool = False

    def wordings(self, language: Language) -> list[str]:
        return (self.nl if language == "nl" else self.en).split("|")


# fmt: off
FRAMES = (
    *[Frame("plain", None, "",
        "{what} {where} {when}|{what} {when} {where}|{where} {what} {when}|aantal {what} {where} {when}"
        "|hoeveel {what} {where} {when}|Wat was {what} {where} {when}?|Hoe hoog was {what} {when} {where}?"
        "|Hoeveel {what} waren er {when} {where}?|cijfers over {what} {where} {when}",
        "{what} {where} {when}|{where} {what} {when}|number of {what} {where} {when}|how many {what} {where} {when}"
        "|What was the {what} {where} {when}?|How high was the {what} {when} {where}?"
        "|{when}, what was the {what} {where}?",
    )] * 7,
    *[Frame("subordinate", None, "",
        "Kun je me vertellen wat {what} {where} {when} was?|Ik wil graag weten hoeveel {what} er {when} {where} waren"
        "|Als je kijkt naar {what}, wat was dan het cijfer {where} {when}?"
        "|Weet jij hoe groot {what} {when} {where} was?",
        "Can you tell me what the {what} {where} was {when}?"
        "|I would like to know how many {what} there were {where} {when}"
        "|Looking at {what}, what was the figure {where} {when}?|Do you know how large the {what} was {when} {where}?",
    )] * 2,
    *[Frame("conjunctive", None, "list",
        "{what} {where} {when} voor {items}|Wat was {what} {where} {when} bij {items}?"
        "|vergelijk {what} {items} {where} {when}",
        "{what} {where} {when} for {items}|What was the {what} {where} {when} for {items}?"
        "|compare {what} {items} {where} {when}",
    )] * 2,
    Frame("conjunctive", None, "pair",
        "{what} {a} vs {b} {where} {when}|{what} {where} {when}: {a} tegenover {b}"
        "|{what} {a} vergeleken met {b} {where} {when}",
        "{what} {a} vs {b} {where} {when}|{what} {where} {when}: {a} versus {b}"
        "|{what} {a} compared with {b} {where} {when}"),
    Frame("conjunctive", None, "all",
        "{what} per {axis} {where} {when}|{what} {where} {when} uitgesplitst naar {axis}"
        "|{what} van elke {axis} {when} {where}",
        "{what} by {axis} {where} {when}|{what} {where} {when} per {axis}|{what} for each {axis} {when} {where}"),
    Frame("conjunctive", None, "range",
        "{what} {where} {when}|verloop {what} {where} {when}|Hoe ontwikkelde {what} zich {where} {when}?",
        "{what} {where} {when}|trend in {what} {where} {when}|How did the {what} develop {where} {when}?"),
    Frame("conjunctive", "SUM", "list",
        "{what} {where} {when} voor {items} samen|Wat is de som van {what} {where} {when} voor {items}?"
        "|{what} {items} bij elkaar opgeteld {where} {when}",
        "{what} {where} {when} for {items} together|What is the combined {what} {where} {when} of {items}?"
        "|total {what} of {items} {where} {when}"),
    Frame("disjunctive", "MAX", "pair",
        "Was {what} {where} {when} hoger bij {a} of bij {b}?|Wie had {when} {where} de meeste {what}: {a} of {b}?",
        "Was the {what} {where} {when} higher for {a} or {b}?|Which had the most {what} {where} {when}: {a} or {b}?"),
    Frame("disjunctive", "MIN", "list",
        "Welke van {items} had {when} {where} de laagste {what}?|minste {what} {where} {when} van {items}",
        "Which of {items} had the lowest {what} {where} {when}?|fewest {what} {where} {when} among {items}"),
    Frame("comparative", "DIFF", "pair",
        "Wat is het verschil in {what} {where} {when} tussen {a} en {b}?|verschil {what} {a} en {b} {where} {when}",
        "What is the difference in {what} {where} {when} between {a} and {b}?"
        "|difference {what} {a} and {b} {where} {when}"),
    Frame("comparative", "DIFF", "range",
        "Met hoeveel steeg {what} {where} {when}?|Hoeveel is {what} {where} {when} gedaald?"
        "|toename {what} {where} {when}",
        "By how much did {what} {where} rise {when}?|How much did the {what} fall {where} {when}?"
        "|increase in {what} {where} {when}"),
    Frame("comparative", "CHANGE", "range",
        "Met hoeveel procent veranderde {what} {where} {when}?|procentuele stijging {what} {where} {when}",
        "By what percentage did {what} {where} change {when}?|percentage growth of {what} {where} {when}"),
    Frame("comparative", "RATIO", "pair",
        "Hoeveel keer zo groot was {what} {where} {when} bij {a} als bij {b}?"
        "|verhouding {what} {a} tot {b} {where} {when}",
        "How many times larger was the {what} {where} {when} for {a} than for {b}?"
        "|ratio of {what} {a} to {b} {where} {when}"),
    Frame("comparative", None, "all",
        "Welke {axis} had {when} {where} {threshold} {what}?|Bij welke {axis} was {what} {where} {when} {threshold}?",
        "Which {axis} had {threshold} {what} {where} {when}?"
        "|For which {axis} was the {what} {threshold} {where} {when}?",
        threshold=True),
    Frame("superlative", "MAX", "all",
        "Welke {axis} had {when} {where} de hoogste {what}?|{axis} met de meeste {what} {where} {when}",
        "Which {axis} had the highest {what} {where} {when}?|{axis} with the most {what} {where} {when}"),
    Frame("superlative", "MIN", "all",
        "In welke {axis} was {what} {where} {when} het laagst?|{axis} met de minste {what} {where} {when}",
        "In which {axis} was the {what} lowest {where} {when}?|{axis} with the smallest {what} {where} {when}"),
    Frame("superlative", "MAX", "range",
        "Wanneer was {what} {where} {when} het hoogst?|piek {what} {where} {when}|hoogste {what} {where} {when}",
        "When did the {what} {where} peak {when}?|record {what} {where} {when}|highest {what} {where} {when}"),
    Frame("superlative", "MIN", "range",
        "Wanneer was {what} {where} {when} het laagst?|dieptepunt {what} {where} {when}|laagste {what} {where} {when}",
        "When was the {what} {where} lowest {when}?|low point of {what} {where} {when}|minimum {what} {where} {when}"),
    Frame("superlative", "TOP", "all",
        "top {count} {axis} {what} {where} {when}|de {count} {axes} met de hoogste {what} {where} {when}",
        "top {count} {axes} by {what} {where} {when}|the {count} {axes} with the highest {what} {where} {when}"),
    Frame("superlative", "BOTTOM", "all",
        "de {count} {axes} met de laagste {what} {where} {when}"
        "|Welke {count} {axes} hadden {when} de minste {what} {where}?",
        "the {count} {axes} with the lowest {what} {where} {when}"
        "|Which {count} {axes} had the fewest {what} {where} {when}?"),
    Frame("numeric", "COUNT", "all",
        "Hoeveel {axes} hadden {when} {where} {threshold} {what}?|aantal {axes} met {what} {threshold} {where} {when}",
        "How many {axes} had {threshold} {what} {where} {when}?"
        "|number of {axes} with {what} {threshold} {where} {when}",
        threshold=True),
    Frame("numeric", "AVG", "range",
        "gemiddelde van {what} {where} {when}|Wat was {what} gemiddeld {where} {when}?",
        "average {what} {where} {when}|What was the mean {what} {where} {when}?"),
    Frame("numeric", "SUM", "range",
        "totaal {what} {where} {when} opgeteld|Hoeveel {what} waren er in totaal {where} {when}?",
        "{what} {where} {when} added up|How many {what} were there in total {where} {when}?"),
    Frame("numeric", "PROP", "list",
        "Welk deel van {what} {where} {when} van {items} komt van {a}?"
        "|aandeel van {a} in {what} van {items} {where} {when}",
        "What share of the {what} of {items} {where} {when} is {a}?"
        "|proportion of {a} in the {what} of {items} {where} {when}"),
    Frame("numeric", "PROP", "share",
        "Hoeveel procent van {what} {where} {when} is {a}?|aandeel {a} in totaal {what} {where} {when}",
        "What percentage of {what} {where} {when} is {a}?|share of {a} in all {what} {where} {when}"),
)
# fmt: on

JOIN_FRAMES = {
    "nl": ("{} en {} {}", "Wat was {} en wat was {} {}?", "Vergelijk {} met {} {}", "Hoe verhoudt {} zich tot {} {}?"),
    "en": ("{} and {} {}", "What was the {}, and what was the {} {}?", "How does the {} compare with the {} {}?"),
}
MEMBER_LINKS = {
    "nl": ("", "", "van", "voor", "bij", "onder", "met"),
    "en": ("", "", "of", "for", "among", "in", "with"),
}
COMPARISONS = {
    "nl": {">": ("meer dan", "boven de"), "<": ("minder dan", "onder de"), ">=": ("minstens",), "<=": ("hooguit",)},
    "en": {">": ("more than", "above"), "<": ("less than", "below"), ">=": ("at least",), "<=": ("at most",)},
}
RANGES = {"nl": ("van {} tot en met {}", "tussen {} en {}", "{} t/m {}"), "en": ("from {} to {}", "between {} and {}")}
AXES = {
    "nl": {"province": "provincie provincies", "municipality": "gemeente gemeenten", "month": "maand maanden",
           "quarter": "kwartaal kwartalen"},
    "en": {"province": "province provinces", "municipality": "municipality municipalities", "month": "month months",
           "quarter": "quarter quarters"},
}  # fmt: skip
