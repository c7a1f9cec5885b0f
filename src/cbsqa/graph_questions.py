"""Reads questions to a graph with their gold: QALD, LC-QuAD, Text2SPARQL, and JSON Lines of pairs."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml

from cbsqa.errors import InputError
from cbsqa.question_files import Record, decode_text, parse_records, unpacked
from cbsqa.text import GRAPH_LANGUAGES

Value = bool | int | float | str


class GraphQuestion(msgspec.Struct, frozen=True, kw_only=True):
    """One wording of a question. Of the gold, only what the file gives is filled in."""

    question: str
    language: str | None = None
    id: str = ""
    """Shared by the translations of a question. Where the file has none, its position, from 1."""
    set: str = ""
    """Where the file names none, the file's name without its endings."""
    english: str | None = None
    """The English wording. A question without a stated language is taken to be English."""
    sparql: str | None = None
    cypher: str | None = None
    expression: str | None = None
    generated: bool = False
    unanswerable: bool = False
    """The file gives the expression as null."""
    answers: list[Value] | None = None
    published: bool = False
    """The answers are those of the benchmark's own copy of the graph, as in QALD."""
    rows: list[list[Any]] | None = None
    row_count: int | None = None
    """More than `rows` holds where the file has only the first rows."""
    order_matters: bool = False
    gold_failed: bool = False
    """The gold query gave an error where the file's rows were made."""


def read_graph_questions(path: Path) -> list[GraphQuestion]:
    """One question for each language, in the order of the file."""
    name = path.name.lower().removesuffix(".gz")
    questions: list[GraphQuestion] = []
    for number, record in enumerate(_records(path, is_yaml=name.endswith((".yml", ".yaml"))), 1):
        try:
            questions += _wordings({"id": number, "set": name.partition(".")[0]} | _in_own_fields(record))
        except (msgspec.ValidationError, AttributeError, KeyError, TypeError) as error:
            cause = error if isinstance(error, msgspec.ValidationError) else "not a question in a known format"
            raise InputError(f"{path}, question {number}: {cause}") from error
    return questions


def read_result_sets(path: Path) -> dict[str, list[Value]]:
    """The official answers of a Text2SPARQL challenge, by "set:id-language"."""
    try:
        sets = msgspec.json.decode(_text(path), type=dict[str, dict[str, int] | list[str]])
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a Text2SPARQL result set ({error})") from error
    sets.pop("order_required", None)
    return {key: [False] if own == {"true": 0} else list(own) for key, own in sets.items()}


def _text(path: Path) -> str:
    return decode_text(unpacked(path.read_bytes(), str(path)), str(path))


def _records(path: Path, is_yaml: bool) -> list[Any]:
    text = _text(path)
    try:
        document = yaml.safe_load(text) if is_yaml else json.loads(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        if is_yaml:
            raise InputError(f"{path} is not YAML ({' '.join(str(error).split())})") from error
        document = None
    match document:
        case {"questions": list(records), "dataset": {"prefix": str(name)} | {"id": str(name)}}:
            return [{"set": name} | own if isinstance(own, dict) else own for own in records]
        case {"questions": list(records)} | ([dict(), *_] as records):
            return list(records)
    if is_yaml:
        raise InputError(f'{path} has no list of "questions"')
    return list(parse_records(text.encode(), str(path)))


def _in_own_fields(record: Record) -> Record:
    """With "question" as a text for each language."""
    if "corrected_question" in record:
        return {"id": record["_id"], "question": {"en": record["corrected_question"]}, "sparql": record["sparql_query"]}
    own, question = dict(record), record["question"]
    if isinstance(question, list):
        own["question"] = {wording["language"]: wording.get("string") for wording in question}
        own["answers"] = _qald_answers(record["answers"]) if record.get("answers") else None
        own["published"] = True
    elif isinstance(question, str):
        translations = {language: record[language] for language in GRAPH_LANGUAGES if language in record}
        stated = record.get("language") or record.get("lang") or ("en" if translations else None)
        own["question"] = {stated: question} | translations
    if isinstance(record.get("query"), dict):
        own["sparql"] = record["query"].get("sparql")
    own["unanswerable"] = "expression" in record and record["expression"] is None
    own["order_matters"] = "RESULT_ORDER_MATTERS" in (record.get("features") or ())
    own["gold_failed"] = record.get("kuzu") == "error"
    if record.get("kuzu") == "empty":
        own["rows"] = []
    return own


def _qald_answers(results: list[Record]) -> list[Value]:
    if booleans := [result["boolean"] for result in results if "boolean" in result]:
        return booleans
    rows = (row for result in results for row in result.get("results", {}).get("bindings", ()))
    return [term["value"] for row in rows for term in row.values()]


def _wordings(record: Record) -> Iterator[GraphQuestion]:
    texts = {language: text.strip() for language, text in record["question"].items() if text and text.strip()}
    english = texts.get("en") or texts.get(None) or record.get("english")
    for language, text in texts.items():
        own = {"question": text, "language": language, "english": english, "id": str(record["id"])}
        yield msgspec.convert(record | own, GraphQuestion)
