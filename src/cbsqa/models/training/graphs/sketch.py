"""One question in the making: draws real facts around a node, and finds words for them."""

import random
import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar, cast

import numpy as np
from babel import Locale
from babel.numbers import format_decimal

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import KINDS, NO_RELATION, NODE
from cbsqa.models.graphs.pattern import hop, naming
from cbsqa.models.training.graphs.glossary import Glossary, Noun
from cbsqa.models.training.graphs.templates import MARKS, NAME_END, UnsayableError, fill
from cbsqa.retrieval.graphs.linking import Evidence, Mention
from cbsqa.retrieval.graphs.matching import Subgraph
from cbsqa.retrieval.graphs.reach import contained
from cbsqa.sexpr.graphs.tree import Clause, Show, Type
from cbsqa.text import GraphLanguage

Item = TypeVar("Item")
Sense = Literal["node", "text", "number", "time", "flag", "code", "name"]
"""What a link leads to. A code can be shown, but not compared or added up."""

_CODE = re.compile(
    r"\b(id|code|isbn|number|phone|telephone|tel|mobile|fax|pager|extension|hotline|version|via|zip|e?-?mail|address"
    r"|home ?page|website|url)$"
)
_YEAR = re.compile(r"year|born|released|founded|built|since|opened|date")
_BOOKKEEPING = re.compile(r"wiki|see also|same as|hypernym|different from|picture|image|thumbnail|^.{,2}$|^type$")
_LEAST_USES = 40
"""In a large graph, a rarer relation or type tends to be a slip."""
_USUAL_SHARE = 0.06
_PEERS = 200
_LONGEST_NAME = 45


class Fact(NamedTuple):
    link: int
    end: int
    sense: Sense


class Phrase(NamedTuple):
    text: str
    clauses: Sequence[Clause]


@cache
def _countries(language: GraphLanguage) -> dict[str, str]:
    local = Locale(language).territories
    return {name: local.get(code, name) for code, name in Locale("en").territories.items()}


