"""Compiles a graph expression to SPARQL 1.1."""

from dataclasses import dataclass

from cbsqa.execution.graphs.sparql_patterns import Names, Patterns, Place, block, spells_number
from cbsqa.sexpr.graphs.tree import PREFIXES, Aggregate, Maybe, Query, Show, Sort, walk
from cbsqa.sources.graphs.store import Statement


def compile_sparql(query: Query) -> Statement:
    """Raises ExpressionError for what only a property graph has."""
    names = Names()
    compiler = _Compiler(query, names)
    text = compiler.ask() if query.form == "ASK" else compiler.select()
    return Statement("\n".join([*names.prologue(), text]))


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
        for place, mark in list(self._patterns.marks):
            if isinstance(mark, Aggregate):
                self._calculate(place, mark)
            else:
                self._plain[place.term] = None
                self._use(place.term, mark)

    def _use(self, variable: str, mark: Show | Sort) -> None:
        if isinstance(mark, Show):
            self._columns[mark.column] = variable
        else:
            self._sorts.append((variable, mark))

    def _calculate(self, place: Place, aggregate: Aggregate) -> None:
        variable, term = self._names.variable(aggregate.function.lower()), place.term
        self._calculations.append(_Calculation(place, aggregate, variable))
        if aggregate.function in ("SUM", "AVG"):
            self._where.append(f"FILTER(isNumeric({term}) || {spells_number(term)})")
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
        lines = [block("", [self.select()]), f"FILTER(isLiteral({column}))"]
        formula = self._formula("MAX", column, lines)
        return block(f"SELECT ({formula} AS {bound}) WHERE", lines)

    def select(self) -> str:
        columns = [variable for _, variable in sorted(self._columns.items())]
        lines = self._where
        if self._calculations:
            parts = self._grouped()
            if len(parts) == 1 and not (self._tests or self._sorts) and self._outputs(self._calculations) == columns:
                return parts[0] + self._cut()
            lines = [*self._patterns.take_bounds(), *self._joined(parts), *self._tests]
        order = self._order(lines, columns)
        head = [
            f"({variable} AS {self._names.variable(variable)})" if variable in columns[:index] else variable
            for index, variable in enumerate(columns)
        ]
        return block(f"SELECT DISTINCT {' '.join(head)} WHERE", lines) + order + self._cut()

    def _cut(self) -> str:
        limit, offset = self._query.limit, self._query.offset
        return ("" if limit is None else f"\nLIMIT {limit}") + (f" OFFSET {offset}" if offset else "")

    def _order(self, lines: list[str], columns: list[str]) -> str:
        """Adds the keys to `lines`. The columns break ties, so that a cut always keeps the same rows."""
        numbers = [own.variable for own in self._calculations if own.aggregate.function not in ("MIN", "MAX")]
        keys = []
        for variable, sort in self._sorts:
            key = variable
            if variable not in numbers:
                key = self._bind_value(variable, lines)
                keys.append(f"DESC(isNumeric({key}))")
            keys.append(f"DESC({key})" if sort.descending else key)
        return f"\nORDER BY {' '.join(dict.fromkeys([*keys, *columns]))}" if keys else ""

    def _bind_value(self, term: str, lines: list[str]) -> str:
        variable = self._names.variable("value")
        lines.append(f"BIND({self._patterns.value(term)} AS {variable})")
        return variable

    def _formula(self, function: str, term: str, lines: list[str]) -> str:
        if function == "COUNT":
            return f"COUNT(DISTINCT {term})"
        value = self._bind_value(term, lines)
        if function in ("SUM", "AVG"):
            return f"{function}({value})"
        numbers = f"{function}(IF(isNumeric({value}), {value}, {'-' if function == 'MAX' else ''}1e308))"
        return f"IF(MAX(IF(isNumeric({value}), 1, 0)) = 1, {numbers}, {function}({value}))"

    def _outputs(self, calculations: list[_Calculation]) -> list[str]:
        return [*self._plain, *(own.variable for own in calculations)]

    def _grouped(self) -> list[str]:
        """A subquery for each set of calculations that can share their rows."""
        sets: dict[tuple[str, ...], list[_Calculation]] = {}
        for own in self._calculations:
            sets.setdefault(own.counts_once, []).append(own)
        return [self._group(once, calculations) for once, calculations in sets.items()]

    def _group(self, once: tuple[str, ...], calculations: list[_Calculation]) -> str:
        lines = list(self._where)
        if once:
            distinct = " ".join(dict.fromkeys([*self._plain, *once]))
            lines = [block("", [block(f"SELECT DISTINCT {distinct} WHERE", lines)])]
        formulas = [
            f"({self._formula(own.aggregate.function, own.place.term, lines)} AS {own.variable})"
            for own in calculations
        ]
        text = block(f"SELECT {' '.join([*self._plain, *formulas])} WHERE", lines)
        if self._plain:
            return f"{text}\nGROUP BY {' '.join(self._plain)}"
        return (
            text if all(own.aggregate.function == "COUNT" for own in calculations) else f"{text}\nHAVING(COUNT(*) > 0)"
        )

    def _joined(self, parts: list[str]) -> list[str]:
        if len(parts) == 1 or not any(isinstance(clause, Maybe) for clause in walk(self._query.clauses)):
            return [block("", [part]) for part in parts]
        # An empty column would join with anything, so the parts meet on stand-ins that are never empty.
        nil = self._names.iri(PREFIXES["rdf"] + "nil")
        keys = " ".join(f"(COALESCE({term}, {nil}) AS {self._names.variable('key')})" for term in self._plain)
        sets = dict.fromkeys(own.counts_once for own in self._calculations)
        lines = []
        for part, once in zip(parts, sets, strict=True):
            outputs = " ".join(self._outputs([own for own in self._calculations if own.counts_once == once]))
            lines.append(block("", [block(f"SELECT {outputs} {keys} WHERE", [block("", [part])])]))
        return lines
