"""Nodes as noun phrases. Each condition is told once; a node that was told before is only pointed at."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise

from cbsqa.answers.graphs import english, phrases
from cbsqa.answers.graphs.names import Names
from cbsqa.answers.graphs.outline import Edge, Node
from cbsqa.answers.graphs.phrases import Phrase
from cbsqa.sexpr.graphs.tree import Back, Clause, Compare, Entity, Hop, Is, Not, Or, Query, Term, Type
from cbsqa.text import GraphLanguage

_SIGNS = {"<=": "≤", ">=": "≥"}


class Narrator:
    """Where a method takes `closed`, more text follows, so details that could attach to it go in brackets."""

    def __init__(
        self,
        names: Names,
        language: GraphLanguage,
        term: Callable[[Term | Query], str],
        letters: Mapping[Node, str],
    ) -> None:
        self._names, self._language, self._term, self._letters = names, language, term, letters
        self._is_english = language == "en"
        self.told: dict[Node, str] = {}
        """Each node with the noun that it was called by."""
        self.pointed_at: set[Node] = set()
        self.plurals: set[Node] = set()
        self._crossed: set[Edge] = set()

    def say(self, phrase: Phrase, *parts: object) -> str:
        return phrase.say(self._language, *parts)

    def plural(self, noun: str) -> str:
        return english.plural(noun) if self._is_english else noun

    def _role(self, edge: Edge) -> english.Role:
        role = english.role_of(self._names.of_schema(edge.relation))
        return "other" if role != "noun" and (edge.is_via or self._names.gives_values(edge.relation)) else role

    def _is_noun(self, edge: Edge) -> bool:
        return self._role(edge) in ("noun", "other")

    def label(self, edge: Edge) -> str:
        is_optional = edge.optional and edge.object.is_marked
        return self.say(phrases.IF_ANY, self._label(edge)) if is_optional else self._label(edge)

    def _label(self, edge: Edge) -> str:
        """As a noun, which takes quotation marks if it is none."""
        label = self._names.of_schema(edge.relation)
        return label if self._role(edge) == "noun" else f"‘{label}’"

    def owning(self, node: Node) -> Edge | None:
        return node.owning if node.owning and self._is_noun(node.owning) else None

    def _stated_type(self, node: Node) -> str:
        return self.say(phrases.OR).join(self._names.of_types(node.types[0])) if node.types else ""

    def _type(self, node: Node) -> str:
        relations = [(edge.relation, edge.subject is node) for edge in node.edges if not edge.optional]
        return self._stated_type(node) or self._names.shared_type(relations)

    def noun(self, node: Node) -> str:
        edges = (edge for edge in (node.arrival, *node.edges) if edge and edge.object is node and self._is_noun(edge))
        own = self.told.get(node) or self._stated_type(node) or next(map(self._label, edges), "") or self._type(node)
        return own or self.say(phrases.THING)

    def _name(self, node: Node, name: Is) -> str:
        text = self.condition(name, node)
        if all(isinstance(term, Entity) for term in name.terms):
            return f"{text} ({kind})" if (kind := self._stated_type(node)) else text
        return f"{self._type(node)} {text}".strip()

    def pointer(self, node: Node) -> str:
        if node.name:
            return self.condition(node.name, node)
        if node in self.plurals:
            return self.such(node)
        self.pointed_at.add(node)
        letter = self._letters.get(node)
        return f"{self.noun(node)} {letter}" if letter else self.say(phrases.THIS, self.noun(node))

    def _origin(self, node: Node) -> str:
        """What BACK stands for."""
        assert node.arrival is not None
        assert node.arrival.start.arrival is not None
        return self.pointer(node.arrival.start.arrival.start)

    def _open_edges(self, node: Node) -> list[Edge]:
        """A branch that only leads to a column or a sort key waits until that is told."""

        def waits(edge: Edge) -> bool:
            nodes = [] if edge is self.owning(node) else list(edge.beyond(node))
            return any(own.is_marked for own in nodes) and not any(o.is_restricted or o in self.told for o in nodes)

        edges = [edge for edge in node.edges if edge not in self._crossed and not waits(edge)]
        self._crossed.update(edges)
        return sorted(edges, key=lambda edge: (len(list(edge.beyond(node))), not self._is_noun(edge)))

    def such(self, node: Node) -> str:
        self.pointed_at.add(node)
        noun, letter = self.plural(self.noun(node)), self._letters.get(node)
        return f"{noun} {letter}" if letter else self.say(phrases.SUCH, noun)

    def skip(self, edge: Edge) -> str:
        """Counts a value as told, by its label alone."""
        self._crossed.add(edge)
        return self.told.setdefault(edge.object, self.label(edge)) + self._properties(edge)

    def phrase(
        self, node: Node, *, article: bool = False, many: bool = False, of_many: bool = False, closed: bool = False
    ) -> str:
        """`many` makes it a plural, `of_many` only what it belongs to."""
        if node in self.told:
            return self.pointer(node)
        if node.arrival and node.arrival.is_via:
            return self._property(node.arrival, many)
        edges, kind = self._open_edges(node), self._type(node) if article else self._stated_type(node)
        owners = [own for own in edges if own.object is node and self._is_noun(own) and kind in ("", self._label(own))]
        if not owners or (node.name and (article or not self.owning(node))) or Back() in node.tests:
            return self._modified(self._head(node, article, many), self._details(node, edges, many), closed)
        edges.remove(edge := owners[-1])
        head = self._called(node, self.label(edge), many)
        head = self._indefinite(head) if article else head
        head += f" {self.condition(node.name, node)}" if node.name else ""
        head = self._modified(head, self._details(node, edges, many), True) + self._properties(edge)
        return self.say(phrases.OF, head, self.phrase(edge.subject, many=many or of_many, closed=closed))

    def statement(self, node: Node) -> str:
        """For a yes or no."""
        if not node.name:
            return self.say(phrases.THERE_IS, self.phrase(node, article=True))
        self.told[node] = self.noun(node)
        edges, kind, name = self._open_edges(node), self._stated_type(node), self.condition(node.name, node)
        if len(edges) == 1 and not node.tests and not node.types[1:]:
            edge, name = edges[0], self._name(node, node.name)
            if edge.subject is node and self._is_noun(edge):
                return f"{name} {self.say(phrases.HAS, self._possession(edge, False))}"
            if self._is_noun(edge):
                return f"{name} {self.say(phrases.IS, self._ownership(edge, False))}"
            if self._is_english:
                other = self.phrase(edge.other(node), article=True, closed=edge.object is node)
                subject, target = (name, other) if edge.subject is node else (other, name)
                return f"{subject} {self._predicate(edge)} {target}{self._properties(edge)}"
        if not (details := self._details(node, edges, False)) and not kind:
            return self.say(phrases.THERE_IS, name)
        return f"{name} {self.say(phrases.IS, self._modified(self._indefinite(kind), details, False))}"

    def _indefinite(self, noun: str) -> str:
        return self.say(phrases.SOMETHING) if not noun else english.with_article(noun) if self._is_english else noun

    def _called(self, node: Node, noun: str, many: bool) -> str:
        self.told[node] = noun
        if many:
            self.plurals.add(node)
        return f"{self.plural(noun) if many else noun} {self._letters.get(node, '')}".strip()

    def _head(self, node: Node, article: bool, many: bool) -> str:
        kind = self._type(node)
        called = self._called(node, kind or self.say(phrases.THING), many)
        if node.name or Back() in node.tests:
            return self._name(node, node.name) if node.name else self._origin(node)
        if not (kind or many or node in self._letters):
            return self.say(phrases.SOMETHING if article else phrases.ANYTHING)
        return self._indefinite(called) if article and not many else called

    def _details(self, node: Node, edges: list[Edge], many: bool) -> list[Callable[[bool], str]]:
        """Each takes whether it must be closed."""
        tests = [own for own in (*node.types[1:], *node.tests) if own != Back() or node.name]
        last = [own for own in tests if self._is_exception(own, node)]
        return [
            *(partial(self._test, own, node, many) for own in tests if own not in last),
            *(partial(self._link, edge, node, many) for edge in edges),
            *(partial(self._test, own, node, many) for own in last),
        ]

    def _modified(self, head: str, details: list[Callable[[bool], str]], closed: bool) -> str:
        texts = [detail(place < len(details)) for place, detail in enumerate(details, 1)]
        rest, exception, having = "".join(texts[:1]), self.say(phrases.EXCEPT, ""), self.say(phrases.WITH, "")
        for before, text in pairwise(texts):
            rest += ", " if text.startswith(exception) else self.say(phrases.AND)
            rest += text.removeprefix(having) if before.startswith(having) else text
        return f"{head} ({rest})" if head and rest and closed else f"{head} {rest}".strip()

    def _nested(self, node: Node, closed: bool) -> str:
        conditions = len(node.tests) + sum(edge not in self._crossed and not edge.end.marks for edge in node.edges)
        return self.phrase(node, article=True, closed=closed or conditions > 1)

    def _possession(self, edge: Edge, closed: bool) -> str:
        """Such as "price < 5", "director Ridley Scott" or "a woman as director"."""
        node, label = edge.object, self.label(edge)
        is_other_kind = self._stated_type(node) not in ("", label) and not node.name
        if node in self.told or Back() in node.tests or is_other_kind:
            return self.say(phrases.AS, self._nested(node, True), label) + self._properties(edge)
        edges = self._open_edges(node)
        head, details = self._called(node, label, False), self._details(node, edges, False)
        head += f" {self._name(node, node.name)}" if node.name else ""
        is_plain = not edges and all(isinstance(own, Compare) for own in node.tests) and not node.types
        closed = (closed or len(details) > 1) and not is_plain
        return self._modified(head, details, closed) + self._properties(edge)

    def _ownership(self, edge: Edge, closed: bool) -> str:
        return self.say(phrases.OF, self.label(edge), self._nested(edge.subject, closed)) + self._properties(edge)

    def _predicate(self, edge: Edge) -> str:
        return "is " * (self._role(edge) == "complement") + self._names.of_schema(edge.relation)

    def _that(self, text: str, many: bool) -> str:
        """Makes "that is ..." agree with its head."""
        return f"that {english.after_plural(text.removeprefix('that '))}" if many and self._is_english else text

    def _link(self, edge: Edge, node: Node, many: bool, closed: bool) -> str:
        is_subject = edge.subject is node
        if self._is_noun(edge):
            if is_subject:
                return self.say(phrases.WITH, self._possession(edge, closed))
            return self._that(self.say(phrases.THAT_IS, self._ownership(edge, closed)), many)
        closed |= any(own.end.is_restricted or not own.end.is_marked for own in edge.properties)
        other = self._nested(edge.other(node), closed or (self._is_english and not is_subject))
        if not self._is_english:
            text = self.say(
                phrases.LINK_TO if is_subject else phrases.LINK_FROM, self._names.of_schema(edge.relation), other
            )
        elif is_subject:
            text = self._that(f"that {self._predicate(edge)} {other}", many)
        else:
            text = f"that {other} {self._predicate(edge)}"
        return text + self._properties(edge)

    def _properties(self, edge: Edge) -> str:
        """The conditions on a relationship itself."""
        tested = [own for own in edge.properties if own.end.is_restricted or not own.end.is_marked]
        texts = [self._possession(own, False) for own in tested if own.end not in self.told]
        return f" ({', '.join(texts)})" if texts else ""

    def _property(self, via: Edge, many: bool) -> str:
        edge = via.start.arrival
        assert edge is not None
        head = self._called(via.end, self.label(via), many)
        head = self._modified(head, self._details(via.end, [], many), True)
        head += f" {self.condition(via.end.name, via.end)}" if via.end.name else ""
        label = self._names.of_schema(edge.relation)
        self._crossed.add(edge)
        ends = self._nested(edge.subject, True), self._nested(edge.object, False)
        return self.say(phrases.OF, head, self.say(phrases.LINK, label, *ends)) + self._properties(edge)

    def _is_exception(self, clause: Clause, node: Node) -> bool:
        """Whether it is a negation that "not", "without" and "other than" cannot say."""
        if not isinstance(clause, Not):
            return False
        if isinstance(inner := self._names.as_name(clause.clause), Hop):
            return inner.direction == "IN" or not self._is_noun(Edge(node, inner, self._names))
        return isinstance(inner, Or | Not)

    def _test(self, clause: Clause, node: Node, many: bool, closed: bool) -> str:
        match self._names.as_name(clause):
            case Hop() as hop if hop.direction == "VIA":
                return self.say(phrases.WITH, self._on_relationship(hop, node))
            case Hop() as hop:
                self._crossed.add(edge := Edge(node, hop, self._names))
                return self._link(edge, node, many, closed)
            case Or(options):
                text = self.say(phrases.OR).join(self._options(options, node, many))
                return f"({text})" if len(node.tests) + len(node.edges) > 1 + bool(node.arrival) and closed else text
            case Not(inner) if self._is_exception(clause, node):
                return self.say(phrases.EXCEPT, self._test(inner, node, many, closed))
            case Not(inner):
                return self._negation(self._names.as_name(inner), node, many, closed)
            case Compare():
                return self.condition(clause, node)
            case plain:
                return self._that(self.say(phrases.THAT_IS, self.condition(plain, node)), many)

    def _options(self, options: tuple[Clause, ...], node: Node, many: bool) -> Iterator[str]:
        return (self._test(own, node, many, place < len(options)) for place, own in enumerate(options, 1))

    def _on_relationship(self, hop: Hop, node: Node) -> str:
        assert node.arrival is not None
        relationship = f"‘{self._names.of_schema(node.arrival.relation)}’"
        return f"{relationship} {self._possession(Edge(node, hop, self._names), True)}"

    def _negation(self, clause: Clause, node: Node, many: bool, closed: bool) -> str:
        match clause:
            case Hop("VIA"):
                return self.say(phrases.WITHOUT, self._on_relationship(clause, node))
            case Hop():
                self._crossed.add(edge := Edge(node, clause, self._names))
                return self.say(phrases.WITHOUT, self._possession(edge, closed))
            case Is() | Back():
                return self.say(phrases.OTHER_THAN, self.condition(clause, node))
            case Type():
                return self._that(self.say(phrases.THAT_IS, self.say(phrases.NOT, self.condition(clause, node))), many)
        return self.say(phrases.NOT, self.condition(clause, node))

    def condition(self, clause: Clause, node: Node) -> str:
        """Of a clause without parts."""
        match clause:
            case Is():
                return self.say(phrases.OR).join(map(self._term, clause.terms))
            case Type():
                return self._indefinite(self.say(phrases.OR).join(self._names.of_types(clause)))
            case Compare(test) if test in phrases.TESTS:
                return self.say(phrases.TESTS[test], self._term(clause.operand))
            case Compare(test):
                return f"{_SIGNS.get(test, test)} {self._term(clause.operand)}"
        return self._origin(node)
