"""Compiles a graph expression to SPARQL 1.1."""

import re
from dataclasses import dataclass

from cbsqa.execution.graphs.sparql_patterns import Names, Patterns, Place, block, is_number
from cbsqa.sexpr.graphs.tree import PREFIXES, Aggregate, Query, Show, Sort
from cbsqa.sources.graphs.store import Statement

# These cut nothing. They keep Virtuoso from moving a filter into a subquery's calculation, where it breaks down.
_ONE_ROW = "\nLIMIT 1"
_ALL_ROWS = f"\nLIMIT {2**31 - 1}"


def compile_sparql(query: Query) -> Statement:
    """Raises ExpressionError for what only a property graph has."""
    names = Names()
    compiler = _Compiler(query, names)
    text = compiler.ask() if query.form == "ASK" else compiler.select()
    return Statement("\n".join([*names.prologue(), text]))


def _select(columns: list[str], lines: list[str]) -> str:
    return block(f"SELECT {' '.join(columns)} WHERE", lines)


@dataclass(frozen=True)
class _Calculation:
    place: Place
    aggregate: Aggregate
    variable: str

    @property
    def counts_once(self) -> tuple[str, ...]:
        """Of a sum or average, the variables whose combinations must not repeat."""
        if self.aggregate.function not in ("SUM", "AVG"):
            return ()
        return tuple(place.term for place in (self.place.parent, self.place) if place and place.term[0] == "?")


