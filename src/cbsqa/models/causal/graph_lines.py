"""A graph's moves as lines, such as `where Movie released 2000`."""

import re
from collections import Counter
from functools import lru_cache

from cbsqa.kg_builder.graphs.facts import NODE, Facts
from cbsqa.models.graphs.draft import GraphDraft
from cbsqa.models.graphs.menus import GraphStep
from cbsqa.models.graphs.moves import Move
from cbsqa.models.graphs.pattern import Pattern
from cbsqa.sexpr.graphs.tree import print_name, print_term
from cbsqa.sources.graphs.store import VIA
from cbsqa.text import tidy

VERBS = {"entity": "from", "class": "all", "walk": "go", "compare": "where", "is not": "except", "not also": "without"}
STOPS = {"condition": "then", "sort": "unordered", "limit": "every", "column": "end"}
PLACED = ("condition", "sort", "column")
"""The slots at which a move says from which spot it starts."""


def short_name(name: str) -> str:
    printed = print_name(name)
    return re.split("[/#]", name.rstrip("/#"))[-1] if printed.startswith("<") else printed


def link_name(facts: Facts, link: int) -> str:
    """^ marks the inverse direction, and @ a relationship's property."""
    _, via, name = facts.schema.relations[link // 2].rpartition(VIA)
    return "^" * (link % 2) + "@" * bool(via) + short_name(name)


def node_name(facts: Facts, node: int) -> str:
    label = facts.first_label(node) if facts.kinds[node] == NODE else None
    return print_term(tidy(facts.texts.text(node) if label is None else facts.label_texts.text(label)))


@lru_cache(maxsize=1)
def spot_names(pattern: Pattern) -> list[str]:
    """A node goes by its usual type and a value by its property, with a number from the second of that name on."""
    facts, names, seen = pattern.reaches.facts, [], Counter[str]()
    for at, spot in enumerate(pattern.spots):
        profile = spot.wide.profile
        if len(profile.types):
            name = short_name(facts.schema.types[profile.types[profile.shares.argmax()]][0])
        else:
            name = link_name(facts, spot.link).lstrip("^@") if at else "it"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names


def move_line(draft: GraphDraft, move: Move) -> str:
    if move.kind == "stop":
        return STOPS[draft.slot]
    facts, verb = draft.facts, VERBS.get(move.kind, move.kind.lower())
    if draft.slot == "test":
        return verb
    route, operand = [link_name(facts, link) for link in move.links], []
    if move.mention:
        operand = [node_name(facts, move.mention.node)]
    elif given := move.given:
        operand = ["average" if given.kind == "average" else print_term(given.value) + "s" * (given.kind == "decade")]
    elif move.value is not None:
        operand = [print_term(move.value) if move.kind == "flag" else short_name(facts.schema.types[move.value][0])]
    base = [spot_names(draft.pattern)[move.base]] if draft.slot in PLACED else []
    return tidy(" ".join([verb, *operand, *route] if move.kind == "entity" else [verb, *base, *route, *operand]))


def graph_line(step: GraphStep, row: int) -> str:
    return move_line(step.draft, step.moves[row])
