"""Conditions that a node of the graph meets, in words and as clauses. That node keeps the result from being empty."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cbsqa.kg_builder.graphs.facts import DATE, NODE
from cbsqa.models.graphs.comparisons import comparison
from cbsqa.models.graphs.pattern import chain, hop
from cbsqa.models.training.graphs.glossary import Noun, Verb
from cbsqa.models.training.graphs.sketch import Fact, Phrase, Sketch
from cbsqa.models.training.graphs.templates import NUMBERED, UnsayableError
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import common
from cbsqa.sexpr.graphs.tree import Aggregate, Back, Clause, Compare, Is, Not, Query, Show, Test, any_of

_PREDICATES = {
    "en": {"with": "[has/have]", "in": "[is/are] in", "from": "[is/are] from", "born": "[was/were] born"},
    "nl": {"met": "[heeft/hebben]", "uit": "[komt/komen] uit"},
    "es": {"con": "[tiene/tienen]", "sin": "no [tiene/tienen]", "en": "[está/están] en"},
    "tr": {},
}


class Condition(NamedTuple):
    modifier: str
    """As in "films that Ada directed"."""
    predicate: str
    """As in "which films did Ada direct"; empty where it has no such form."""
    clauses: Sequence[Clause]
    leads: bool = False
    """Whether it stands before the noun, as an adjective."""


NONE = Condition("", "", ())


def _rounded(value: float, up: bool) -> float:
    """A round number that lies beyond `value`."""
    step = 10.0 ** math.floor(math.log10(abs(value) or 1)) / 2
    step = max(step, 1 if value.is_integer() else 0.01)
    return round((math.floor(value / step + 1e-9) + 1 if up else math.ceil(value / step - 1e-9) - 1) * step, 2)


class Conditions(Sketch):
    def worded(self, key: str, clauses: Sequence[Clause], about: str = "", **slots: Any) -> Condition:
        modifier, _, predicate = self.say(key, about, **slots).partition("=>")
        first, _, rest = modifier.partition(" ")
        if not predicate and first in ("that", "die", "que") and (verb := NUMBERED.search(rest)):
            predicate = f"{verb[0]} {rest.replace(verb[0], '', 1)}" if first == "die" else rest
        elif not predicate and first in _PREDICATES[self.language]:
            predicate = f"{_PREDICATES[self.language][first]} {rest}"
        return Condition(modifier, predicate, clauses)

    def joined(self, key: str, left: Condition, right: Condition) -> Condition:
        predicate = left.predicate and right.predicate and self.say(key, x=left.predicate, y=right.predicate)
        return Condition(self.say(key, x=left.modifier, y=right.modifier), predicate, (*left.clauses, *right.clauses))

    def role(self, link: int) -> Noun:
        """What the link leads to, as in "the director of"."""
        word, backward = self.glossary.relation(link // 2, self.language)
        if not isinstance(word, Noun) or backward != link % 2:
            raise UnsayableError
        return word

    def along(self, link: int, end: Phrase, negated: bool = False, is_name: bool = False) -> Condition:
        word, backward = self.glossary.relation(link // 2, self.language)
        step, forward = hop(self.facts, link, end.clauses), backward == link % 2
        key = (("is", "has") if isinstance(word, Noun) else ("done", "does"))[forward]
        key += " not" if negated else " value" * (is_name and key == "has")
        about = word.key if isinstance(word, Noun) else ""
        return self.worded(key, [Not(step) if negated else step], about, r=word, v=word, x=end.text)

    def thing(self, node: int, hops: int) -> Phrase:
        """The node by its name, or by a name that lies `hops` away."""
        if not hops:
            return self.name(node)
        if self.sometimes(0.5):
            fact = self.fact(node, ["node"])
            role, other = self.role(fact.link ^ 1), self.thing(fact.end, hops - 1)
            return Phrase(self.say("role", r=role, x=other.text), [hop(self.facts, fact.link, other.clauses)])
        (noun, own_type), condition = self.typed(self.type_of(node)), self.linked(node, hops)
        group = noun.modified(condition.modifier, self.language)
        return Phrase(self.pick([group.a, group.the]), [own_type, *condition.clauses])

    def linked(self, node: int, hops: int = 1) -> Condition:
        fact = self.fact(node, ["node"])
        if hops > 1:
            return self.along(fact.link, self.thing(fact.end, hops - 1))
        is_bare = self.sometimes(0.8)
        return self.along(fact.link, self.name(fact.end, with_type=0 if is_bare else 0.7), is_name=is_bare)

    def shared(self, node: int) -> Condition:
        """A link to a name that several nodes of the type have, so that there is something to rank or add up."""
        fact, peers = self.fact(node, ["node"]), self.facts.instances.row(self.type_of(node))
        if len(common(self.ends(fact.end, fact.link ^ 1), peers)) < 4:
            raise UnsayableError
        return self.along(fact.link, self.name(fact.end, 0), is_name=True)

    def unsaid(self, node: int) -> Condition:
        """A name, without the hops that lead there: the schema has just one shortest way."""
        links, end = list[int](), node
        for _ in range(self.pick([1, 2, 2, 2, 3]) if self.facts.regular else self.pick([])):
            link, end, _ = self.fact(end, ["node"])
            links.append(link)
        start = self.graph.reaches.of_nodes(node).wide
        ways = [route.links for ends, routes in start.route_ends if end in ends for route in routes]
        if end in start or [way for way in ways if len(way) <= len(links)] != [tuple(links)]:
            raise UnsayableError
        name = self.name(end, with_type=0.6)
        return self.worded("loosely", chain(self.facts, tuple(links), name.clauses), x=name.text)

    def valued(self, link: int, end: Phrase, negated: bool = False) -> Condition:
        noun, step = self.noun(link), hop(self.facts, link, end.clauses)
        key = "has not" if negated else "has value"
        return self.worded(key, [Not(step) if negated else step], noun.key, r=noun, x=end.text)

    def equal(self, node: int) -> Condition:
        fact = self.fact(node, ["text"])
        if len(self.ends(fact.end, fact.link ^ 1)) < 2 and not self.sometimes(0.2 * self.facts.regular):
            raise UnsayableError
        return self.valued(fact.link, self.name(fact.end))

    def flagged(self, node: int) -> Condition:
        fact = self.fact(node, ["flag"])
        value, verb = self.facts.texts.text(fact.end) == "true", self.glossary.flag(fact.link // 2, self.language)
        return self.worded("flag" if value else "flag not", [hop(self.facts, fact.link, [Is((value,))])], v=verb)

    def near(self, node: int) -> Condition:
        """Any simple one."""
        return self.pick([self.linked] * 4 + [self.equal] * 2 + [self.compared] * 2 + [self.flagged, self.unsaid])(node)

    def far(self, node: int) -> Condition:
        """A simple one of a neighbour. The decoder looks that far only in a regular graph."""
        if not self.facts.regular:
            raise UnsayableError
        fact = self.fact(node, ["node"])
        noun, own_type = self.typed(self.type_of(fact.end))
        inner = self.pick([self.equal, self.compared, self.compared, self.flagged, self.spelled])(fact.end)
        group = noun.modified(inner.modifier, self.language)
        return self.along(fact.link, Phrase(group.a, [own_type, *inner.clauses]))

    def stranger(self, node: int, fact: Fact) -> int:
        """What the fact's link leads to from a node of the same type, but not from this one."""
        peer: int = self.pick(self.facts.instances.row(self.type_of(node)))
        return self.pick(np.setdiff1d(self.ends(peer, fact.link), self.ends(node, fact.link), assume_unique=True))

    def both(self, node: int) -> Condition:
        fact = self.fact(node, ["node"])
        first, second = self.name(fact.end, 0), self.name(self.pick(self.ends(node, fact.link)), 0)
        both = self.along(fact.link, Phrase(self.say("both", x=first.text, y=second.text), first.clauses))
        return both._replace(clauses=(*both.clauses, hop(self.facts, fact.link, second.clauses)))

    def either(self, node: int) -> Condition:
        fact = self.fact(node, ["node", "text"])
        first, second = self.name(fact.end, 0), self.name(self.stranger(node, fact), 0)
        if first.clauses[:-1] != second.clauses[:-1]:
            raise UnsayableError
        clauses = [*first.clauses[:-1], any_of([first.clauses[-1], second.clauses[-1]])]
        choice = Phrase(self.say("or", x=first.text, y=second.text), clauses)
        return self.along(fact.link, choice, is_name=True) if fact.sense == "node" else self.valued(fact.link, choice)

    def negated(self, node: int) -> Condition:
        if self.sometimes(0.4):
            fact = self.fact(node, ["node", "text"])
            other = self.name(self.stranger(node, fact))
            return (self.along if fact.sense == "node" else self.valued)(fact.link, other, True)
        fact = self.fact(self.pick(self.facts.instances.row(self.type_of(node))), ["node", "text", "code", "time"])
        if fact.link in self.links(node):
            raise UnsayableError
        return self.having(fact, negated=True)

    def having(self, fact: Fact, negated: bool = False) -> Condition:
        if fact.sense == "node" and self.sometimes(0.6):
            noun, own_type = self.typed(self.type_of(fact.end))
            ends = self.graph.reaches.of_nodes(fact.end).follow(fact.link ^ 1).wide.follow(fact.link)
            if not self.facts.regular or len(ends.profile.types) > 1:
                raise UnsayableError
            return self.along(fact.link, Phrase(self.say("any", t=noun) if negated else noun.a, [own_type]), negated)
        role, step = (self.role if fact.sense == "node" else self.noun)(fact.link), hop(self.facts, fact.link)
        return self.worded("without" if negated else "with", [Not(step) if negated else step], r=role)

    def twice(self, node: int) -> Condition:
        """Two relations to the same node."""
        fact = self.fact(node, ["node"])
        links = self.graph.reaches.of_nodes(node).links_to(np.array([fact.end])) if self.facts.regular else []
        link, (noun, own_type) = (
            self.pick([own for own in links if own != fact.link]),
            self.typed(self.type_of(fact.end)),
        )
        first = self.along(fact.link, Phrase(noun.a, [own_type, hop(self.facts, link ^ 1, [Back()])]))
        same = self.say("same", t=noun, x=noun.the.removesuffix(noun.one))
        return self.joined("and", first, self.along(link, Phrase(same, ()))._replace(clauses=()))

    def compared(self, node: int) -> Condition:
        return self.bounded(self.fact(node, ["number", "time"]))

    def bounded(self, fact: Fact, holds: bool = True) -> Condition:
        """A comparison with a number or year that the fact's value passes, or without `holds` fails."""
        noun, kind, is_time = self.noun(fact.link), int(self.facts.kinds[fact.end]), fact.sense == "time"
        year = re.match(r"[12]\d{3}", self.facts.texts.text(fact.end))
        value = (float(year[0]) if year else math.nan) if kind == DATE else float(self.facts.numbers[fact.end])
        if not 0 <= value < 1e12 or (is_time and not value.is_integer()):
            raise UnsayableError
        low, high = (value - self.pick([1, 2, 5]), value + self.pick([1, 2, 5])) if is_time else (
            _rounded(value, False), _rounded(value, True))  # fmt: skip
        sign = self.pick([">", ">", "<", "<", ">=", "=", "=" if is_time else "<=", *["between"] * holds])
        bound = (value if holds else high) if sign == "=" else low if (sign[0] == ">") == holds else high
        if low < 0 or bound != round(bound, 2):
            raise UnsayableError
        if sign == "between":
            tests = [
                *comparison(">=", Given("number", low, ()), kind),
                *comparison("<=", Given("number", high, ()), kind),
            ]
            return self.worded(
                sign, [hop(self.facts, fact.link, tests)], r=noun, x=self.number(low), y=self.number(high)
            )
        given, said = Given("number", bound, ()), self.number(bound)
        if is_time and sign == "=" and holds and self.sometimes(0.3):
            given = Given("decade", value // 10 * 10, ())
            said = self.say("decade", x=int(given.value))
        step = hop(self.facts, fact.link, comparison(sign, given, kind))
        return self.worded(f"{fact.sense} {sign}", [step], self.topic(noun), r=noun, x=said)

    @staticmethod
    def topic(noun: Noun) -> str:
        """The schema word under which a measure has wordings of its own."""
        return re.sub(r"^(unit|asking) ", "", noun.key).replace(" year", " date")

    def relative(self, node: int) -> Condition:
        """A comparison with another node, or with the average."""
        fact, own_type = self.fact(node, ["number"]), self.type_of(node)
        peers, noun, numbers = self.facts.instances.row(own_type), self.noun(fact.link), self.facts.numbers
        if self.facts.regular and self.sometimes(0.4):
            other = np.nanmean(np.concatenate([numbers[self.ends(peer, fact.link)] for peer in peers[:2000].tolist()]))
            key, of = "average", Phrase("", [self.typed(own_type)[1]])
            use: Clause = Aggregate("AVG", (Show(),))
        else:
            peer: int = self.pick(peers)
            other = max(numbers[self.ends(peer, fact.link)], default=math.nan)
            key, of, use = "than", self.name(peer), Show()
        if not abs(numbers[fact.end] - other) > 0:
            raise UnsayableError
        sign: Test = ">" if numbers[fact.end] > other else "<"
        test = Compare(sign, Query("SELECT", (*of.clauses, hop(self.facts, fact.link, [use]))))
        return self.worded(f"{key} {sign}", [hop(self.facts, fact.link, [test])], r=noun, x=of.text)

    def spelled(self, node: int) -> Condition:
        fact = self.fact(node, ["text", "name"])
        text, test = self.facts.texts.text(fact.end), self.pick(["CONTAINS", "CONTAINS", "STARTS", "ENDS"])
        patterns = {"CONTAINS": r"[^\W\d_]{4,}", "STARTS": r"^[^\W\d_]+", "ENDS": r"[^\W\d_]{2,}$"}
        part: str = self.pick(re.findall(patterns[test], text[:200]) if " " in text and len(text) < 200 else [])
        part = part[0] if test == "STARTS" and self.sometimes(0.4) else part
        noun = self.noun(fact.link)
        if noun.one == "label" or (fact.sense == "name" and noun.key != "title"):
            noun = self.glossary.known("name", self.language) or noun
        step = hop(self.facts, fact.link, comparison(test, Given("text", part, ()), NODE))
        return self.worded(test, [step], r=noun, x=self.quoted(part))

    def counted(self, fact: Fact, key: str, use: Aggregate, count: str = "") -> Condition:
        """About how many nodes the fact's link leads to."""
        word, backward = self.glossary.relation(fact.link // 2, self.language)
        if isinstance(word, Noun) and backward == fact.link % 2:
            amount = self.say(key, t=word, x=count)
            return self.worded("with many", [hop(self.facts, fact.link, [use])], x=amount)
        noun, own_type = self.typed(self.type_of(fact.end))
        amount, clauses = self.say(key, t=noun, x=count), [hop(self.facts, fact.link, [own_type, use])]
        if isinstance(word, Verb) and backward == fact.link % 2:
            return self.worded("does", clauses, v=word, x=amount)
        if not self.facts.regular or self.links_between(fact) > 1:
            return self.along(fact.link, Phrase(amount, [own_type, use]))
        return self.worded("with many", clauses, x=amount)

    def links_between(self, fact: Fact) -> int:
        start = self.graph.reaches.of_nodes(fact.end).follow(fact.link ^ 1).wide
        return sum(fact.end in start.follow(link).wide for link, route in start.hops.items() if route.end.kind == NODE)

    def often(self, node: int) -> Condition:
        fact = self.fact(node, ["node"])
        ends = self.ends(node, fact.link)
        count = len(ends) if self.facts.regular else 0
        if count < 2 or len(self.graph.reaches.of_nodes(*ends.tolist()).profile.types) > 1:
            raise UnsayableError
        sign = self.pick([">="] + [">"] * 2 * (count > 2) + ["="] * (count < 10))
        bound = count if sign == "=" else self.chance.randint(max(2, count // 2), count - (sign == ">"))
        test: Any = comparison(sign, Given("number", float(bound), ()), NODE)
        return self.counted(fact, f"amount {sign}", Aggregate("COUNT", test), self.amount(bound))

    def relationship(self, node: int, via: Fact) -> Fact:
        """One of the kind that has the property `via`."""
        relation = self.graph.reaches.via[via.link // 2]
        link = self.pick([own for own in self.links(node) if own // 2 == relation])
        return Fact(link, self.pick(self.ends(node, link)), "node")

    def on_relationship(self, node: int) -> Condition:
        via = self.fact(node, ["number", "text"], via=True)
        fact = self.relationship(node, via)
        inner = self.bounded(via) if via.sense == "number" else self.valued(via.link, self.name(via.end))
        noun, own_type = self.typed(self.type_of(fact.end))
        return self.along(fact.link, Phrase(noun.modified(inner.modifier, self.language).a, [own_type, *inner.clauses]))
