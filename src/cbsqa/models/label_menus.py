"""Menus of measures and members, cut down to those that the question gives some reason for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from cbsqa.execution.hierarchy import numeric_class
from cbsqa.models.menu import SLOT_CHANNEL, SPAN_CHANNEL, Choice, Menu
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.labels import searchable_members, wording_of
from cbsqa.retrieval.matching import CHANNELS, THESAURUS, Matches, strength
from cbsqa.retrieval.search_index import EMPTY_LABEL, Array, SearchIndex
from cbsqa.retrieval.words import AGE_WORDS, NEGATIONS
from cbsqa.sexpr.tree import Dim, Rule
from cbsqa.sources.defaults import default_member, is_total, is_unadjusted
from cbsqa.sources.intervals import intervals_in
from cbsqa.sources.tables import Dimension, Measure, Member, Table
from cbsqa.sources.units import is_additive, read_unit
from cbsqa.text import Language, fold

MEASURES_OFFERED = 24
MEMBERS_OFFERED = 14
_SHARES = np.array([1, 0.7, 0.4], np.float32)[:, None, None]
"""How far a word counts in a label, in its context and in its note."""
_OLDEST = 95
_NEGATION = re.compile(rf"\b({'|'.join(sorted(NEGATIONS))})\b")
_ADJUSTED = re.compile(r"gecorr|adjusted")
_ADJUSTMENT = re.compile(r"seizoen|season|corr|adjust")
_NUMBER = re.compile(r"[0-9]+(?:[ .,]000)*")

Node = Measure | Member


@dataclass(frozen=True, eq=False)
class NodeList:
    """The searchable measures of a table or members of a dimension."""

    index: SearchIndex
    language: Language
    nodes: Sequence[Node]

    def labels_of(self, node: Node) -> list[int]:
        known = self.index.names.labels[self.language]
        return [known.get(text, EMPTY_LABEL) for text in wording_of(node)]

    @cached_property
    def labels(self) -> Array:
        """[node] -> its full, leaf, context and note label"""
        return np.array(list(map(self.labels_of, self.nodes)), np.int64).reshape(-1, 4)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {node.code: position for position, node in enumerate(self.nodes)}

    @cached_property
    def classes(self) -> Array:
        return np.array([numeric_class(node) or (np.nan, np.nan) for node in self.nodes], np.float64).reshape(-1, 2)


@lru_cache(maxsize=4096)
def node_list(index: SearchIndex, language: Language, owner: Table | Dimension) -> NodeList:
    return NodeList(index, language, owner.measures if isinstance(owner, Table) else searchable_members(owner))


def _class_fit(matches: Matches, classes: Array) -> tuple[Array, Array, Array]:
    """Whether each numeric class is one that the question names, lies inside one, or holds one."""
    same, inside, around = np.zeros((3, len(classes)), bool)
    for low, high in intervals_in(matches.question.plain):
        same |= (abs(classes[:, 0] - low) <= (high - low > 1)) & np.isclose(classes[:, 1], high, atol=high - low > 1)
        inside |= (low <= classes[:, 0]) & (classes[:, 1] <= high + 1)
        around |= (classes[:, 0] <= low) & (high <= classes[:, 1])
    return same, inside, around


def _age_fit(matches: Matches, classes: Array) -> Array:
    """[class, word]: how much of the ages that a word such as 'ouderen' stands for each class covers."""
    fit = np.zeros((len(classes), len(matches.question.words)))
    for position, word in enumerate(matches.question.words):
        if word.whole in AGE_WORDS:
            (low, high), (lows, highs) = np.minimum(AGE_WORDS[word.whole], _OLDEST), np.minimum(classes, _OLDEST).T
            shared = np.minimum(high, highs) - np.maximum(low, lows)
            fit[:, position] = np.nan_to_num(shared / (np.maximum(high, highs) - np.minimum(low, lows))).clip(0)
    return fit


def promising(matches: Matches, nodes: NodeList, in_title: Floats, most: int) -> list[Node]:
    """The nodes that fit the question best, best first."""
    if not nodes.nodes:
        return []
    full, _, context, note = nodes.labels.T
    found = (strength(matches.label_hits(np.stack([full, context, note]))) * _SHARES).max(axis=0)
    recall = found @ (matches.weights * (1 - 0.6 * in_title))
    same, inside, around = _class_fit(matches, nodes.classes)
    scores = recall * (0.4 + matches.precision(full)) + matches.similarity(full) + same + 0.3 * (inside | around)
    scores += _age_fit(matches, nodes.classes).max(axis=1)
    scores[0] += 0.3  # CBS lists the main figure first.
    return [nodes.nodes[position] for position in np.argsort(-scores, kind="stable")[:most]]


@lru_cache(maxsize=65536)
def _traits(node: Node) -> tuple[frozenset[str], bool, bool, bool, bool, bool, bool, bool, bool]:
    wording = wording_of(node)
    text, unit = fold(wording.full), fold(node.unit) if isinstance(node, Measure) else ""
    return (
        frozenset(re.sub(r"\D", "", number) for number in _NUMBER.findall(text)),
        bool(_NEGATION.search(text)),
        is_total(node),
        isinstance(node, Measure) and not is_additive(node),
        "=" in unit or "index" in text or "indices" in text,
        "euro" in unit,
        bool(unit) and not read_unit(unit).base,
        bool(unit),
        bool(_ADJUSTED.search(text)) and not is_unadjusted(node),
    )


def describe_nodes(menu: Menu, matches: Matches, nodes: NodeList, offered: Sequence[Node]) -> None:
    """Fills in the evidence for the menu's first choices, which stand for `offered`."""
    if not offered:
        return
    question, rows = matches.question, slice(len(offered))
    positions = np.array([nodes.positions.get(node.code, -1) for node in offered])
    labels = np.full((len(offered), 4), EMPTY_LABEL)
    labels[positions >= 0] = nodes.labels[positions[positions >= 0]]
    full, leaf, context, note = labels.T
    menu.labels[rows] = full
    menu.hits[rows, :, : 3 * CHANNELS] = np.concatenate(
        [matches.label_hits(own) for own in (full, context, note)], axis=2
    )
    found = strength(menu.hits[rows, :, :CHANNELS])
    precisions = matches.precision(np.concatenate([full, leaf, context])).reshape(3, -1)
    recall, similarity = found @ matches.weights, matches.similarity(full)
    score, firm = recall * (0.4 + precisions[0]), found[:, matches.weights > 0] > 0.6
    excluded = [n for n, word in enumerate(question.words) if word.start in question.exclusion]
    numbers, negation, *flags = zip(*map(_traits, offered), strict=True)
    asked_numbers = {word.text for word in question.words}
    asks_negation = bool(_NEGATION.search(question.plain))
    classes = np.array([numeric_class(node) or (np.nan, np.nan) for node in offered], np.float64)
    same, inside, around = _class_fit(matches, classes)
    ages = _age_fit(matches, classes) * [["jaar" in node.title or "year" in node.title] for node in offered]
    menu.hits[rows, :, THESAURUS] = np.maximum(menu.hits[rows, :, THESAURUS], ages)
    lengths = matches.index.arrays.label_starts[full + 1] - matches.index.arrays.label_starts[full]
    menu.mark(
        rows,
        precision=precisions[0],
        leaf_precision=precisions[1],
        context_precision=precisions[2],
        recall=recall / 2,
        behind_best=(score - score.max()).clip(-2),
        similarity=similarity * 2,
        less_similar=(similarity - similarity.max()) * 4,
        run=np.log1p((firm[:, 1:] & firm[:, :-1]).sum(axis=1)),
        length=np.log(lengths) / 2,
        position=np.log1p(positions.clip(0)) / 4,
        first=positions == 0,
        twin=((full[:, None] == full) & (positions[:, None] > positions)).any(axis=1),
        same_class=same,
        inside_class=inside,
        around_class=around,
        age_word=ages.max(axis=1),
        unasked_number=[min(2, len(own - asked_numbers)) / 2 for own in numbers],
        negation=np.array(negation) & asks_negation,
        unasked_negation=np.array(negation) & (not asks_negation),
        excluded=found[:, excluded].max(axis=1, initial=0) * precisions[1],
        **dict(zip(("total", "relative", "index", "money", "count", "unit_known", "adjusted"), flags, strict=True)),
    )


