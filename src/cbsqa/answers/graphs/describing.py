"""A graph expression in words, so that the reader can see which question was answered."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import cycle
from string import ascii_uppercase

from babel.numbers import format_decimal

from cbsqa.answers.graphs import phrases
from cbsqa.answers.graphs.names import Names
from cbsqa.answers.graphs.narrating import Narrator
from cbsqa.answers.graphs.outline import Mark, Node
from cbsqa.sexpr.graphs.tree import Back, Entity, Is, Query, Show, Sort, Term
from cbsqa.text import GraphLanguage, tidy


def number_text(number: float, language: GraphLanguage) -> str:
    """Without a thousands mark below 10,000, since such a number may be a year."""
    decimals = "######" if abs(number) >= 0.001 else "#" * 12
    return format_decimal(number, f"{'#,##' * (abs(number) >= 10_000)}0.{decimals}", locale=language)


class Description:
    def __init__(self, query: Query, names: Names, language: GraphLanguage) -> None:
        self._query, self._names, self._language = query, names, language
        self._root = Node(query.clauses, names)
        by_column = {mark.use.column: mark for mark in self._root.marks if isinstance(mark.use, Show)}
        self._shown = [by_column[column] for column in sorted(by_column)]

    def _narrator(self, lettered: Sequence[Node] = ()) -> Narrator:
        letters = dict(zip(lettered, cycle(ascii_uppercase)))
        return Narrator(self._names, self._language, self._term, letters)

    @cached_property
    def text(self) -> str:
        text = self._told(first := self._narrator())
        nouns = [noun for node, noun in first.told.items() if Back() not in node.tests and not node.name]
        # "This person" is unclear among several, so then it is told again with a letter for each.
        unclear = [node for node, noun in first.told.items() if node in first.pointed_at and nouns.count(noun) > 1]
        return self._told(self._narrator(unclear)) if unclear else text

    @cached_property
    def columns(self) -> list[str]:
        narrator = self._narrator()
        plain = [self._heading(narrator, mark, False) for mark in self._shown]
        return [
            self._heading(narrator, mark, plain.count(own) > 1) for mark, own in zip(self._shown, plain, strict=True)
        ]

    def _heading(self, narrator: Narrator, mark: Mark, with_owner: bool) -> str:
        noun, edge = narrator.noun(mark.node).strip("‘’"), mark.node.owning
        noun = narrator.plural(noun) if mark.function == "COUNT" else noun
        if edge and with_owner:
            relationship = edge.start.arrival if edge.is_via else None
            owner = narrator.label(relationship) if relationship else narrator.noun(edge.subject)
            noun = narrator.say(phrases.OF, noun, owner)
        return narrator.say(phrases.FUNCTIONS[mark.function], noun) if mark.function else noun

    def _term(self, term: Term | Query) -> str:
        if isinstance(term, Query):
            inner = Description(term, self._names, self._language)
            is_single = inner._shown[0].function or term.limit == 1
            return f"({inner.text if is_single else phrases.FUNCTIONS['MAX'].say(self._language, inner.text)})"
        if isinstance(term, bool | str):
            return f"‘{tidy(term)}’" if isinstance(term, str) else str(term).lower()
        return self._names.of_node(term) if isinstance(term, Entity) else number_text(term, self._language)

    def _listing(self, items: Sequence[str]) -> str:
        return phrases.AND.say(self._language).join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

    def _told(self, narrator: Narrator) -> str:
        if not self._shown:
            return narrator.statement(self._root)
        first = self._shown[0]
        subject = edge.subject if (edge := narrator.owning(first.node)) and not edge.is_via else first.node
        opening, count = self._opening(narrator, subject)
        parts = [opening]
        if rest := self._shown[count:]:
            groups = first.function and not any(mark.function for mark in rest)
            listed = self._listing([self._marked(narrator, mark, subject) for mark in rest])
            parts.append(narrator.say(phrases.PER if groups else phrases.ALSO, listed))
        return ", ".join([*parts, *self._selection(narrator, subject)])

    def _opening(self, narrator: Narrator, subject: Node) -> tuple[str, int]:
        """The first columns and how many they are: plain values of one node share their "of"."""
        edges = []
        for mark in self._shown:
            edge = narrator.owning(mark.node)
            if mark.function or not edge or edge.subject is not subject or edge.is_via or edge.optional:
                break
            if mark.node.is_restricted or edge.properties or edge in edges:
                break
            edges.append(edge)
        if not edges:
            return self._marked(narrator, self._shown[0], None), 1
        owner, labels = narrator.phrase(subject), [narrator.skip(edge) for edge in edges]
        if len(edges) == 1 and self._names.is_naming(edges[0].relation) and subject.types and not subject.name:
            return owner, 1
        return narrator.say(phrases.OF, self._listing(labels), owner), len(edges)

    def _marked(self, narrator: Narrator, mark: Mark, subject: Node | None) -> str:
        node, edge, counted = mark.node, narrator.owning(mark.node), mark.function == "COUNT"
        if edge and not edge.is_via and edge.subject is subject and (node in narrator.told or not node.is_restricted):
            text = narrator.skip(edge)
            text = narrator.plural(text) if counted else text
        elif node not in narrator.told:
            text = narrator.phrase(node, many=counted, of_many=bool(mark.function))
        elif edge and not (counted and node in narrator.plurals):
            text = narrator.plural(narrator.label(edge)) if counted else narrator.label(edge)
            text = text if edge.is_via else narrator.say(phrases.OF, text, narrator.pointer(edge.subject))
        else:
            text = narrator.such(node) if counted else narrator.pointer(node)
        if node.arrival and node.arrival.optional and not edge:
            text = narrator.say(phrases.IF_ANY, text)
        return narrator.say(phrases.FUNCTIONS[mark.function], text) if mark.function else text

    def _selection(self, narrator: Narrator, subject: Node) -> Iterator[str]:
        """Which rows stay, and in what order."""
        query, marks = self._query, self._root.marks
        for mark in marks:
            if not isinstance(mark.use, Show | Sort):
                test = "= " * isinstance(mark.use, Is) + narrator.condition(mark.use, mark.node)
                yield narrator.say(phrases.WHERE, f"{self._marked(narrator, mark, subject)} {test}")
        keys = [(mark, mark.use.descending) for mark in marks if isinstance(mark.use, Sort)]
        is_superlative = len(keys) == 1 and query.limit == 1 and not query.offset
        orders = (phrases.LOWEST, phrases.HIGHEST) if is_superlative else (phrases.ASCENDING, phrases.DESCENDING)
        for mark, descending in keys:
            key = self._marked(narrator, mark, subject)
            yield narrator.say(orders[descending], f"({key})" if mark.function in ("MIN", "MAX") else key)
        if query.offset:
            yield narrator.say(phrases.SKIPPING, query.offset)
        if query.limit is not None and not is_superlative:
            yield narrator.say(phrases.FIRST, query.limit)
