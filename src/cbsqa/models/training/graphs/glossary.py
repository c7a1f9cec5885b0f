"""A schema's words in the language of a question: from data/schema-words.txt, or from the graph's own labels."""

import random
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.facts import Facts, Schema
from cbsqa.kg_builder.graphs.naming import without_auxiliary
from cbsqa.models.training.graphs.templates import MARKS, POSSESSED, UnsayableError, numbered
from cbsqa.sexpr.graphs.tree import PREFIXES
from cbsqa.sources.graphs.store import GraphStore, Statement
from cbsqa.text import GRAPH_LANGUAGES, GraphLanguage

OwnLabels = Mapping[tuple[str, str], str]
"""By a relation's or type's name, and a language."""

_PREPOSITIONS = "about at by for from in of on since to under with".split()
_UNIT = re.compile(r" \(.*\)$|( in)?( million)? (eur|euros|usd|kg|km|cm|mg|m2|m|t|ft|min|pct|seconds|teu)$")
_UNTRANSLATED_SHARE = 0.1
_LABELS_PER_QUERY = 500


class Noun(NamedTuple):
    one: str
    many: str
    the: str
    all: str
    a: str
    o: str
    """The ending that agrees with it, in Dutch and Spanish."""
    event: str = ""
    """What happens on a date: "born"."""
    key: str = ""
    """The glossary's English word."""

    def modified(self, modifier: str, language: GraphLanguage, before: bool = False) -> "Noun":
        """`modifier` follows the noun, except in Turkish or with `before`."""
        forms = []
        for form, plural in zip(self[:5], (False, True, False, True, False), strict=True):
            own, bare = numbered(modifier, plural), self.many if plural else self.one
            own = re.sub("^die ", "dat ", own) if language == "nl" and not (plural or self.o) else own
            if language == "tr":
                forms.append(f"{own} {form}")
            else:
                forms.append(f"{form.removesuffix(bare)}{own} {bare}" if before else f"{form} {own}")
        return self._replace(one=forms[0], many=forms[1], the=forms[2], all=forms[3], a=forms[4])

    def reworded(self, one: str) -> "Noun":
        return self._replace(one=one, the=self.the.replace(self.one, one), a=self.a.replace(self.one, one), key="")


class Verb(NamedTuple):
    does: str
    """For either number."""
    one: str
    prep: str
    no: str
    which: str
    """The pronoun that stands for its object."""
    after: str = ""
    do: str = ""
    base: str = ""
    passive: str = ""


class _Entry(NamedTuple):
    is_verb: bool
    backward: bool
    columns: list[str]


def _plural(word: str, language: GraphLanguage) -> str:
    rules = {
        "en": [(r"^(.*?[^s])s?( (?:of|per|in|on) .*)", r"\1s\2"), (r"(?<=[^su])s$", "s"), (r"(?<=[^aeiou])y$", "ies"),
               (r"(s|x|ch|sh)$", r"\1es"), ("$", "s")],
        "nl": [("heid$", "heden"), ("(?<=ig)e$", "en"),
               (r"(um|[^aeiou]e[lmnr]|e|eur|ier|[^o]or|eau)$", r"\1s"), (r"([aiouy])$", r"\1's"),
               (r"([aeou])\1f$", r"\1ven"), (r"([aeou])\1([^aeiou])$", r"\1\2en"), (r"(ij|ui|ie)s$", r"\1zen"),
               (r"(ij|ie|r)f$", r"\1ven"), (r"(?<![aeiou])([aeiou])([^aeiouwj])$", r"\1\2\2en"), ("$", "en")],
        "es": [("ón$", "ones"), ("én$", "enes"), ("án$", "anes"), ("z$", "ces"), (r"([aeiou])s?$", r"\1s"),
               ("$", "es")],
        "tr": [("$", "~lAr")],
    }[language]  # fmt: skip
    if language == "es" and " " in word:
        first, rest = word.split(" ", 1)
        return f"{_plural(first, language)} {rest if ' ' in rest else _plural(rest, language)}"
    return next(re.sub(old, new, word, count=1) for old, new in rules if re.search(old, word))


