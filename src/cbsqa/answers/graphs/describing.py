"""A graph expression in words, so that the reader can see which question was answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from babel.numbers import format_decimal

from cbsqa.answers.graphs import phrases
from cbsqa.answers.graphs.names import Names
from cbsqa.sexpr.graphs.tree import (
    Aggregate,
    Back,
    Clause,
    Compare,
    Entity,
    Hop,
    Is,
    Maybe,
    Not,
    Or,
    Query,
    Show,
    Sort,
    Term,
    Type,
    walk,
)
from cbsqa.text import GraphLanguage, tidy

_SIGNS = {"<=": "≤", ">=": "≥"}


def number_text(number: float, language: GraphLanguage) -> str:
    """Without a thousands mark below 10,000, since such a number may be a year."""
    decimals = "######" if abs(number) >= 0.001 else "#" * 12
    return format_decimal(number, f"{'#,##' * (abs(number) >= 10_000)}0.{decimals}", locale=language)


@dataclass(eq=False)
class _Node:
    clauses: list[Clause] = field(default_factory=list)
    owners: list[tuple[str, "_Node"]] = field(default_factory=list)
    """The relations that point here, with their subjects."""
    owned: list[tuple[str, "_Node"]] = field(default_factory=list)


class Description:
    def __init__(self, query: Query, names: Names, language: GraphLanguage) -> None:
        self._query, self._names, self._language = query, names, language
        self._nodes: list[_Node] = []
        self._root = self._node(query.clauses)
        self._marks = [
            (use, getattr(clause, "function", None), node)
            for node in self._nodes
            for clause in node.clauses
            for use in (clause.clauses if isinstance(clause, Aggregate) else [clause])
        ]
        self._shown = sorted((own for own in self._marks if isinstance(own[0], Show)), key=lambda own: own[0].column)  # type: ignore[union-attr]

    def _node(self, clauses: Sequence[Clause]) -> _Node:
        self._nodes.append(node := _Node())
        for clause in clauses:
            clause = clause.hop if isinstance(clause, Maybe) else clause
            if not isinstance(clause, Hop):
                node.clauses.append(clause)
            elif self._names.is_naming(clause.relation) and [type(own) for own in clause.clauses] == [Is]:
                node.clauses += clause.clauses
            else:
                subject, target = node, self._node(clause.clauses)
                subject, target = (target, subject) if clause.direction == "IN" else (subject, target)
                subject.owned.append((self._names.of_schema(clause.relation), target))
                target.owners.append((self._names.of_schema(clause.relation), subject))
        return node

    @property
    def columns(self) -> list[str]:
        return [self._heading(node, function) for _, function, node in self._shown]

    @property
    def text(self) -> str:
        language, query = self._language, self._query
        if not self._shown:
            return self._phrase(self._root)
        _, function, first = self._shown[0]
        parts = [phrases.FUNCTIONS[function].say(language, self._phrase(first)) if function else self._phrase(first)]
        for use, function, node in self._marks:
            if isinstance(use, Sort):
                order = phrases.DESCENDING if use.descending else phrases.ASCENDING
                parts.append(order.say(language, self._heading(node, function)))
            elif function and not isinstance(use, Show):
                parts.append(f"{self._heading(node, function)} {self._condition(use)}")
        parts += [phrases.SKIPPING.say(language, query.offset)] * bool(query.offset)
        parts += [phrases.FIRST.say(language, query.limit)] * (
            query.limit is not None and (query.limit != 1 or len(parts) == 1)
        )
        return ", ".join(parts) + (f" ({', '.join(self.columns)})" if self._shown[1:] else "")

    def _type(self, node: _Node) -> str:
        return next((self._names.of_schema(own.names[0]) for own in node.clauses if isinstance(own, Type)), "")

    def _heading(self, node: _Node, function: str | None) -> str:
        name = self._type(node) or next((relation for relation, _ in (*node.owners, *node.owned)), "")
        name = name or phrases.THING.say(self._language)
        return phrases.FUNCTIONS[function].say(self._language, name) if function else name

    def _term(self, term: Term | Query) -> str:
        if isinstance(term, Query):
            return Description(term, self._names, self._language).text
        if isinstance(term, bool | str):
            return f"‘{tidy(term)}’" if isinstance(term, str) else str(term).lower()
        return self._names.of_node(term) if isinstance(term, Entity) else number_text(term, self._language)

    def _condition(self, clause: Clause) -> str:
        language = self._language
        match clause:
            case Is():
                return phrases.OR.say(language).join(map(self._term, clause.terms))
            case Compare(test) if test in phrases.TESTS:
                return phrases.TESTS[test].say(language, self._term(clause.operand))
            case Compare(test):
                return f"{_SIGNS.get(test, test)} {self._term(clause.operand)}"
            case Not():
                return phrases.NOT.say(language, self._condition(clause.clause))
            case Or():
                return phrases.OR.say(language).join(map(self._condition, clause.clauses))
            case Back():
                return phrases.THE_SAME.say(language)
            case Hop() | Type():
                inner = Description(Query("ASK", (clause,)), self._names, language)
                return inner._phrase(inner._root, bare=True, headless=True)
        return ""

    def _says_something(self, node: _Node, source: _Node) -> bool:
        """A value that is only shown or sorted by is named with the columns."""
        marks = (Show, Sort, Aggregate)
        is_leaf = all(other is source for _, other in (*node.owners, *node.owned))
        is_count = any(isinstance(own, Aggregate) and own.function == "COUNT" for own in node.clauses)
        return not (is_leaf and node.clauses and all(isinstance(own, marks) for own in walk(node.clauses))) or is_count

    def _phrase(self, node: _Node, source: _Node | None = None, bare: bool = False, headless: bool = False) -> str:
        """With `bare`, a node that nothing describes has no words."""
        language, kind = self._language, self._type(node)
        named = [own for own in node.clauses if isinstance(own, Is)]
        owners = [own for own in node.owners if own[1] is not source]
        head = self._condition(named[0]) if named else kind
        if owners and not (named or headless):
            relation, owner = owners.pop(0)
            head = phrases.OF.say(
                language, relation if kind in ("", relation) else f"{relation} ({kind})", self._phrase(owner, node)
            )
        elif named and kind and self._query.form == "ASK":
            head += f" ({kind})"

        def details() -> Iterator[str]:
            yield from filter(
                None,
                (self._condition(own) for own in node.clauses if own not in named[:1] and not isinstance(own, Type)),
            )
            for relation, other in node.owned:
                if other is not source and self._says_something(other, node):
                    yield phrases.WITH.say(language, f"{relation} {self._phrase(other, node, bare=True)}".strip())
            for relation, other in owners:
                yield phrases.THAT_IS.say(language, phrases.OF.say(language, relation, self._phrase(other, node)))

        rest = phrases.AND.say(language).join(details())
        return f"{head or ('' if bare else phrases.THING.say(language))} {rest}".strip()
