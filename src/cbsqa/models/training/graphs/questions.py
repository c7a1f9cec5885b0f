"""The families of generated questions. Each is asked around one node, which is among its answers."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.models.graphs.pattern import hop
from cbsqa.models.training.graphs.conditions import NONE, Condition, Conditions
from cbsqa.models.training.graphs.glossary import Noun, outlandish
from cbsqa.models.training.graphs.sketch import Fact, Phrase, Sense
from cbsqa.models.training.graphs.templates import NAME_END, UnsayableError, numbered
from cbsqa.retrieval.graphs.words import term_of
from cbsqa.sexpr.graphs.tree import Aggregate, Clause, Function, Maybe, Query, Show, Sort, walk

Pair = tuple[str, Query | None]
_VALUES: tuple[Sense, ...] = ("text", "number", "time", "code")
_COUNTED = Aggregate("COUNT", (Show(),))
_NOT_ADDED = re.compile(r"rat(e|ing)|level|average|index|density|percent|elevation|height|depth|discount|floor|price")
_SYLLABLES = "bru dax fen gol hur kiv lom mez nurp quo ril tav vosk wex yul zan".split()


def _select(*clauses: Clause, limit: int | None = None, offset: int = 0) -> Query:
    return Query("SELECT", clauses, limit, offset)


class Questions(Conditions):
    def about(self, key: str, node: int, condition: Condition, **slots: Any) -> Phrase:
        """A frame filled with the node's type and a condition, and their clauses."""
        noun, own_type = self.typed(self.type_of(node))
        group = noun.modified(condition.modifier, self.language) if condition.modifier else noun
        predicates = {"p": numbered(condition.predicate, True), "p1": numbered(condition.predicate, False)}
        text = self.say(key, noun.key, t=noun, g=group, c=condition.modifier, **predicates, **slots)
        return Phrase(text, [own_type, *condition.clauses])

    def scope(self, node: int, share: float = 0.5) -> Condition:
        """All of a large graph's people are not asked for."""
        if not self.sometimes(share if self.facts.regular else 0.95):
            return NONE
        return self.near(node) if self.facts.regular and self.sometimes(0.7) else self.shared(node)

    def listed(self, node: int, condition: Condition) -> Pair:
        """The nodes that meet a condition, or the first few, or their number."""
        if self.sometimes(0.15) and not any(isinstance(own, Aggregate) for own in walk(condition.clauses)):
            text, clauses = self.about("count", node, condition)
            return text, _select(*clauses, _COUNTED)
        limit = self.pick([3, 3, 5, 10]) if self.sometimes(0.12) else None
        text, clauses = self.about("first" if limit else "list", node, condition, n=limit and self.amount(limit))
        return text, _select(*clauses, self.shown(node), limit=limit)

    def word(self, fact: Fact) -> Noun:
        return self.role(fact.link) if fact.sense == "node" else self.noun(fact.link)

    def column(self, fact: Fact, number: int = 1) -> Clause:
        step = hop(self.facts, fact.link, [self.shown(fact.end, number)])
        return Maybe(step) if number > 1 and fact.sense != "node" else step

    def attribute(self, node: int, hops: int) -> Pair:
        fact = self.fact(node, _VALUES if self.sometimes(0.5) else ["node"])
        noun, thing = self.word(fact), self.thing(node, hops)
        types = self.facts.node_types.row(fact.end).tolist()
        widest = sorted(types, key=lambda own: len(self.facts.instances.row(own)))[-1:]
        is_person = any(self.glossary.label(len(self.facts.schema.relations) + own) == "person" for own in widest)
        about = "time" if fact.sense == "time" else "person" if is_person else self.topic(noun)
        return self.say("of", about, r=noun, x=thing.text), _select(*thing.clauses, self.column(fact))

    def values(self, node: int) -> Pair:
        fact = self.fact(node, [*_VALUES, "node"])
        text, clauses = self.about("values", node, self.scope(node, 0.85), r=self.word(fact))
        return text, _select(*clauses, self.column(fact))

    def conjunction(self, node: int, second: Callable[[int], Condition], key: str = "and") -> Pair:
        return self.listed(node, self.joined(key, self.near(node), second(node)))

    def _columns(self, node: int, count: int, first: int) -> Phrase:
        senses: list[tuple[Sense, ...]] = [_VALUES, _VALUES, (*_VALUES, "node")]
        facts = [self.fact(node, self.pick(senses)) for _ in range(count)]
        *words, last = (self.word(fact).one for fact in facts)
        text = self.say("and", x=", ".join(words), y=last) if words else last
        return Phrase(text, [self.column(fact, number) for number, fact in enumerate(facts, first)])

    def columns(self, node: int) -> Pair:
        if self.sometimes(0.3):
            name, columns = self.name(node), self._columns(node, self.pick([2, 2, 3]), 1)
            return self.say("details", x=name.text, y=columns.text), _select(*name.clauses, *columns.clauses)
        condition, columns = self.scope(node, 0.8), self._columns(node, self.pick([1, 1, 2, 3]), 2)
        text, clauses = self.about("columns", node, condition, x=columns.text)
        return text, _select(*clauses, self.shown(node), *columns.clauses)

    def _ranked(self, node: int, order: Condition, within: Condition, shown: Sequence[Clause] = ()) -> Pair:
        """`shown` is the order with its key as the second column."""
        noun, own_type = self.typed(self.type_of(node))
        group = noun.modified(within.modifier, self.language) if within.modifier else noun
        best = noun.modified(order.modifier, self.language, order.leads)
        if within.modifier:
            # Only an adjective can stand between the noun and its condition.
            is_clause = order.predicate and self.language != "tr"
            best = (group if is_clause else best).modified((order if is_clause else within).modifier, self.language)
        limit = self.pick([1, 1, 1, 3, 3, 5, 10])
        key = "best" if limit == 1 else "top shown" if shown and self.sometimes(0.2) else "top"
        predicates = {"p": numbered(order.predicate, True), "p1": numbered(order.predicate, False)}
        count = limit > 1 and self.amount(limit)
        text = self.say(key, t=noun, g=group, b=best, c=order.modifier, n=count, **predicates)
        keys = shown if key == "top shown" else order.clauses
        return text, _select(own_type, *within.clauses, self.shown(node), *keys, limit=limit)

    def superlative(self, node: int) -> Pair:
        fact, within, descending = self.fact(node, ["number", "time"]), self.scope(node, 0.4), self.sometimes(0.65)
        noun, direction = self.noun(fact.link), "DESC" if descending else "ASC"
        key = hop(self.facts, fact.link, [Sort(descending)])
        if fact.sense == "number" and self.sometimes(0.12):
            place = self.pick([1, 2, 3]) if descending and within is NONE else 0
            ordinal = self.say("ordinals").split()[place - 1]
            text, clauses = self.about("nth" if place else f"sorted {direction}", node, within, r=noun, n=ordinal)
            return text, _select(*clauses, self.shown(node), key, limit=1 if place else None, offset=place)
        try:
            adjective = self.say(f"adjective {direction}", self.topic(noun), t=self.typed(self.type_of(node))[0])
            order = Condition(adjective, "", [key], leads=self.language != "es")
        except UnsayableError:
            order = self.worded(f"{fact.sense} {direction}", [key], r=noun)
        return self._ranked(node, order, within, [hop(self.facts, fact.link, [Sort(descending), Show(2)])])

    def most(self, node: int) -> Pair:
        fact, descending = self.fact(node, ["node"]), self.sometimes(0.85)
        if len(self.ends(node, fact.link)) < 2:
            raise UnsayableError
        order = self.counted(
            fact, "amount most" if descending else "amount least", Aggregate("COUNT", (Sort(descending),))
        )
        return self._ranked(node, order, self.scope(node, 0.1))

    def count(self, node: int) -> Pair:
        if self.sometimes(0.3):
            fact = self.fact(node, ["node"])
            role, name = self.role(fact.link), self.name(node)
            return self.say("count of", r=role, x=name.text), _select(
                *name.clauses, hop(self.facts, fact.link, [_COUNTED])
            )
        text, clauses = self.about("count", node, self.scope(node, 0.85))
        return text, _select(*clauses, _COUNTED)

    def _calculation(self, fact: Fact) -> tuple[Function, Noun]:
        adds_up = not _NOT_ADDED.search(self.glossary.label(fact.link // 2))
        functions: list[Function] = ["AVG", "AVG", "AVG", "MIN", "MAX", "SUM", "SUM", "SUM"]
        function, noun = self.pick([own for own in functions if adds_up or own != "SUM"]), self.noun(fact.link)
        return function, noun.reworded(self.say(function, r=noun))

    def calculated(self, node: int) -> Pair:
        fact = self.fact(node, ["number"])
        function, noun = self._calculation(fact)
        text, clauses = self.about("calculate", node, self.scope(node, 0.7), r=noun)
        return text, _select(*clauses, hop(self.facts, fact.link, [Aggregate(function, (Show(),))]))

    def grouped(self, node: int) -> Pair:
        by = self.fact(node, ["node", "text"])
        if len(self.ends(by.end, by.link ^ 1)) < 3 or not self.facts.regular:
            raise UnsayableError
        is_only_way = by.sense == "node" and self.links_between(by) == 1
        group = self.typed(self.type_of(by.end))[0] if is_only_way else self.word(by)
        if self.sometimes(0.5):
            is_top = self.sometimes(0.4)
            text, clauses = self.about("commonest" if is_top else "count per", node, NONE, r=group)
            count = Aggregate("COUNT", (Sort(True) if is_top else Show(2),))
            return text, _select(*clauses, self.column(by), count, limit=1 if is_top else None)
        fact = self.fact(node, ["number"])
        function, noun = self._calculation(fact)
        text, clauses = self.about("calculate per", node, NONE, r=noun, s=group)
        return text, _select(*clauses, self.column(by), hop(self.facts, fact.link, [Aggregate(function, (Show(2),))]))

    def ranked_by_total(self, node: int) -> Pair:
        """By a calculation over its neighbours, or over its relationships."""
        if self.graph.reaches.via and self.sometimes(0.6):
            value = self.fact(node, ["number"], via=True)
            fact, (function, noun) = self.relationship(node, value), self._calculation(value)
        else:
            fact = self.fact(node, ["node"])
            value = self.fact(fact.end, ["number"])
            function, noun = self._calculation(value)
            if not self.facts.regular or self.links_between(fact) > 1:
                raise UnsayableError
            of = self.typed(self.type_of(fact.end))[0]
            noun = noun.reworded(self.say("measure of", r=noun, t=of))
        if function in ("MIN", "MAX") or len(self.ends(node, fact.link)) < 2:
            raise UnsayableError
        key = hop(self.facts, fact.link, [hop(self.facts, value.link, [Aggregate(function, (Sort(True),))])])
        return self._ranked(node, self.worded("number DESC", [key], r=noun), NONE)

    def relationship_value(self, node: int) -> Pair:
        via = self.fact(node, ["number", "text"], via=True)
        fact, noun = self.relationship(node, via), self.noun(via.link)
        other = self.name(fact.end)
        if self.sometimes(0.4):
            condition = self.along(
                fact.link, Phrase(other.text, [*other.clauses, hop(self.facts, via.link, [Show(2)])])
            )
            text, clauses = self.about("columns", node, condition, x=noun.one)
            return text, _select(*clauses, self.shown(node))
        if via.sense == "number" and self.sometimes(0.5):
            function, noun = self._calculation(via)
            value = hop(self.facts, via.link, [Aggregate(function, (Show(),))])
            return self.say("of", r=noun._replace(all=""), x=other.text), _select(
                *other.clauses, hop(self.facts, fact.link ^ 1, [value])
            )
        if fact.link % 2:
            raise UnsayableError
        name, step = self.name(node), hop(self.facts, fact.link, [*other.clauses, hop(self.facts, via.link, [Show()])])
        return self.say("between two", r=noun, x=name.text, y=other.text), _select(*name.clauses, step)

    def whether(self, node: int, holds: bool) -> Pair:
        name, fact = self.name(node, 0), self.fact(node, ["node", "text", "number", "time"])
        if fact.sense in ("number", "time"):
            if len(self.ends(node, fact.link)) > 1:
                raise UnsayableError
            condition = self.bounded(fact, holds)
            return self.about("whether", node, condition, x=name.text).text, Query(
                "ASK", (*name.clauses, *condition.clauses)
            )
        other = self.name(fact.end if holds else self.stranger(node, fact), 0)
        if self.facts.kinds[fact.end] == NODE:
            word, backward = self.glossary.relation(fact.link // 2, self.language)
        else:
            word, backward = self.noun(fact.link), False
        x, y = (name.text, other.text) if backward == fact.link % 2 else (other.text, name.text)
        text = self.say("whether is" if isinstance(word, Noun) else "whether does", r=word, v=word, x=x, y=y)
        return text, Query("ASK", (*name.clauses, hop(self.facts, fact.link, other.clauses)))

    def exists(self, node: int) -> Pair:
        text, clauses = self.about("exists", node, self.near(node))
        return text, Query("ASK", tuple(clauses))

    def unanswerable(self, node: int) -> Pair:
        """About a property, type or name that the graph lacks, or no question for a graph at all."""
        kind = self.pick(["property", "property", "type", "name", "name", "elsewhere"])
        if kind == "elsewhere":
            return self.say(kind, x=self.name(node, 0).text), None
        if kind == "name":
            words = ["".join(self.chance.sample(_SYLLABLES, 2)) for _ in range(2)]
            if any(self.graph.labels.term_id(term_of(word)) is not None for word in words):
                raise UnsayableError
            noun = self.word(self.fact(node, [*_VALUES, "node"]))
            return self.say("of", noun.key, r=noun, x=" ".join(words).title() + NAME_END), None
        label = self.pick(outlandish())
        lacked = self.glossary.known(label, self.language)
        if not lacked or term_of(label.split()[0]) in self.graph.schema_terms:
            raise UnsayableError
        if kind == "property":
            return self.say("of", r=lacked, x=self.name(node).text), None
        return self.say(self.pick(["list", "count"]), t=lacked, g=lacked, c="", p="", p1=""), None
