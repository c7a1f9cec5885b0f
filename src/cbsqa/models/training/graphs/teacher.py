"""Walks the grammar to a gold expression, and says at each step which moves are right."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.models.graphs.comparisons import comparison, passing
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.menus import GraphStep
from cbsqa.models.graphs.moves import NEGATIONS, SIGNS, TEXT_SIGNS, Move
from cbsqa.models.training.graphs.gold import GoldTree, Node, UnreachableError
from cbsqa.retrieval.graphs.literals import Given
from cbsqa.retrieval.graphs.reach import MAX_HOPS, Reach, backwards
from cbsqa.sexpr.graphs.tree import Aggregate, Clause, Compare, Is, Query, walk

_LATE = ("or", "type", "has", "also", *NEGATIONS)
"""These conditions come after the names and values, which may make them needless."""
_ROUTED = ("is", "has", "compare", "flag")
"""These can lead to a spot that the pattern does not have yet."""
_ALL = 0.999
_Comparison = tuple[Given | None, str]


class Lesson(NamedTuple):
    step: GraphStep
    right: list[int]


class _Task(NamedTuple):
    """A condition of the gold. `move` lacks its route."""

    node: Node
    move: Move
    function: str | None = None
    sign: str = ""


class _Start(NamedTuple):
    rank: tuple[bool, int]
    """A name goes before a type, and then a shorter walk before a longer one."""
    root: Node
    goal: Node
    move: Move


class GraphTeacher:
    def __init__(self, grammar: GraphGrammar, query: Query) -> None:
        self._grammar, self._facts = grammar, grammar.matches.graph.facts
        self._gold = GoldTree(grammar.matches, query)
        self._spots: dict[Node, int] = {}
        self.draft = grammar.start()
        self.lessons: list[Lesson] = []

    def teach(self) -> None:
        """Fills `lessons`. Those before an UnreachableError still hold."""
        gold, query = self._gold, self._gold.query
        # The first column is a plain one if there is any.
        shown = {(bool(function), place): (node, function) for node in gold.nodes for place, function in node.shows}
        columns = [shown[key] for key in sorted(shown)]
        focus = self._start(columns[0][0] if columns else None)
        self._walk(focus)
        self._take(Move((columns[0][1] or "SHOW") if columns else "ASK", self.draft.focus))
        self._conditions()
        if self.draft.slot == "sort":
            self._sort()
            self._limit(query)
        for node, function in columns[1:]:
            if (self._spots.get(node), function) not in self.draft.columns:
                self._take_to(node, Move("column"))
                self._take(Move(function or "plain", self.draft.target))
        if columns:
            self._take(Move("stop"))

    def _take(self, move: Move, *others: Move) -> None:
        """`others` would be right too."""
        step = self._grammar.step(self.draft, (move, *others))
        if move not in step.moves:
            raise UnreachableError(f"The step {self.draft.slot!r} does not offer the move {move.kind!r}")
        self.lessons.append(Lesson(step, [row for row, own in enumerate(step.moves) if own in (move, *others)]))
        self.draft = self._grammar.advance(step, step.moves.index(move))

    def _route(self, node: Node) -> tuple[int, list[tuple[int, Node]]]:
        """The nearest spot that the pattern has, and the path from there."""
        path = min((known.path_to(node) for known in self._spots), key=len)
        return next(at for known, at in self._spots.items() if known.path_to(node) == path), path

    def _completed(self, node: Node, move: Move) -> Move:
        base, path = self._route(node)
        return move._replace(base=base, links=(*(link for link, _ in path), *move.links))

    def _take_to(self, node: Node, move: Move, *others: Move) -> None:
        first = len(self.draft.pattern.spots)
        path = self._route(node)[1]
        self._take(self._completed(node, move), *others)
        self._spots |= {own: at for at, (_, own) in enumerate(path, first)}

    def _starts(self, focus: Node | None) -> Iterator[_Start]:
        gold, via = self._gold, self._grammar.matches.graph.reaches.via
        ends = [own for own in gold.nodes if not own.is_edge_value]
        near = next((own.second for own in gold.edge_values if own.value is focus), focus)
        for node in ends:
            # A yes or no walks to another name, or else as far as it can.
            goal = near or max(ends, key=lambda own: (own is not node and bool(own.anchors), len(node.path_to(own))))
            path = node.path_to(goal)
            links = tuple(link for link, _ in path[:1])
            is_entity = bool(node.anchors) and self._facts.kinds[node.anchors[0].node] == NODE
            may_leave = links[0] // 2 not in via if links else is_entity and near is focus
            if node.anchors and may_leave:
                yield _Start((False, len(path)), node, goal, Move("entity", 0, links, node.anchors[0]))
            elif node.types:
                yield _Start((True, len(path)), node, goal, Move("class", value=node.types[0]))

    def _start(self, focus: Node | None) -> Node:
        """Starts at a name if there is one, else at a type. Returns the node of the first column."""
        if not (starts := list(self._starts(focus))):
            raise UnreachableError("The expression has no name or type to start from")
        best_rank = min(own.rank for own in starts)
        best = [own for own in starts if own.rank == best_rank]
        _, root, goal, move = best[zlib.crc32(self._grammar.text.encode()) % len(best)]
        self._take(move, *(own.move for own in best))
        self._gold.hang_edge_values(root)
        self._spots = {root: 0} | {node: 1 for _, node in root.path_to(goal)[: len(move.links)]}
        return focus or goal

    def _walk(self, focus: Node) -> None:
        while path := self._route(focus)[1]:
            self._take_to(path[: MAX_HOPS if self._facts.regular else 1][-1][1], Move("walk"))

    def _reach(self, node: Node, strict: bool = False) -> Reach:
        base, path = self._route(node)
        spot, links = self.draft.pattern.spots[base], tuple(link for link, _ in path)
        return spot.reach.follow(*links) if strict else spot.wide.widely(links)

    def _conditions(self) -> None:
        tasks = [task for node in self._gold.nodes for task in self._tasks(node)]
        tasks.sort(key=lambda task: (task.move.kind in _LATE, not task.move.positions, task.move.positions))
        # An "or" brings nodes back, so nothing is known to be needless before it.
        while tasks := [task for task in tasks if any(own.move.kind == "or" for own in tasks) or self._matters(task)]:
            ready = [own for own in tasks if own.node in self._spots or own.move.kind in _ROUTED]
            if not ready:
                ready = [_Task(tasks[0].node, Move("has"))]
            task, others = ready[0], [self._completed(own.node, own.move) for own in ready[1:]]
            self._take_to(task.node, task.move, *others)
            if task.sign:
                self._take(Move(task.function or "plain", self.draft.target))
                self._take(task.move._replace(kind=task.sign, base=self.draft.target))
            tasks = [own for own in tasks if own is not task]
        self._take(Move("stop"))

    def _matters(self, task: _Task) -> bool:
        """A type or relation that every match has anyway is not written."""
        asked = self.draft.form == "ASK" and self._spots.get(task.node) == self.draft.focus
        if task.move.kind == "type" and not asked:
            reach = self._reach(task.node, strict=True)
            return len(reach) > 0 and reach.profile.share_of(task.move.value) <= _ALL
        if task.move.kind == "has":
            base, path = self._route(task.node)
            start = self.draft.pattern.spots[base].reach
            back = self._reach(task.node, strict=True).follow(*backwards(tuple(link for link, _ in path)))
            return start.within(back.nodes) is not start
        return True

    def _tasks(self, node: Node) -> Iterator[_Task]:
        is_root = self._spots.get(node) == 0
        if node.anchors and not (is_root and self.draft.moves[0].mention):
            yield _Task(node, Move("is", mention=node.anchors[0]))
        yield from (_Task(node, Move("or", mention=other)) for other in node.anchors[1:])
        is_start_type = is_root and self.draft.moves[0].kind == "class"
        # A name needs no type, unless that is what the question asks.
        if node.types and not is_start_type and (not node.anchors or (is_root and self.draft.focus == 0)):
            yield _Task(node, Move("type", value=node.types[0]))
        is_bare_end = len(node.around) == 1 and not (node.anchors or node.tests or node.shows or node.sorts)
        if is_bare_end and node not in self._spots:
            yield _Task(node, Move("has"))
        for links, mention in node.absent:
            yield _Task(node, Move("is not" if mention else "lacks", links=links, mention=mention))
        root = next(iter(self._spots))
        for link, other, wanted in node.parallel:
            is_child = len(root.path_to(node)) > len(root.path_to(other))
            child, way_back = (node, link) if is_child else (other, link ^ 1)
            yield _Task(child, Move("also" if wanted else "not also", links=(way_back,)))
        for function, tests in node.tests.items():
            yield from self._comparisons(node, function, tests)

    def _comparisons(self, node: Node, function: str | None, tests: Sequence[Clause]) -> Iterator[_Task]:
        first = tests[0]
        if isinstance(first, Is) and isinstance(first.terms[0], bool):
            yield _Task(node, Move("flag", value=first.terms[0]))
        elif isinstance(first, Compare) and isinstance(first.operand, Query):
            parts, matches = list(walk(first.operand.clauses)), self._grammar.matches
            if any(isinstance(own, Aggregate) for own in parts):
                move = Move("compare", given=next((own for own in matches.givens if own.kind == "average"), None))
            else:
                anchors = [own for other in GoldTree(matches, first.operand).nodes for own in other.anchors]
                move = Move("compare", mention=anchors[0] if anchors else None)
            if not move.positions:
                raise UnreachableError("The question lacks what the expression compares with")
            yield _Task(node, move, function, first.test[0])
        else:
            for given, sign in self._same_effect(self._reach(node), function, tests):
                yield _Task(node, Move("compare", given=given), function, sign)

    def _possible_comparisons(self) -> Iterator[_Comparison]:
        """Each value of the question with each sign, the one that it spells out first. None stands for zero."""
        for given in self._grammar.matches.givens:
            if given.kind not in ("ordinal", "average"):
                signs = TEXT_SIGNS if given.kind == "text" else SIGNS
                yield from ((given, sign) for sign in sorted(signs, key=lambda own: own != given.cue))
        yield from ((None, "="), (None, ">"))

    def _same_effect(self, reach: Reach, function: str | None, tests: Sequence[Clause]) -> Sequence[_Comparison]:
        """The question's values, with signs, that write the same tests, or failing that keep the same nodes."""
        kind = NODE if function else reach.profile.kind
        options = {(given, sign): comparison(sign, given, kind) for given, sign in self._possible_comparisons()}
        choices = [(own,) for own in options] + [pair for pair in combinations(options, 2) if pair[0][0] != pair[1][0]]

        def kept(clauses: Sequence[Clause]) -> object:
            left = reach
            for clause in clauses:
                left = passing(self._facts, left, clause)
            return left.nodes.tobytes()

        for choice in choices:
            if {clause for own in choice for clause in options[own]} == set(tests):
                return choice
        wanted = kept(tests)
        for choice in choices if not function and wanted and wanted != kept([]) else ():
            if kept([clause for own in choice for clause in options[own]]) == wanted:
                return choice
        raise UnreachableError("The question lacks a value of the expression")

    def _sort(self) -> None:
        keys = [(node, *own) for node in self._gold.nodes for own in node.sorts]
        # A property graph's node is sorted by its name, or not at all.
        keys = [own for own in keys if own[2] or self._reach(own[0]).profile.kind != NODE]
        if not keys:
            return self._take(Move("stop"))
        node, descending, function = keys[0]
        self._take_to(node, Move("sort"))
        self._take(Move(function or "plain", self.draft.target))
        return self._take(Move("DESC" if descending else "ASC", self.draft.target))

    def _limit(self, query: Query) -> None:
        step = self._grammar.step(self.draft)
        results = {move: self.draft.after(move) for move in step.moves}
        fitting = [move for move, own in results.items() if (own.limit, own.offset) == (query.limit, query.offset)]
        if fitting:
            self._take(*fitting)
        else:  # The gold's limit is not in the question: there is nothing to learn.
            self.draft = self._grammar.advance(step, 0)