class _Compiler:
    def __init__(self, query: Query, names: Names) -> None:
        self._query, self._names = query, names
        self._patterns = Patterns(names, lambda inner, bound: _Compiler(inner, names).greatest(bound))
        self._where = self._patterns.where(query.clauses)
        self._calculations: list[_Calculation] = []
        self._plain: dict[str, None] = {}
        self._columns: dict[int, str] = {}
        self._sorts: list[tuple[str, Sort]] = []
        self._tests: list[str] = []
        self._restored: list[str] = []
        calculates = any(isinstance(mark, Aggregate) for _, mark in self._patterns.marks)
        for place, mark in self._patterns.marks:
            if isinstance(mark, Aggregate):
                self._calculate(place, mark)
            elif calculates and place.term in self._patterns.optional:
                self._use(self._grouped_when_empty(place.term), mark)
            else:
                self._plain[place.term] = None
                self._use(place.term, mark)

    def _grouped_when_empty(self, term: str) -> str:
        """An empty column joins with anything, and Virtuoso loses its group. So rdf:nil stands in for a while."""
        nil = self._names.iri(PREFIXES["rdf"] + "nil")
        key, column, empty = (self._names.variable(hint) for hint in ("key", term, "empty"))
        self._where.append(f"BIND(COALESCE({term}, {nil}) AS {key})")
        self._plain[key] = None
        self._restored.append(f"BIND(IF(!isBlank({key}) && STR({key}) = STR({nil}), {empty}, {key}) AS {column})")
        return column

    def _use(self, variable: str, mark: Show | Sort) -> None:
        if isinstance(mark, Show):
            self._columns[mark.column] = variable
        else:
            self._sorts.append((variable, mark))

    def _calculate(self, place: Place, aggregate: Aggregate) -> None:
        variable, term = self._names.variable(aggregate.function.lower()), place.term
        self._calculations.append(_Calculation(place, aggregate, variable))
        if aggregate.function not in ("MIN", "MAX"):
            self._patterns.numbers.add(variable)
        if aggregate.function in ("SUM", "AVG"):
            self._where.append(f"FILTER({is_number(term)})")
        elif aggregate.function != "COUNT":
            self._where.append(f"FILTER(isLiteral({term}))")
        for use in aggregate.clauses:
            if isinstance(use, Show | Sort):
                self._use(variable, use)
            else:
                self._tests.append(f"FILTER({self._patterns.test(Place(variable), use)})")

    def ask(self) -> str:
        return block("ASK", self._where)

    def greatest(self, bound: str) -> str:
        column = self._columns[1]
        measures, result = self._formula("MAX", column, bound)
        lines = [block("", [self.select()]), f"FILTER(isLiteral({column}))"]
        return _select([result], [block("", [_select(measures, lines) + _ONE_ROW])])

    def select(self) -> str:
        columns = [variable for _, variable in sorted(self._columns.items())]
        lines = self._where
        if self._calculations:
            parts = self._grouped()
            if len(parts) == 1 and not (self._tests or self._sorts) and self._outputs(self._calculations) == columns:
                return parts[0] + self._cut()
            lines = [
                *self._patterns.take_bounds(),
                *(block("", [part]) for part in parts),
                *self._restored,
                *self._tests,
            ]
        order = self._order(lines, columns)
        if any(variable not in columns for variable, _ in self._sorts):
            # Virtuoso drops repeated rows before it sorts, so they have to reach it in order.
            needed = list(dict.fromkeys(re.findall(r"\?\w+", order)))
            lines = [block("", [_select(needed, lines) + order])]
        head = [
            f"({variable} AS {self._names.variable(variable)})" if variable in columns[:index] else variable
            for index, variable in enumerate(columns)
        ]
        return _select(["DISTINCT", *head], lines) + order + self._cut()

    def _cut(self) -> str:
        limit, offset = self._query.limit, self._query.offset
        if limit and not (offset or self._plain):
            return ""  # There is one row anyway, and Virtuoso may apply the limit to what it counts.
        return ("" if limit is None else f"\nLIMIT {limit}") + (f" OFFSET {offset}" if offset else "")

    def _order(self, lines: list[str], columns: list[str]) -> str:
        """Adds the keys to `lines`. The columns break ties, so that a cut always keeps the same rows."""
        keys = []
        for variable, sort in self._sorts:
            key = variable
            if variable not in self._patterns.numbers:
                key = self._bind_value(variable, lines)
                keys.append(f"DESC(isNumeric({key}))")
            keys.append(f"DESC({key})" if sort.descending else key)
        return f"\nORDER BY {' '.join(dict.fromkeys([*keys, *columns]))}" if keys else ""

    def _bind_value(self, term: str, lines: list[str]) -> str:
        """A variable for the number that the term is or spells, else its text."""
        variable = self._names.variable("value")
        lines.append(f"BIND(IF({is_number(term)}, {self._patterns.cast(term)}, STR({term})) AS {variable})")
        return variable

    def _formula(self, function: str, term: str, variable: str) -> tuple[list[str], str]:
        """What to measure in a group, and the column that follows from that."""
        if function == "COUNT":
            return [f"(COUNT(DISTINCT {term}) AS {variable})"], variable
        cast = self._patterns.cast(term)
        if function in ("SUM", "AVG"):
            # Whole numbers and decimals stay exact.
            return [f"({function}(IF(isNumeric({term}), {term}, {cast})) AS {variable})"], variable
        number, text = self._names.variable("number"), self._names.variable("text")
        none = "-1e308" if function == "MAX" else "1e308"
        measures = [
            f"({function}(IF({is_number(term)}, {cast}, {none})) AS {number})",
            f"({function}(STR({term})) AS {text})",
        ]
        return measures, f"(IF({number} = {none}, {text}, {number}) AS {variable})"

    def _outputs(self, calculations: list[_Calculation]) -> list[str]:
        return [*self._plain, *(own.variable for own in calculations)]

    def _grouped(self) -> list[str]:
        """A subquery for each set of calculations that can share their rows."""
        sets: dict[tuple[str, ...], list[_Calculation]] = {}
        for own in self._calculations:
            sets.setdefault(own.counts_once, []).append(own)
        return [self._group(once, calculations) for once, calculations in sets.items()]

    def _group(self, once: tuple[str, ...], calculations: list[_Calculation]) -> str:
        lines = self._where
        # MIN and MAX could do without this, except that Virtuoso gets them wrong straight over a UNION.
        if any(own.aggregate.function != "COUNT" for own in calculations):
            needed = dict.fromkeys([*self._plain, *once, *(own.place.term for own in calculations)])
            lines = [block("", [_select(["DISTINCT", *needed], lines)])]
        formulas = [self._formula(own.aggregate.function, own.place.term, own.variable) for own in calculations]
        measures = [*self._plain, *(measure for own, _ in formulas for measure in own)]
        results = [*self._plain, *(result for _, result in formulas)]
        if self._plain:
            grouped = f"{_select(measures, lines)}\nGROUP BY {' '.join(self._plain)}"
            is_final = results == self._outputs(calculations)
            return grouped if is_final else _select(results, [block("", [grouped + _ALL_ROWS])])
        if all(own.aggregate.function == "COUNT" for own in calculations):
            return _select(measures, lines)
        # No match gives no row. Virtuoso has no HAVING without GROUP BY.
        matches = self._names.variable("matches")
        counted = _select([*measures, f"(COUNT(*) AS {matches})"], lines) + _ONE_ROW
        return _select(results, [block("", [counted]), f"FILTER({matches} > 0)"])
