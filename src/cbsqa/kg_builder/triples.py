"""Describes tables in RDF Data Cube, SKOS and DCAT terms."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec
from pyoxigraph import Literal, NamedNode, Quad

from cbsqa.kg_builder.thesaurus import Concept, Phrase
from cbsqa.kg_builder.vocabulary import CBSQA, DCAT, DCT, QB, RDF, SKOS, path_text, resource
from cbsqa.sources.tables import Dimension, Measure, Member, Table
from cbsqa.text import Language


def _digest(content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16]


def code_list_name(dimension: Dimension, language: Language) -> str:
    return _digest((language, dimension.kind, dimension.members))


class GraphWriter:
    """Writes each code list and each group once, however many tables share it."""

    def __init__(self, concepts: Sequence[Concept], stored: Callable[[NamedNode], bool] = lambda _: False) -> None:
        """`stored` says whether the graph already has a code list or a group."""
        self._concepts, self._stored = concepts, stored
        self._written: set[NamedNode] = set()
        self._other_names: dict[str, list[Phrase]] = defaultdict(list)
        for concept in concepts:
            for phrase in concept.preferred:
                others = [other for other in (*concept.preferred, *concept.alternatives) if other != phrase]
                self._other_names[phrase.text.lower()] += others

    def quads(self, tables: Iterable[Table]) -> Iterator[Quad]:
        for number, concept in enumerate(self._concepts):
            node = resource("concept", str(number))
            yield Quad(node, RDF.type, SKOS.Concept)
            for predicate, phrases in ((SKOS.prefLabel, concept.preferred), (SKOS.altLabel, concept.alternatives)):
                yield from (Quad(node, predicate, Literal(text, language=language)) for text, language in phrases)
        for table in tables:
            yield from self.table(table)

    def _is_new(self, node: NamedNode) -> bool:
        new = node not in self._written and not self._stored(node)
        self._written.add(node)
        return new

    def table(self, table: Table) -> Iterator[Quad]:
        info, language = table.info, table.info.language
        node, structure = resource("table", info.id), resource("structure", info.id)
        yield from self._labelled(node, QB.DataSet, Member(info.id, info.title, info.description), language)
        yield Quad(node, RDF.type, DCAT.Dataset)
        yield Quad(node, DCT.language, Literal(language))
        yield Quad(node, DCT.modified, Literal(info.modified))
        yield Quad(node, CBSQA.status, Literal("discontinued" if info.discontinued else "maintained"))
        yield Quad(node, QB.structure, structure)
        yield Quad(structure, RDF.type, QB.DataStructureDefinition)
        parts: list[Dimension | Measure] = [*table.dimensions, *table.measures]
        for position, part in enumerate(parts):
            component = resource("component", info.id, str(position))
            yield Quad(structure, QB.component, component)
            yield Quad(component, QB.order, Literal(position))
            if isinstance(part, Measure):
                measure = resource("measure", info.id, part.code)
                yield Quad(component, QB.measure, measure)
                yield from self._labelled(measure, QB.MeasureProperty, part, language)
                if part.unit:
                    yield Quad(measure, CBSQA.unit, Literal(part.unit))
            else:
                dimension = resource("dimension", info.id, part.code)
                yield Quad(component, QB.dimension, dimension)
                yield from self._dimension(dimension, part, language)

    def _dimension(self, node: NamedNode, dimension: Dimension, language: Language) -> Iterator[Quad]:
        name = code_list_name(dimension, language)
        codes = resource("codes", name)
        yield from self._labelled(node, QB.DimensionProperty, Member(dimension.code, dimension.title), language)
        yield Quad(node, CBSQA.kind, Literal(dimension.kind))
        yield Quad(node, QB.codeList, codes)
        if not self._is_new(codes):
            return
        yield Quad(codes, RDF.type, SKOS.ConceptScheme)
        level_term = CBSQA.periodType if dimension.kind == "time" else CBSQA.regionLevel
        for position, member in enumerate(dimension.members):
            concept = resource("member", name, member.code)
            yield from self._labelled(concept, SKOS.Concept, member, language)
            yield Quad(concept, SKOS.inScheme, codes)
            yield Quad(concept, CBSQA.position, Literal(position))
            if level := dimension.levels[member.code]:
                yield Quad(concept, level_term, Literal(level))
            if member.status:
                yield Quad(concept, CBSQA.status, Literal(member.status))

    def _labelled(self, node: NamedNode, kind: NamedNode, item: Member | Measure, language: Language) -> Iterator[Quad]:
        title = Literal(item.title, language=language)
        yield Quad(node, RDF.type, kind)
        yield Quad(node, DCT.identifier, Literal(item.code))
        yield Quad(node, DCT.title, title)
        yield Quad(node, SKOS.prefLabel, title)
        for text, other_language in self._other_names.get(item.title.partition(";")[0].lower(), ()):
            yield Quad(node, SKOS.altLabel, Literal(text, language=other_language))
        if item.description:
            yield Quad(node, DCT.description, Literal(item.description, language=language))
        yield from self._groups(node, item.path, language)

    def _groups(self, node: NamedNode, path: tuple[str, ...], language: Language) -> Iterator[Quad]:
        if not path:
            return
        group = resource("group", _digest((language, path)))
        yield Quad(node, SKOS.broader, group)
        if self._is_new(group):
            yield Quad(group, RDF.type, CBSQA.Group)
            yield Quad(group, SKOS.prefLabel, Literal(path[-1], language=language))
            yield Quad(group, CBSQA.path, Literal(path_text(path)))
            yield from self._groups(group, path[:-1], language)