def _noun(written: str, language: GraphLanguage, event: str = "", key: str = "") -> Noun:
    one, _, many = written.removeprefix("*").partition("/")
    is_starred = written.startswith("*")
    if language == "tr" and re.search(r" .*[ıiuü]$", one):
        one += POSSESSED
    many = many or _plural(one, language)
    feminine = bool(re.search(r"(a|ión|[dt]ad|tud)$", one.split()[0].removesuffix("avión") or "o")) != is_starred
    the, both, a, ending = {
        "en": ("the ", "the ", "an " if re.match("[aeio]|u(?!ni|s)", one) else "a ", ""),
        "nl": ("het " if is_starred else "de ", "de ", "een ", "" if is_starred else "e"),
        "es": ("la ", "las ", "una ", "a") if feminine else ("el ", "los ", "un ", "o"),
        "tr": ("", "", "bir ", ""),
    }[language]
    return Noun(one, many, the + one, both + many, a + one, ending, event, key)


def _verb(written: str, language: GraphLanguage) -> Verb:
    forms, _, prep = written.partition(" +")
    one, many, *base = forms.split("/")
    if language == "tr":
        stem = re.sub(r"(?<=\be)d$|(?<=\bgi)d$", "t", re.sub(r"(?:(?<=[aeıi])y)?[ae]n$", "", one))
        return Verb(one, many, prep, stem + ("mayan" if one.endswith("an") else "meyen"), "")
    rest = " ".join(many.split()[len(one.split()) :])
    many = many.removesuffix(rest).strip()
    does, single = f"[{one}/{many}] {rest}", f"{one} {rest}"
    if language == "nl":
        after = "mee" if prep == "met" else prep
        return Verb(does, single, prep, "", f"waar{after}" if prep else "die", after)
    if language == "es":
        return Verb(does, single, prep, "", f"{prep} los que" if prep else "que")
    if one == "is":
        return Verb(does, single, prep, f"[is/are] not {rest}", "that", "", "is", rest)
    past = one if one == many else re.sub(r"e?$", "ed", re.sub(r"(?<=[^aeiou])y$", "i", many), count=1)
    irregular = re.fullmatch("teach|speak|hold|know|grow|feed|fit|underwent", many)
    passive = "" if prep or irregular else {"wrote": "written"}.get(one, past)
    if one != many:
        return Verb(does, single, prep, f"[does/do] not {many}", "that", "", "does", many, passive)
    no = f"[did/did] not {base[0]}" if base else f"never {does}"
    return Verb(does, single, prep, no, "that", "", "did" * bool(base), "".join(base), passive)


def _guessed_verb(label: str, regular: bool) -> str | None:
    """An English label that reads as a verb, in the glossary's notation."""
    first, *rest = label.split()
    prep = f" +{rest.pop()}" if rest and rest[-1] in _PREPOSITIONS else ""
    if re.search("[^su]s$", first) and not rest and (prep or regular):
        return f"{first}/{re.sub(r'(?<=ch|sh|ss)es$|s$', '', re.sub('ies$', 'y', first))}{prep}"
    if prep:
        return f"is/are {' '.join([first, *rest])}{prep}"
    return f"{first}/{first}" if first.endswith("ed") and not rest else None


def _lines() -> list[str]:
    lines = files("cbsqa").joinpath("data", "schema-words.txt").read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


@cache
def _entries() -> dict[str, list[_Entry]]:
    found, synonyms = defaultdict[str, list[_Entry]](list), defaultdict[str, list[_Entry]](list)
    for line in _lines():
        english, *others = line.lstrip(">?").split("|")
        english, _, labels = english.partition("=")
        entry = _Entry(line.startswith(">"), False, [english, *others])
        for place, word in enumerate(english.partition("@")[0].split(",")):
            key = without_auxiliary(re.sub(r"/\S+|\+", "", word))
            (synonyms if place else found)[key].append(entry)
        for label in filter(None, labels.split(",")):
            found[label.removeprefix("<")].append(entry._replace(backward=label.startswith("<")))
    return {**synonyms, **found}


@cache
def outlandish() -> list[str]:
    """Things that few graphs know about."""
    return [re.split("[/|]", line[1:])[0] for line in _lines() if line.startswith("?")]


def own_labels(store: GraphStore, schema: Schema) -> OwnLabels:
    """The labels that an RDF graph gives its relations and types in other languages than English."""
    names = [] if schema.property_graph else [*schema.relations, *(own[0] for own in schema.types)]
    iris = [f"<{name}>" for name in names if re.fullmatch(r'\w+:[^\x00-\x20<>"{}|^`\\]+', name)]
    found: dict[tuple[str, str], str] = {}
    for first in range(0, len(iris), _LABELS_PER_QUERY):
        query = f"""SELECT (STR(?name) AS ?iri) (LANG(?label) AS ?language) ?label WHERE {{
            VALUES ?name {{ {" ".join(iris[first : first + _LABELS_PER_QUERY])} }}
            ?name <{PREFIXES["rdfs"]}label> ?label FILTER(LANG(?label) IN ("nl", "es", "tr")) }} ORDER BY ?label"""
        found |= {(str(name), str(language)): str(label) for name, language, label in store.run(Statement(query))}
    return found


