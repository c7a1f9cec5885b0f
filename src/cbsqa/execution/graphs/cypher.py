"""Compiles a graph expression to one Cypher query, for Ladybug or for a Bolt server."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cbsqa.errors import ExpressionError
from cbsqa.execution.graphs.cypher_matching import Matching, Place, Scope, check_names
from cbsqa.execution.graphs.cypher_values import Value
from cbsqa.sexpr.graphs.tree import FUNCTIONS, Aggregate, Compare, Is, Not, Or, Query, Show, Sort, walk
from cbsqa.sources.graphs.cypher_text import inlined
from cbsqa.sources.graphs.schema import NODE_KEY, Property, Schema
from cbsqa.sources.graphs.store import Statement

__all__ = ["compile_cypher", "inlined"]

_RESULT_NAMES = {"COUNT": "total", "SUM": "total", "AVG": "average", "MIN": "lowest", "MAX": "highest"}
_NO_RESULT = "CASE WHEN count(*) < 0 THEN 0.0 END"
"""A calculation that gives null. Ladybug fails on the plain `max(null)`."""


def compile_cypher(query: Query, schema: Schema) -> Statement:
    """Raises ExpressionError for a name that the schema lacks."""
    operands = list(dict.fromkeys(_operands(query)))
    for own in (*operands, query):
        check_names(own, schema)
    scope, lines = Scope(schema), []
    for operand in operands:
        projection = _Projection(operand, scope, list(scope.bounds.values()), is_operand=True)
        if scope.bounds and not projection.keeps_bounds() and (projection.is_one_row() or _has_choices(query)):
            raise ExpressionError(f"Cypher cannot compute this SELECT beside another one: {operand}")
        lines += projection.greatest()
    calculations = [clause for clause in walk(query.clauses) if isinstance(clause, Aggregate)]
    tested = [own.operand for own in walk(calculations) if isinstance(own, Compare) and isinstance(own.operand, Query)]
    main = _Projection(query, scope, [scope.bounds[operand] for operand in dict.fromkeys(tested)])
    text = "\n".join(lines + (main.rows("RETURN") if query.form == "SELECT" else main.any_row()))
    used = set(re.findall(r"\$(\w+)", re.sub(r"`[^`]*`|'(?:[^'\\]|\\.)*'", "", text, flags=re.DOTALL)))
    return Statement(text, {name: value for name, value in scope.parameters.items() if name in used})


def _operands(query: Query) -> Iterator[Query]:
    """Each SELECT in a comparison, after those that it holds itself."""
    for clause in walk(query.clauses):
        if isinstance(clause, Compare) and isinstance(clause.operand, Query):
            yield from _operands(clause.operand)
            yield clause.operand


def _has_choices(query: Query) -> bool:
    """Whether a match is possible although an operand has no value."""
    choices = [part for own in (query, *_operands(query)) for part in walk(own.clauses) if isinstance(part, Not | Or)]
    return any(isinstance(part, Compare) and isinstance(part.operand, Query) for part in walk(choices))


@dataclass(frozen=True)
class _Key:
    place: Place
    descending: bool


class _Projection:
    """Groups, calculations, columns, order and limit. `carried` are the operands that a later part needs."""

    def __init__(self, query: Query, scope: Scope, carried: Sequence[Value], *, is_operand: bool = False) -> None:
        self._query, self._scope, self._is_operand = query, scope, is_operand
        self._carried = [bound.code for bound in carried]
        self._dialect = scope.schema.dialect
        self._ladybug = self._dialect == "ladybug"
        self._matching = Matching(query, scope, show_items=is_operand)
        self._marks = self._matching.marks
        self._deduplicated = False
        self._column = Place()

    @property
    def _calculations(self) -> list[tuple[Aggregate, Place]]:
        return [(mark, place) for mark, place in self._marks if isinstance(mark, Aggregate)]

    @property
    def _shown(self) -> list[Place]:
        return [_as_shown(place) for mark, place in self._marks if isinstance(mark, Show)]

    @property
    def _sorted(self) -> list[Place]:
        return [place for mark, place in self._marks if isinstance(mark, Sort)]

    def is_one_row(self) -> bool:
        return not self._shown and not self._sorted

    def keeps_bounds(self) -> bool:
        """Whether the match can be optional, so that the carried operands outlive its failure."""
        block, query = self._matching.block, self._query
        if not block.nodes or block.unwinds or self._matching.optionals:
            return False
        if not self._is_operand:
            return self.is_one_row()
        tested = any(isinstance(use, Is | Compare) for mark, _ in self._calculations for use in mark.clauses)
        simple = not self._calculations or (self.is_one_row() and not tested and len(self._calculations) == 1)
        return simple and not query.offset and query.limit != 0 and not (self._sorted and query.limit)

    def any_row(self) -> list[str]:
        return [*self._match(), f"WITH true AS {self._scope.variable('found')}", "LIMIT 1", "RETURN count(*) > 0"]

    def greatest(self) -> list[str]:
        lines, value = self.rows("WITH"), self._column.value
        most = value.extreme("max") if value else Value(_NO_RESULT, Property("float"), self._dialect)
        bound = self._scope.bounds[self._query] = replace(most, code=self._scope.variable("bound"))
        items, unwinds = self._named({bound.code: most.code})
        return [*lines, f"WITH {', '.join([*self._carried_through_groups(), *items])}", *unwinds]

    def rows(self, keyword: str) -> list[str]:
        matching = self._matching
        known = matching.determined_by(self._shown)
        keys_follow = all(_follows(place, self._shown, known) for place in self._sorted)
        # Ladybug can cut sorted or skipped rows wrongly, unless DISTINCT has laid the matches out as rows.
        cut = self._query.offset or (self._query.limit and self._sorted and len(matching.block.edges) > 1)
        distinct = bool(cut) or not matching.one_match_per(self._shown)
        lines = self._match() + self._once_per_holder()
        results, grouping, having = self._results()
        columns: dict[int, Place] = {}
        keys: list[_Key] = []
        for mark, place in self._marks:
            for use in mark.clauses if isinstance(mark, Aggregate) else [mark]:
                at = results[id(mark)] if isinstance(mark, Aggregate) else place
                if isinstance(use, Show):
                    columns[use.column] = _as_shown(at)
                elif isinstance(use, Sort):
                    keys.append(_Key(at, use.descending))
        shown = [columns[number] for number in sorted(columns)]
        if (self._is_operand and self._query.limit is None) or all(place.code == "null" for place in shown):
            keys = []
        if grouping:
            codes = [place.code for place in shown]
            hidden = any(code not in codes for code in [*grouping, *(place.code for place in self._sorted)])
            # Ladybug loses a calculation that follows a DISTINCT one.
            grouping = dict(sorted(grouping.items(), key=lambda item: "(DISTINCT " in item[1]))
            in_order = [code for code in codes if code in grouping] == list(grouping)
            if not hidden and not having and in_order and not self._is_operand and len(set(codes)) == len(codes):
                return lines + self._grouped_return(shown, keys, grouping)
            items, unwinds = self._named(grouping)
            line, renamed = self._renamed([*self._shown, *self._sorted], [*self._carried_through_groups(), *items])
            lines += [f"WITH {line}", *unwinds]
            if having:
                lines += ["WITH *"] * bool(unwinds) + [f"WHERE {' AND '.join(having)}"]
            shown, keys, distinct = _moved(shown, renamed), _moved_keys(keys, renamed), not keys_follow
        if distinct and not all(key.place.code in [place.code for place in shown] for key in keys):
            more, shown, keys = self._first_places(shown, keys, keys_follow)
            lines, distinct = lines + more, False
        return lines + self._output(keyword, shown, keys, distinct)

    def _match(self) -> list[str]:
        block = self._matching.block
        lines = block.optional_match() if self._carried and self.keeps_bounds() else block.match()
        if not block.nodes and not block.unwinds:  # The schema rules out every match.
            lines = [f"UNWIND [0] AS {self._scope.variable('nothing')}", "WITH *", "WHERE false"]
        return lines + [line for optional in self._matching.optionals for line in optional.optional_match()]

    def _results(self) -> tuple[dict[int, Place], dict[str, str], list[str]]:
        """Where each calculation's result stands, its code by its name, and the tests on the groups."""
        results, grouping, having = {}, {}, []
        for mark, place in self._calculations:
            code, described = self._calculated(mark, place)
            name = self._scope.variable(_RESULT_NAMES[mark.function])
            result = Place(value=Value(name, described, self._dialect), name=name)
            results[id(mark)], grouping[name] = result, code
            tests = [self._matching.test(use, result) for use in mark.clauses if isinstance(use, Is | Compare)]
            alone = self._is_operand and self.is_one_row() and len(self._calculations) == 1
            having += tests or ([] if described.always or alone else [f"{name} IS NOT NULL"])
        if grouping and not self.is_one_row() and all(own.code == "null" for own in (*self._shown, *self._sorted)):
            matches = self._scope.variable("matches")  # Without a key to group by, no match would still give a row.
            grouping[matches] = "count(*)"
            having.append(f"{matches} > 0")
        return results, grouping, having

    def _calculated(self, mark: Aggregate, place: Place) -> tuple[str, Property]:
        groups, value = [*self._shown, *self._sorted], place.value
        if mark.function == "COUNT":
            once = not self._deduplicated and self._matching.one_match_per([*groups, place])
            counted = "*" if place.code == "null" else "DISTINCT " * (not once) + place.code
            return f"count({counted})", Property("integer", always=True)
        function, number = mark.function.lower(), value.number() if value else None
        if value and mark.function in ("MIN", "MAX"):
            extreme = value.extreme(function)
            certain = value.always_a_number() or not value.property.numeric
            return extreme.code, replace(extreme.property, always=bool(groups) and certain)
        if value is None or number is None or place.holder is None:
            return _NO_RESULT, Property("float")
        code = f"{function}({number})"
        if not groups and not self._ladybug:  # Neo4j's sum of nothing is 0.
            code = f"CASE WHEN count({number}) > 0 THEN {code} END"
        whole = value.property.kind == "integer" and mark.function == "SUM"
        return code, Property("integer" if whole else "float", always=bool(groups))

    def _once_per_holder(self) -> list[str]:
        """Where a holder can be in several matches of a group, leaves it one row for its SUM or AVG."""
        groups, calculations = [*self._shown, *self._sorted], self._calculations
        added = [place.holder for mark, place in calculations if mark.function in ("SUM", "AVG") and place.holder]
        if all(self._matching.one_match_per(groups, [holder]) for holder in added):
            return []
        # Each calculation gets rows of its own, in which the others' values are null.
        turn, several = self._scope.variable("turn"), len(calculations) > 1
        items, moved = [], {}
        for number, (mark, place) in enumerate(calculations):
            if element := place.node or (place.value and place.holder):
                identity = f"{'id' if self._ladybug else 'elementId'}({element.variable})"
                codes = {self._scope.variable("holder"): identity}
                if place.value:
                    codes[self._scope.variable(place.name)] = place.code
                value = place.value or Value("", Property("other"), self._dialect)
                moved[id(mark)] = replace(place, node=None, value=replace(value, code=list(codes)[-1]))
                if place.node and mark.function != "COUNT":
                    moved[id(mark)] = Place()
                for name, code in codes.items():
                    items.append(
                        f"CASE WHEN {turn} = {number} THEN {code} END AS {name}" if several else f"{code} AS {name}"
                    )
        line, renamed = self._renamed(groups, [*self._carried, *items])
        self._deduplicated = True
        self._marks = [
            (mark, moved.get(id(mark)) or _moved([_as_shown(place) if isinstance(mark, Show) else place], renamed)[0])
            for mark, place in self._marks
        ]
        return [f"UNWIND range(0, {len(calculations) - 1}) AS {turn}"] * several + [f"WITH DISTINCT {line}"]

    def _named(self, calculations: dict[str, str]) -> tuple[list[str], list[str]]:
        """The items of a WITH, and what must follow it for Ladybug to calculate further with a compound one."""
        items, unwinds = [], []
        for name, code in calculations.items():
            compound = self._ladybug and code.partition("(")[0].upper() not in FUNCTIONS
            first = self._scope.variable("result") if compound else name
            items.append(f"{code} AS {first}")
            unwinds += [f"UNWIND [{first}] AS {name}"] * compound
        return items, unwinds

    def _carried_through_groups(self) -> list[str]:
        return [f"max({name}) AS {name}" for name in self._carried]

    def _renamed(self, places: Sequence[Place], extra: Sequence[str]) -> tuple[str, dict[str, str]]:
        """The items of a WITH, and the name under which each place goes on."""
        names: dict[str, str] = {}
        for place in places:
            if place.code not in names and place.code != "null":
                names[place.code] = place.code if place.code.isidentifier() else self._scope.variable(place.name)
        items = [code if code == name else f"{code} AS {name}" for code, name in names.items()]
        return ", ".join([*items, *extra]) or f"0 AS {self._scope.variable('nothing')}", names

    def _grouped_return(self, shown: Sequence[Place], keys: Sequence[_Key], grouping: dict[str, str]) -> list[str]:
        items = [f"{grouping[own.code]} AS {own.code}" if own.code in grouping else own.code for own in shown]
        return [f"RETURN {', '.join(items)}", *self._order(keys), *self._cut()]

    def _first_places(
        self, shown: list[Place], keys: list[_Key], keys_follow: bool
    ) -> tuple[list[str], list[Place], list[_Key]]:
        """One row for each combination of the columns, with the keys of its first place."""
        if keys_follow:
            line, renamed = self._renamed([*shown, *(key.place for key in keys)], self._carried)
            return [f"WITH DISTINCT {line}"], _moved(shown, renamed), _moved_keys(keys, renamed)
        parts = [(code, key.descending, self._scope.variable("position")) for key in keys for code in self._codes(key)]
        named = [
            _Key(Place(value=Value(name, Property("float"), self._dialect)), descending)
            for _, descending, name in parts
        ]
        lines = []
        if len(parts) == 1:
            firsts = [f"{'max' if descending else 'min'}({code}) AS {name}" for code, descending, name in parts]
        else:
            line, renamed = self._renamed([*shown, *(key.place for key in keys)], self._carried)
            shown, keys = _moved(shown, renamed), _moved_keys(keys, renamed)
            lines = [f"WITH {line}", *self._order(keys), "SKIP 0"]
            codes = [code for key in keys for code in self._codes(key)]
            firsts = [
                f"collect({code})[{int(self._ladybug)}] AS {name}"
                for code, (*_, name) in zip(codes, parts, strict=True)
            ]
        line, renamed = self._renamed(shown, [*self._carried_through_groups(), *firsts])
        return [*lines, f"WITH {line}"], _moved(shown, renamed), named

    def _output(self, keyword: str, shown: Sequence[Place], keys: Sequence[_Key], distinct: bool) -> list[str]:
        if keyword == "WITH":
            line, renamed = self._renamed(shown, self._carried)
            (self._column,) = _moved(shown, renamed)
            keys = _moved_keys(keys, renamed)
        else:
            codes = [place.code for place in shown]
            # Neo4j wants a name of its own for each column.
            line = ", ".join(
                f"{code} AS {self._scope.variable('copy')}" if code in codes[:number] else code
                for number, code in enumerate(codes)
            )
        return [f"{keyword} {'DISTINCT ' * distinct}{line}", *self._order(keys), *self._cut()]

    def _codes(self, key: _Key) -> list[str]:
        if key.place.node:
            return [f"{key.place.code}.{NODE_KEY}" if self._ladybug else f"elementId({key.place.code})"]
        return key.place.value.sort_keys(key.descending) if key.place.value else []

    def _order(self, keys: Sequence[_Key]) -> list[str]:
        parts = [code + " DESC" * key.descending for key in keys for code in self._codes(key)]
        return [f"ORDER BY {', '.join(parts)}"] if parts else []

    def _cut(self) -> list[str]:
        offset, limit = self._query.offset, self._query.limit
        return [f"SKIP {offset}"] * bool(offset) + [f"LIMIT {limit}"] * (limit is not None)


def _as_shown(place: Place) -> Place:
    if place.whole and place.value:
        return replace(place, value=replace(place.value, code=place.whole), whole=None)
    return place


def _follows(place: Place, shown: Sequence[Place], known: set[str]) -> bool:
    """Whether the columns leave the place one value."""
    element, is_item = place.node or place.holder, place.value is not None and place.code.isidentifier()
    return place.code in [own.code for own in shown] or (bool(element and element.variable in known) and not is_item)


def _moved(places: Sequence[Place], names: dict[str, str]) -> list[Place]:
    return [
        replace(place, value=replace(place.value, code=names.get(place.code, place.code))) if place.value else place
        for place in places
    ]


def _moved_keys(keys: Sequence[_Key], names: dict[str, str]) -> list[_Key]:
    return [replace(key, place=_moved([key.place], names)[0]) for key in keys]