def slot_menu(choices: Sequence[Choice], matches: Matches, table: Table, dimension: Dimension | None) -> Menu:
    """An empty menu in which the words of each choice's spans, and of the dimension's title, are marked."""
    title = matches.index.names.labels[table.info.language][dimension.title] if dimension else EMPTY_LABEL
    menu = Menu.blank(choices, len(matches.question.words), title)
    menu.hits[:, :, SLOT_CHANNEL] = strength(matches.label_hits(np.array([title])))
    for row, choice in enumerate(choices):
        if choice.spans:
            menu.hits[row, matches.question.positions(choice.spans), SPAN_CHANNEL] = 1
    return menu


def with_required(offered: Sequence[Node], required: Collection[Node | None]) -> list[Node]:
    return list({node.code: node for node in (*offered, *required) if node}.values())


@lru_cache(maxsize=1024)
def _adjusted_twins(table: Table) -> set[str]:
    """Seasonally adjusted measures that follow their unadjusted one, which is the default."""
    pairs = pairwise(table.measures)
    return {
        own.code
        for before, own in pairs
        if is_unadjusted(before) and _ADJUSTED.search(fold(own.title)) and not is_unadjusted(own)
    }


def measure_menu(matches: Matches, table: Table, in_title: Floats, required: Collection[str]) -> Menu:
    """`required` are codes to offer whatever their evidence; training needs the right one on the menu."""
    nodes = node_list(matches.index, table.info.language, table)
    unasked = () if _ADJUSTMENT.search(matches.question.plain) else _adjusted_twins(table)
    found = [node for node in promising(matches, nodes, in_title, MEASURES_OFFERED) if node.code not in unasked]
    offered = with_required(found, list(map(table.measure.get, required)))
    menu = slot_menu([*(Choice("measure", node.code) for node in offered), Choice("stop")], matches, table, None)
    describe_nodes(menu, matches, nodes, offered)
    return menu