class Glossary:
    def __init__(self, facts: Facts, chance: random.Random, labels: OwnLabels) -> None:
        schema, sizes = facts.schema, np.diff(facts.instances.starts)
        self._schema, self._regular, self._chance, self._own = schema, facts.regular, chance, labels
        self._namespace = re.sub(r"[^/#]*$", "", schema.types[sizes.argmax()][0]) if schema.types else ""
        self._names = [*schema.relations, *(own[0] for own in schema.types)]

    def is_curated(self, own_type: int) -> bool:
        """Whether it shares the largest type's namespace."""
        return self._schema.types[own_type][0].startswith(self._namespace)

    def label(self, row: int) -> str:
        """Of a relation, or of a type after those; without its unit."""
        return _UNIT.sub("", self._schema.labels[row][0])

    def _word(self, entry: _Entry, language: GraphLanguage) -> Noun | Verb:
        words, _, event = entry.columns[GRAPH_LANGUAGES.index(language)].partition("@")
        word = self._chance.choice([words.split(",")[0], *words.split(",")])
        key = re.split("[,/@]", entry.columns[0])[0]
        return _verb(word, language) if entry.is_verb else _noun(word, language, event, key)

    def known(self, label: str, language: GraphLanguage) -> Noun | None:
        entries = [own for own in _entries().get(label, ()) if not (own.is_verb or own.backward)]
        word = entries and self._word(self._chance.choice(entries), language)
        return word if isinstance(word, Noun) else None

    def noun(self, row: int, language: GraphLanguage) -> Noun:
        label = re.sub(rf"^({'|'.join(_PREPOSITIONS)}) ", "", self.label(row))
        own = _UNIT.sub("", self._own.get((self._names[row], language), "")).lower()
        known = self.known(label, language)
        if own and not MARKS.search(own) and (not known or (own != known.one and self._chance.random() < 0.5)):
            return _noun(own, language, key=known.key if known else "")
        if noun := known or (language != "en" and self._compound(label, language)):
            return noun
        is_plain = re.fullmatch(r"[^\W\d]+([ '-]\w+){0,3}", label) and label.split()[-1] not in _PREPOSITIONS
        if not is_plain or (language != "en" and self._chance.random() > _UNTRANSLATED_SHARE):
            raise UnsayableError
        return _noun(label, language)

    def _compound(self, label: str, language: GraphLanguage) -> Noun | None:
        first, _, last = label.rpartition(" ")
        if not (part := self.known(first, language)) or not (head := self.known(last, language)):
            return None
        if language == "nl":
            return _noun(f"{'*' * (not head.o)}{part.one}{head.one}/{part.one}{head.many}", language)
        if language == "tr":
            return _noun(f"{part.one} {head.one}~sI/{part.one} {head.many}~sI", language)
        return head.modified(f"de {part.one}", language)._replace(key="", event="")

    def relation(self, row: int, language: GraphLanguage) -> tuple[Noun | Verb, bool]:
        """A word for a relation between nodes, and whether it reads against the relation's direction."""
        label = self.label(row)
        entries = [own for own in _entries().get(label, ()) if "@" not in own.columns[0]]
        if not self._regular and (nouns := [own for own in entries if not own.is_verb]):
            entries = self._chance.choice([entries, nouns])
        if entries:
            entry = self._chance.choice([*entries, *(own for own in entries if own.is_verb and not own.backward)])
            if entry.is_verb or entry.backward:
                return self._word(entry, language), entry.backward
        elif written := _guessed_verb(label, self._regular):
            if language != "en" or MARKS.search(label):
                raise UnsayableError
            return _verb(written, language), False
        return self.noun(row, language), False

    def flag(self, row: int, language: GraphLanguage) -> Verb:
        label = self.label(row)
        entries = [own for own in _entries().get(label, ()) if own.is_verb]
        if isinstance(verb := entries and self._word(entries[0], language), Verb):
            return verb
        if language != "en" or label in _entries() or not re.fullmatch(r"[\w ]+", label):
            raise UnsayableError
        return _verb(f"is/are {label}", language)
