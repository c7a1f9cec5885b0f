"""The answer as programs receive it."""

from typing import Any, Literal

import msgspec

from cbsqa.text import GraphLanguage

Number = int | float
GraphValue = bool | int | float | str
Status = Literal["answer", "clarify", "no_answer"]


class AnswerCell(msgspec.Struct):
    table: str
    measure: str
    members: dict[str, str]
    value: Number | str
    unit: str | None
    provisional: bool
    measure_title: str
    member_titles: dict[str, str]


class Row(msgspec.Struct):
    """One number of a result. It lacks the members that a calculation ran over."""

    label: str
    table: str
    measure: str | None
    members: dict[str, str]
    value: Number | str | None
    unit: str | None
    provisional: bool
    formula: str | None = None


class TableReference(msgspec.Struct):
    id: str
    title: str
    modified: str
    url: str | None
    discontinued: bool = False


class Match(msgspec.Struct):
    words: str
    kind: Literal["table", "measure", "member", "entity", "value", "type", "relation"]
    code: str
    label: str


class Assumption(msgspec.Struct):
    table: str
    dimension: str
    member: str
    text: str


class Justification(msgspec.Struct):
    tables: list[TableReference] = []
    matches: list[Match] = []
    assumptions: list[Assumption] = []
    requests: list[str] = []
    definition: str | None = None
    credit: str | None = None
    licence: str | None = None


class Alternative(msgspec.Struct):
    expression: str
    text: str
    confidence: float
    empty: bool = False
    """It was run, and the table has no figure for it."""


class Answer(msgspec.Struct, kw_only=True):
    status: Status
    question: str | None = None
    language: GraphLanguage
    text: str
    value: Number | str | None = None
    unit: str | None = None
    period: str | None = None
    provisional: bool = False
    confidence: float = 0
    expression: str | None = None
    cells: list[AnswerCell] = []
    rows: list[Row] = []
    inputs: list[AnswerCell] = []
    values: list[GraphValue] = []
    """From a graph: each IRI or literal of the result once; for yes or no, one boolean."""
    columns: list[str] = []
    records: list[list[Any]] = []
    """From a graph: the rows. A node of a property graph is an object with its properties."""
    record_texts: list[list[str]] = []
    """The same rows as a person reads them."""
    computed: bool = False
    formula: str | None = None
    notes: list[str] = []
    demo: bool = False
    justification: Justification = msgspec.field(default_factory=Justification)
    alternatives: list[Alternative] = []
    reason: str | None = None
    failed: bool = False
    """In a batch: the question could not be handled, and `reason` is the error."""

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()
