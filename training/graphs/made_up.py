"""Writes the made-up RDF graphs that the questions in questions/ are about: `python made_up.py OUTDIR`.

Each file in made_up_specs/ describes one graph. A section is a class, and its keys are the class's properties:

    [Staff]                        no instances of its own: it has subclasses, or `new` makes unlabelled ones
    [Nurse < Staff: 20 {person}]   a subclass with 20 instances, labelled after a pattern
    [Ward: North, South]           instances with these labels
    worksIn (works at): > Ward     a relation, with an optional rdfs:label in brackets
    address: new Address           a relation to an unlabelled node of its own
    salary?: 2000..5000            a number, here sometimes missing; decimals follow those of the upper bound
    speaks*: Dutch, French         one of these texts, here one to three of them
    hired: date 2005 2024
    onCall: flag

Patterns and texts may hold {one/of/these}, {1-99} and the fields of `Builder.field`.
The questions name entities and values of these graphs: any change to a spec or a draw means checking them again.
"""

import argparse
import configparser
import datetime
import random
import re
import string
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import made_up_names as names
from rdflib import OWL, RDF, RDFS, Graph, Literal, Namespace, URIRef

EX = Namespace("http://example.org/")
SPECS = Path(__file__).parent / "made_up_specs"
COUNTRIES_PER_GRAPH = 8
MISSING_SHARE = 0.25

_SECTION = re.compile(r"(\w+)(?: < (\w+))?(?:: (.+))?")
_KEY = re.compile(r"(\w+)([?*]*)(?: \((.+)\))?")


@dataclass(frozen=True)
class Thing:
    """A node, with what its texts must agree on."""

    iri: URIRef
    label: str
    country: str


