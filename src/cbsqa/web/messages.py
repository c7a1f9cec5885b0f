"""The requests and replies of the API and the MCP tools. Both make their schemas from these types."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from cbsqa.answers.answer import TableReference
from cbsqa.retrieval.question import MAX_QUESTION_LENGTH
from cbsqa.sexpr.brackets import MAX_LENGTH
from cbsqa.sources.tables import DimensionKind
from cbsqa.text import GraphLanguage, Language

Question = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=MAX_QUESTION_LENGTH,
        description="A question in Dutch or English.",
        examples=["Hoeveel inwoners had Amsterdam in 2020?"],
    ),
]
ExpressionText = Annotated[
    str,
    Meta(
        min_length=1,
        description=f"An S-expression, as in an answer or an alternative, of at most {MAX_LENGTH} characters.",
        examples=["(VALUE 83625NED (MSR (M001534)) (DIM RegioS (GM0363)) (DIM Perioden (2023JJ00)))"],
    ),
]
Context = Annotated[
    str | None, Meta(description="The previous answer's expression, for a follow-up such as 'and in 2019?'.")
]
Verdict = Annotated[Literal["right", "wrong"], Meta(description="Whether the expression answers the question.")]
TableId = Annotated[str, Meta(min_length=1, description="A table's identifier.", examples=["83625NED"])]


class AskRequest(Struct):
    question: Question
    context: Context = None


class AskQuery(AskRequest):
    question: Question = field(name="q")


class RunRequest(Struct):
    expression: ExpressionText
    language: Annotated[Language | None, Meta(description="The answer's language; by default the table's.")] = None


class TableSearch(Struct):
    q: Annotated[Question, Meta(description="A subject or a question, in Dutch or English.")]
    limit: Annotated[int, Meta(ge=1, le=50, description="The most tables to return.")] = 10


class TableRequest(Struct):
    table: TableId


class MemberSearch(Struct):
    table: TableId
    dimension: Annotated[str, Meta(min_length=1, description="A dimension's code.", examples=["RegioS"])]
    q: Annotated[str, Meta(max_length=200, description="A code, or part of a title. Empty lists all members.")] = ""
    limit: Annotated[int, Meta(ge=1, le=1000, description="The most members to return.")] = 20
    offset: Annotated[int, Meta(ge=0, le=1_000_000, description="How many members to skip.")] = 0


class Feedback(Struct):
    question: Question
    expression: ExpressionText
    verdict: Verdict
    context: Context = None


GraphQuestion = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=MAX_QUESTION_LENGTH,
        description="A question in English, Dutch, Spanish or Turkish.",
        examples=["Who directed Alien?"],
    ),
]
GraphExpressionText = Annotated[
    str,
    Meta(
        min_length=1,
        description=f"A graph expression, as in an answer or an alternative, of at most {MAX_LENGTH} characters.",
        examples=['(SELECT (TYPE Movie) (OUT title (SHOW)) (IN DIRECTED (OUT name (IS "Ridley Scott"))))'],
    ),
]


class GraphAskRequest(Struct):
    question: GraphQuestion


class GraphAskQuery(GraphAskRequest):
    question: GraphQuestion = field(name="q")


class GraphRunRequest(Struct):
    expression: GraphExpressionText
    language: Annotated[GraphLanguage | None, Meta(description="The answer's language; by default English.")] = None


class GraphFeedback(Struct):
    question: GraphQuestion
    expression: GraphExpressionText
    verdict: Verdict


class FoundTables(Struct):
    tables: list[TableReference]


class MeasureSummary(Struct):
    code: str
    title: str
    unit: str | None
    description: str


class DimensionSummary(Struct):
    code: str
    title: str
    kind: DimensionKind
    size: int
    default: Annotated[str | None, Meta(description="The member assumed if none is named; for time, the latest.")]


class TableDescription(Struct):
    table: TableReference
    language: Language
    description: str
    measures: list[MeasureSummary]
    dimensions: list[DimensionSummary]


class MemberSummary(Struct):
    code: str
    title: str
    level: Annotated[str | None, Meta(description="The region level or the type of period.")]


class FoundMembers(Struct):
    total: Annotated[int, Meta(description="How many match, before `offset` and `limit`.")]
    members: list[MemberSummary]


class Receipt(Struct):
    stored: bool


class Problem(Struct):
    status: Annotated[int, Meta(description="The HTTP status.")]
    code: Annotated[str, Meta(description="The status as a word, such as `bad_request`.")]
    message: Annotated[str, Meta(description="The cause, in one line.")]


class Failure(Struct):
    error: Problem