class Sketch:
    def __init__(self, graph: Subgraph, glossary: Glossary, chance: random.Random, language: GraphLanguage) -> None:
        self.graph, self.facts, self.glossary = graph, graph.facts, glossary
        self.chance, self.language = chance, language
        self.used: set[tuple[int, int]] = set()
        """The nodes and links that the question already goes along."""
        self._named: set[int] = set()
        self._types: dict[int, int] = {}
        self._nouns: dict[int, Noun] = {}

    def pick(self, items: Sequence[Item] | Array) -> Item:
        if not len(items):
            raise UnsayableError
        item = items[self.chance.randrange(len(items))]
        return cast(Item, item.item() if isinstance(item, np.generic) else item)

    def sometimes(self, share: float) -> bool:
        return self.chance.random() < share

    def say(self, key: str, about: str = "", **slots: Any) -> str:
        return fill(self.chance, self.language, key, about, **slots)

    def ends(self, node: int, link: int) -> Array:
        return self.facts.follow(np.array([node]), link)

    def links(self, node: int) -> list[int]:
        first, last = self.facts.key_bounds(np.array([node]))
        return (self.facts.keys[first[0] : last[0]] % self.facts.link_count).tolist()

    def _sense(self, link: int, end: int) -> Sense:
        label, kind = self.glossary.label(link // 2), KINDS[self.facts.kinds[end]]
        if kind != "node" and (_CODE.search(label) or link // 2 in self.facts.schema.naming):
            return "code" if _CODE.search(label) else "name"
        is_year = kind == "number" and _YEAR.search(label) and 1000 <= self.facts.numbers[end] <= 2100
        return "time" if kind == "date" or is_year else cast(Sense, kind)

    def _is_usual(self, node: int, link: int) -> bool:
        """In a large graph, whether others of the node's type have the link too."""
        if self.facts.regular or not len(self.facts.node_types.row(node)):
            return self.facts.regular or self.facts.link_uses[link] >= _LEAST_USES
        peers = self.facts.instances.row(self.type_of(node))
        wanted = peers[:: len(peers) // _PEERS + 1].astype(np.int64) * self.facts.link_count + link
        return contained(wanted, self.facts.keys).mean() >= _USUAL_SHARE

    def fact(self, node: int, senses: Collection[Sense], via: bool = False) -> Fact:
        """One that the question does not use yet. With `via`, a property of one of the node's relationships."""
        links = self.links(node)
        self.chance.shuffle(links)
        for link in links:
            is_free = (node, link) not in self.used and (link // 2 in self.graph.reaches.via) == via
            if is_free and not _BOOKKEEPING.search(self.glossary.label(link // 2)):
                end: int = self.pick(self.ends(node, link))
                if (sense := self._sense(link, end)) in senses and end != node and self._is_usual(node, link):
                    self.used |= {(node, link), (end, link ^ 1)}
                    return Fact(link, end, sense)
        raise UnsayableError

    def is_sayable(self, own_type: int) -> bool:
        label = self.glossary.label(len(self.facts.schema.relations) + own_type)
        is_common = self.facts.regular or (
            len(self.facts.instances.row(own_type)) >= _LEAST_USES and self.glossary.is_curated(own_type)
        )
        return is_common and bool(re.fullmatch(r"[^\W\d]+( [^\W\d]+){0,2}", label))

    def type_of(self, node: int) -> int:
        """Mostly the narrowest, and the same throughout the question."""
        types = [own for own in self.facts.node_types.row(node).tolist() if self.is_sayable(own)]
        types.sort(key=lambda own: len(self.facts.instances.row(own)))
        if types and not self.facts.regular:
            # A stray fact can make a country a governor. Most governors are then not of the node's widest type.
            rows = [self.facts.instances.row(own) for own in types]
            shares = [contained(row[:_PEERS], rows[-1]).mean() for row in rows]
            types = [own for own, share in zip(types, shares, strict=True) if share > 0.5]
        return self._types.setdefault(node, self.pick(types[:1] * 4 + types[:3]))

    def typed(self, own_type: int) -> tuple[Noun, Type]:
        schema = self.facts.schema
        noun = self._nouns.get(own_type) or self.glossary.noun(len(schema.relations) + own_type, self.language)
        return self._nouns.setdefault(own_type, noun), Type(schema.types[own_type])

    def noun(self, link: int) -> Noun:
        return self.glossary.noun(link // 2, self.language)

    def _label(self, node: int) -> int:
        """A node that only has a numbered IRI is neither named nor listed."""
        label = self.facts.first_label(node)
        if label is None or (
            self.facts.kinds[node] == NODE
            and self.facts.label_relations[label] == NO_RELATION
            and re.search(r"\d", self.facts.label_texts.text(label))
        ):
            raise UnsayableError
        return label

    def quoted(self, text: str) -> str:
        quote = "'" if "'" not in text and self.language != "tr" and self.sometimes(0.6) else '"'
        return f"{quote}{text}{quote}{NAME_END}"

    def name(self, node: int, with_type: float = 0.15) -> Phrase:
        """Of an entity or a text value."""
        label = self._label(node)
        text = re.sub(r" \(.*\)$", "", self.facts.label_texts.text(label))
        if node in self._named or MARKS.search(text) or not 1 < len(text) <= _LONGEST_NAME or text == "NULL":
            raise UnsayableError
        self._named.add(node)
        is_sentence = self.facts.kinds[node] != NODE and (text.count(" ") > 2 or not text[-1].isalnum())
        if is_sentence or self.sometimes(0.35 if self.facts.schema.property_graph else 0.04):
            said = self.quoted(text)
        else:
            said = _countries(self.language).get(text, text) + NAME_END
        if self.facts.kinds[node] == NODE and (text.isdigit() or self.sometimes(with_type)):
            said = self.say("typed", t=self.typed(self.type_of(node))[0], x=said)
        return Phrase(said, naming(self.facts, [Mention(node, label, (), (), Evidence())]))

    def number(self, value: float) -> str:
        grouped = abs(value) >= 10_000 and self.sometimes(0.6)
        return format_decimal(value, locale=self.language, group_separator=grouped) + NAME_END

    def amount(self, count: int) -> str:
        """From two up."""
        return self.say("digits").split()[count - 2] if count <= 10 and self.sometimes(0.4) else self.number(count)

    def shown(self, node: int, column: int = 1) -> Clause:
        if self.facts.kinds[node] != NODE:
            return Show(column)
        name_link = 2 * int(self.facts.label_relations[self._label(node)])
        return hop(self.facts, name_link, [Show(column)]) if self.facts.schema.property_graph else Show(column)
