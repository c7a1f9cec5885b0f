"""Bounded samples of a graph that is too large to copy."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

from cbsqa.errors import SourceError
from cbsqa.sexpr.graphs.tree import PREFIXES
from cbsqa.sources.graphs.endpoint_pages import Pages
from cbsqa.sources.graphs.rdf_terms import fact_of
from cbsqa.sources.graphs.sparql_text import iri_text, string_text
from cbsqa.sources.graphs.store import TYPE, Fact
from cbsqa.text import GRAPH_LANGUAGES, tidy

MAX_PHRASES = 100
MAX_ENTITIES = 30
MAX_PER_PHRASE = 8
MAX_PER_RELATION = 20
MAX_CROWDED_RELATIONS = 120
MAX_NEIGHBOURS = 150
MAX_TEXT = 300
MAX_CLASSES = 1_000
MAX_PROPERTIES = 3_000
MAX_SCHEMA_TERMS = 100_000
EXAMPLES = 5

_RDF, _RDFS, _SKOS, _DBO = (PREFIXES[name] for name in ("rdf", "rdfs", "skos", "dbo"))
_OWL = "http://www.w3.org/2002/07/owl#"
_LABEL = _RDFS + "label"
_NAMES = (_LABEL, _SKOS + "prefLabel", _SKOS + "altLabel", PREFIXES["foaf"] + "name", "http://schema.org/name")
_FORWARDS = (_DBO + "wikiPageRedirects", _DBO + "wikiPageDisambiguates")
_CLASSES = (_OWL + "Class", _RDFS + "Class")
_PROPERTIES = (_OWL + "ObjectProperty", _OWL + "DatatypeProperty", _RDF + "Property")
_SCHEMA = (*_NAMES, *(_RDFS + name for name in ("subClassOf", "subPropertyOf", "domain", "range")))
_CLUTTER = (
    *_FORWARDS,
    *(f"{_DBO}wikiPage{name}" for name in ("WikiLink", "ExternalLink", "InterLanguageLink", "ID", "RevisionID")),
    _DBO + "wikiPageLength",
    _DBO + "abstract",
    PREFIXES["dbp"] + "wikiPageUsesTemplate",
    _RDFS + "comment",
    _OWL + "sameAs",
    "http://www.w3.org/ns/prov#wasDerivedFrom",
)
_IN_LANGUAGE = " || ".join(['LANG(?o) = ""', *(f'LANGMATCHES(LANG(?o), "{tag}")' for tag in GRAPH_LANGUAGES)])
_READABLE = f"FILTER(!isLiteral(?o) || STRLEN(STR(?o)) <= {MAX_TEXT} && ({_IN_LANGUAGE}))"
_USEFUL = f"FILTER(?p NOT IN ({', '.join(map(iri_text, _CLUTTER))}))"
_ROWS_PER_QUERY = 9_000
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("en", ""))

_Item = TypeVar("_Item")


class _Relation(NamedTuple):
    """The facts of one node with one relation, in one direction. Without a node: all facts with the relation."""

    node: str | None
    name: str
    outward: bool = True

    def sample(self, size: int) -> str:
        relation = iri_text(self.name)
        if self.node is None:
            return f"{{ SELECT ?s ({relation} AS ?p) ?o {{ ?s {relation} ?o }} LIMIT {size} }}"
        node = iri_text(self.node)
        if self.outward:
            return (
                f"{{ SELECT ({node} AS ?s) ({relation} AS ?p) ?o {{ {node} {relation} ?o {_READABLE} }} LIMIT {size} }}"
            )
        return f"{{ SELECT ?s ({relation} AS ?p) ({node} AS ?o) {{ ?s {relation} {node} }} LIMIT {size} }}"


class Sampler:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages

    def around(self, phrases: Sequence[str]) -> Iterator[Fact]:
        labels = self._named(list(dict.fromkeys(filter(None, map(tidy, phrases))))[:MAX_PHRASES])
        entities = list(dict.fromkeys(fact.subject for fact in labels))
        facts = [*self._facts_of(entities, outward=True), *self._facts_of(entities, outward=False)]
        neighbours = _neighbours(facts, entities)
        beyond = self._one_of_each(neighbours, outward=True)
        with suppress(SourceError):  # What points to a hub can take too long to group, and is the least needed.
            beyond += self._one_of_each(neighbours, outward=False)
        yield from dict.fromkeys(
            [*labels, *facts, *self._described([*entities, *neighbours], (TYPE, *_NAMES)), *beyond]
        )

    def schema(self) -> Iterator[Fact]:
        declared = [fact for kind in (*_CLASSES, *_PROPERTIES) for fact in self._declared(kind)]
        classes = [fact.subject for fact in declared if fact.object in _CLASSES]
        properties = [fact.subject for fact in declared if fact.object in _PROPERTIES]
        classes = _nodes(classes or self._in_use("?s a ?term", MAX_CLASSES))[:MAX_CLASSES]
        properties = _nodes(properties or self._in_use("?s ?term ?o", MAX_PROPERTIES))
        properties = [name for name in properties if name not in _CLUTTER][:MAX_PROPERTIES]
        members = self._samples([_Relation(name, TYPE, outward=False) for name in classes], EXAMPLES)
        general = (_RDF, _RDFS, _OWL)  # Any sample of these would be about the server or the ontology.
        uses = self._samples([_Relation(None, name) for name in properties if not name.startswith(general)], EXAMPLES)
        uses += self._one_of_each(_nodes(fact.subject for fact in members), outward=True)
        ends = _nodes(end for fact in uses for end in (fact.subject, fact.object)[: 1 + (fact.kind == "node")])
        terms = _nodes([*classes, *properties, *(fact.relation for fact in uses)])
        described = [*self._described(terms, _SCHEMA), *self._described(ends, (TYPE,))]
        yield from dict.fromkeys([*declared, *members, *uses, *described])

    def _declared(self, kind: str) -> list[Fact]:
        where = f"{{ SELECT DISTINCT ?s {{ {self._pages.own(f'?s a <{kind}>')} FILTER(isIRI(?s)) }} }}"
        return [Fact(term.value, TYPE, kind) for (term,) in self._pages.rows("?s", where, MAX_SCHEMA_TERMS)]

    def _in_use(self, pattern: str, most: int) -> list[str]:
        where = f"{{ SELECT DISTINCT ?term {{ {self._pages.own(pattern)} FILTER(isIRI(?term)) }} LIMIT {most} }}"
        return [term.value for (term,) in self._pages.rows("?term", where, most)]

    def _facts(self, where: str, most: int = _ROWS_PER_QUERY) -> list[Fact]:
        return [fact_of(*row) for row in self._pages.rows("?s ?p ?o", where, most, values="?o")]

    def _named(self, phrases: list[str]) -> list[Fact]:
        """Label facts, one entity for each phrase in turn, so that a vague phrase cannot crowd out the others."""
        spellings = {text: phrase for phrase in phrases for text in _spellings(phrase)}
        literals = [
            string_text(text) + tag for text in spellings for tag in ("", *(f"@{own}" for own in GRAPH_LANGUAGES))
        ]
        found = [
            fact
            for part in _parts(literals, 1_000)
            for fact in self._facts(f"VALUES ?o {{ {' '.join(part)} }} ?s ?p ?o {_among('?p', _NAMES)}")
        ]
        found.sort(key=lambda fact: (_NAMES.index(fact.relation), len(fact.subject), fact.subject))
        by_phrase: dict[str, dict[str, Fact]] = {}
        for fact in self._followed(self._followed(found)):  # Twice: a redirect may lead to a list of meanings.
            if not fact.subject.startswith("_:"):
                by_phrase.setdefault(spellings.get(fact.object, ""), {}).setdefault(fact.subject, fact)
        longest_first = sorted(by_phrase, key=len, reverse=True)
        return _in_turn([*by_phrase[phrase].values()][:MAX_PER_PHRASE] for phrase in longest_first)[:MAX_ENTITIES]

    def _followed(self, labels: list[Fact]) -> list[Fact]:
        """A page that only forwards hands its label to its targets."""
        targets: dict[str, list[str]] = {}
        for link in self._described(_nodes(fact.subject for fact in labels)[:1_000], _FORWARDS):
            targets.setdefault(link.subject, []).append(link.object)
        handed = [
            fact._replace(subject=target, relation=_LABEL)
            for fact in labels
            for target in sorted(targets.get(fact.subject, ()), key=lambda iri: (len(iri), iri))
        ]
        own = [fact for fact in labels if fact.subject not in targets]
        return sorted([*own, *handed], key=lambda fact: fact.relation != _LABEL)

    def _described(self, nodes: list[str], relations: Sequence[str]) -> list[Fact]:
        wheres = (
            f"{_values('?s', part)} ?s ?p ?o {_among('?p', relations)} {_READABLE}" for part in _parts(nodes, 200)
        )
        return [fact for where in wheres for fact in self._facts(where, 3 * _ROWS_PER_QUERY)]

    def _facts_of(self, entities: list[str], outward: bool) -> list[Fact]:
        """All facts of a relation that has few, and a sample of one that has many."""
        if not entities:
            return []
        end = "?s" if outward else "?o"
        where = f"{_values(end, entities)} ?s ?p ?o {_USEFUL}"
        counts = f"{{ SELECT {end} ?p (COUNT(*) AS ?n) {{ {where} }} GROUP BY {end} ?p }}"
        few: dict[str, list[str]] = {}
        crowded: dict[str, list[tuple[int, _Relation]]] = {entity: [] for entity in entities}
        for node, name, total in self._pages.rows(f"{end} ?p ?n", counts, _ROWS_PER_QUERY):
            if int(total.value) <= MAX_PER_RELATION:
                few.setdefault(node.value, []).append(name.value)
            else:
                crowded[node.value].append((-int(total.value), _Relation(node.value, name.value, outward)))
        branches = [
            f"{{ {_values(end, [node])} ?s ?p ?o {_among('?p', names)} {_READABLE} }}" for node, names in few.items()
        ]
        facts = self._facts(" UNION ".join(branches), 2 * _ROWS_PER_QUERY) if branches else []
        largest = [relation for _, relation in _in_turn(map(sorted, crowded.values()))]
        # Of the others, one fact still shows that the relation exists.
        facts += self._one_of_each(entities, outward) if len(largest) > MAX_CROWDED_RELATIONS else []
        return facts + self._samples(largest[:MAX_CROWDED_RELATIONS], MAX_PER_RELATION)

    def _samples(self, relations: list[_Relation], size: int) -> list[Fact]:
        unions = (" UNION ".join(own.sample(size) for own in part) for part in _parts(relations, 40))
        return [fact for union in unions for fact in self._facts(union) if len(fact.object) <= MAX_TEXT]

    def _one_of_each(self, nodes: list[str], outward: bool) -> list[Fact]:
        """One fact for each relation of each node."""
        near, far = ("?s", "?o") if outward else ("?o", "?s")
        facts = []
        for part in _parts(nodes, MAX_NEIGHBOURS):
            pattern = f"?s ?p ?o {_READABLE if outward else ''}".replace(far, "?far")
            where = f"{_values(near, part)} {pattern} {_USEFUL}"
            facts += self._facts(
                f"{{ SELECT {near} ?p (SAMPLE(?far) AS {far}) {{ {where} }} GROUP BY {near} ?p }}", 2 * _ROWS_PER_QUERY
            )
        return facts


def _spellings(phrase: str) -> list[str]:
    """The usual casings, also of the singular, by which a class goes."""
    titled = " ".join(word[0].upper() + word[1:] for word in phrase.split())
    headline = re.sub(r"(?<= )(Of|The|And|In|On|For|A|An|To|De|Van|Der|La|Del)\b", lambda word: word[0].lower(), titled)
    lower = phrase.lower()
    singulars = [
        lower[: -len(end)] + stem for end, stem in _PLURALS if lower.endswith(end) and len(lower) > len(end) + 2
    ]
    casings = [phrase, lower, phrase.capitalize(), titled, headline, *([phrase.upper()] if len(phrase) <= 5 else [])]
    return list(dict.fromkeys([*casings, *singulars, *map(str.capitalize, singulars)]))


def _neighbours(facts: list[Fact], entities: list[str]) -> list[str]:
    """A few members of each class, then one neighbour for each relation in turn."""
    members: dict[str, list[str]] = {}
    others: dict[str, dict[tuple[str, bool], list[str]]] = {entity: {} for entity in entities}
    for fact in facts:
        if fact.relation == TYPE:
            members.setdefault(fact.object, []).extend([fact.subject] * (fact.object in others))
        elif fact.kind == "node":
            outward = fact.subject in others
            near, far = (fact.subject, fact.object) if outward else (fact.object, fact.subject)
            others[near].setdefault((fact.relation, outward), []).append(far)
    linked = _in_turn(_in_turn(relations.values()) for relations in others.values())
    ordered = _nodes([*_in_turn(members.values())[: MAX_NEIGHBOURS // 3], *linked])
    return [node for node in ordered if node not in others][:MAX_NEIGHBOURS]


def _nodes(identifiers: Iterable[str]) -> list[str]:
    """Each once, without blank nodes, which a query cannot name."""
    return [own for own in dict.fromkeys(identifiers) if not own.startswith(("_:", "<<"))]


def _in_turn(lists: Iterable[Iterable[_Item]]) -> list[_Item]:
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def _parts(items: list[_Item], size: int) -> list[list[_Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _values(variable: str, iris: Iterable[str]) -> str:
    return f"VALUES {variable} {{ {' '.join(map(iri_text, iris))} }}"


def _among(variable: str, iris: Iterable[str]) -> str:
    return f"FILTER({variable} IN ({', '.join(map(iri_text, iris))}))"