class Builder:
    """Draws one graph from its spec."""

    def __init__(self, spec: Path) -> None:
        self.random = random.Random(spec.stem)
        self.countries = self.random.sample(list(names.CITIES), COUNTRIES_PER_GRAPH)
        self.graph = Graph()
        self.graph.bind("ex", EX)
        self.decks: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self.properties: dict[str, dict[str, str]] = {}
        self.parents: dict[str, str] = {}
        self.things: dict[str, list[Thing]] = defaultdict(list)
        self.spec = configparser.ConfigParser(delimiters=":", interpolation=None)
        self.spec.optionxform = str  # Keeps the case of property names.
        self.spec.read(spec, encoding="utf-8")

    def build(self) -> Graph:
        named = []
        for section in self.spec.sections():
            kind, parent, instances = _SECTION.fullmatch(section).groups()
            self.properties[kind] = self.properties.get(parent, {}) | dict(self.spec[section])
            self.graph.add((EX[kind], RDF.type, OWL.Class))
            if parent:
                self.parents[kind] = parent
                self.graph.add((EX[kind], RDFS.subClassOf, EX[parent]))
            named += [(kind, self.create(kind, label)) for label in self.labels(instances)]
        for kind, thing in named:
            self.describe(kind, thing)
        return self.graph

    def deal(self, options: Sequence[str]) -> str:
        """Draws without replacement, so that every option occurs before one repeats."""
        deck = self.decks[tuple(options)]
        if not deck:
            deck += self.random.sample(options, len(options))
        return deck.pop()

    def labels(self, instances: str | None) -> list[str]:
        if not instances:
            return []
        count, _, pattern = instances.partition(" ")
        if not count.isdigit():
            return instances.split(", ")
        labels: dict[str, None] = {}
        while len(labels) < int(count):
            labels[self.fill(pattern, None)] = None
        return list(labels)

    def create(self, kind: str, label: str) -> Thing:
        name = re.sub(r"[^A-Za-z0-9-]+", "_", label).strip("_") or f"{kind.lower()}-{len(self.things[kind]) + 1}"
        if (EX[name], None, None) in self.graph:
            name += f"_{kind.lower()}"
        thing = Thing(EX[name], label, self.random.choice(self.countries))
        self.graph.add((thing.iri, RDF.type, EX[kind]))
        if label:
            self.graph.add((thing.iri, RDFS.label, Literal(label)))
        while kind:
            self.things[kind].append(thing)
            kind = self.parents.get(kind, "")
        return thing

    def describe(self, kind: str, thing: Thing) -> None:
        for key, rule in self.properties[kind].items():
            name, marks, label = _KEY.fullmatch(key).groups()
            if label:
                self.graph.add((EX[name], RDFS.label, Literal(label)))
            if "?" in marks and self.random.random() < MISSING_SHARE:
                continue
            for _ in range(self.random.randint(1, 3) if "*" in marks else 1):
                self.graph.add((thing.iri, EX[name], self.value(rule, thing)))

    def value(self, rule: str, thing: Thing) -> URIRef | Literal:
        match rule.split():
            case [">", kind]:
                return self.random.choice([other for other in self.things[kind] if other != thing]).iri
            case ["new", kind]:
                part = self.create(kind, "")
                self.describe(kind, part)
                return part.iri
            case ["flag"]:
                return Literal(self.random.random() < 0.45)
            case ["date", first, last]:
                start, end = datetime.date(int(first), 1, 1), datetime.date(int(last), 12, 31)
                return Literal(start + datetime.timedelta(self.random.randint(0, (end - start).days)))
        if bounds := re.fullmatch(r"([\d.]+?)\.\.(\d+(?:\.(\d+))?)", rule):
            decimals = len(bounds[3] or "")
            drawn = self.random.randint(*(round(float(bound) * 10**decimals) for bound in bounds.group(1, 2)))
            return Literal(Decimal(drawn).scaleb(-decimals) if decimals else drawn)
        return Literal(self.fill(self.deal(rule.split(", ")), thing))

    def fill(self, pattern: str, thing: Thing | None) -> str:
        return re.sub(r"\{(.+?)\}", lambda found: self.field(found[1], thing), pattern)

    def field(self, name: str, thing: Thing | None) -> str:
        if "/" in name:
            return self.deal(name.split("/"))
        if bounds := re.fullmatch(r"(\d+)-(\d+)", name):
            return str(self.random.randint(int(bounds[1]), int(bounds[2])))
        match name:
            case "person":
                return f"{self.deal(names.FIRST_NAMES)} {self.join(names.SURNAME_STEMS, names.SURNAME_ENDINGS)}"
            case "word":
                return self.join(names.WORD_STEMS, names.WORD_ENDINGS)
            case "title":
                return self.join([f"{adjective} " for adjective in names.ADJECTIVES], names.NOUNS)
            case "street":
                return f"{self.random.randint(1, 180)} {self.deal(names.NOUNS)} {self.deal(['Street', 'Lane'])}"
            case "A":
                return self.random.choice(string.ascii_uppercase)
            case "phone":
                return f"+{self.random.randint(30, 49)} 555 {self.random.randint(100000, 999999)}"
            case "mail" if thing:
                return f"{re.sub(r'[^a-z0-9]+', '.', thing.label.lower())}@example.{self.deal(['org', 'com', 'net'])}"
            case "country" if thing:
                return thing.country
            case "city" if thing:
                return self.random.choice(names.CITIES[thing.country])
        raise ValueError(f"unknown field {{{name}}}")

    def join(self, starts: Sequence[str], ends: Sequence[str]) -> str:
        return self.deal([start + end for start in starts for end in ends])


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the made-up graphs as Turtle files.")
    parser.add_argument("outdir", type=Path)
    outdir = parser.parse_args().outdir
    outdir.mkdir(parents=True, exist_ok=True)
    for spec in sorted(SPECS.glob("*.ini")):
        Builder(spec).build().serialize(outdir / f"{spec.stem}.ttl", format="turtle")


if __name__ == "__main__":
    main()