def member_menu(
    matches: Matches, table: Table, dimension: Dimension, in_title: Floats, required: Collection[str]
) -> Menu:
    question, nodes = matches.question, node_list(matches.index, table.info.language, dimension)
    default = default_member(dimension)
    offered = with_required(
        promising(matches, nodes, in_title, MEMBERS_OFFERED), [default, *map(dimension.by_code.get, required)]
    )
    choices = [Choice("default" if default and node.code == default.code else "member", node.code) for node in offered]
    menu = slot_menu([*choices, Choice("all", Dim(dimension.code)), Choice("stop")], matches, table, dimension)
    describe_nodes(menu, matches, nodes, offered)
    every, cues = len(offered), [cue for cue in question.cues if cue.name in ("EACH", "EXCEPT")]
    if left_out := tuple(node.code for node, fit in zip(offered, menu.feature("excluded"), strict=False) if fit > 0.5):
        spans = tuple(cue for cue in cues if cue.name == "EXCEPT")
        menu.choices[every] = Choice("all", Dim(dimension.code, rules=(Rule("EXCEPT", left_out),)), spans)
        menu.hits[every, [word.start in question.exclusion for word in question.words], SPAN_CHANNEL] = 1
    in_slot = menu.hits[every, :, SLOT_CHANNEL]
    # "Per sector" and "which age group" name the dimension right after the cue.
    after_cue = [any(0 <= word.start - cue.end <= 1 for cue in cues) for word in question.words]
    menu.hits[every, :, :CHANNELS] = matches.label_hits(np.array([menu.title_label]))[0] * np.array(after_cue)[:, None]
    menu.mark(every, cued=max(bool(left_out), (in_slot * after_cue).max()), size=np.log(len(dimension.members)) / 4)
    return menu
