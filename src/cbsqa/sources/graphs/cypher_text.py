"""Cypher as text: names and literals written safely, and the check that a statement only reads the graph."""

import re
from typing import Any

from cbsqa.errors import InputError, SourceError
from cbsqa.sources.graphs.store import Statement

_OPENINGS = ("MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN")
_FORBIDDEN = frozenset(
    "CALL LOAD CREATE INSERT MERGE SET REMOVE DELETE DETACH FOREACH COPY DROP ALTER INSTALL ATTACH EXPORT IMPORT "
    "USE SHOW TERMINATE".split()
)
_RESERVED = _FORBIDDEN | frozenset(
    "ACYCLIC ADD ALL ANALYZE AND ANY AS ASC ASCENDING BEGIN BY CASE CAST CHECKPOINT COLUMN COMMENT COMMIT CONTAINS "
    "COUNT CSR CYCLE DATABASE DBTYPE DEFAULT DESC DESCENDING DISTINCT ELSE END ENDS EXISTS EXPLAIN EXTENSION FALSE "
    "FOR FORCE FROM GLOB GRAPH GROUP HEADERS HINT IF IN INCREMENT INDEX IS JOIN KEY LIMIT LOGICAL MACRO MAP MATCH "
    "MAXVALUE MINVALUE MULTI_JOIN NO NODE NONE NOT NULL ON ONLY OPTIONAL OPTIONS OR ORDER PARTITION PRIMARY PROFILE "
    "PROJECT RANGE READ REL RENAME RETURN ROLLBACK SEQUENCE SHORTEST SINGLE SKIP START STARTS STRUCT TABLE THEN TO "
    "TRAIL TRANSACTION TRUE TYPE UNINSTALL UNION UNWIND UPDATE WHEN WHERE WITH WRITE WSHORTEST XOR YIELD".split()
)
_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)|(?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|(?P<name>(?:`[^`]*+`)++)"""
    r"|(?P<parameter>\$\w+)|(?P<number>[0-9]+(?:[eE][-+]?[0-9]+)?)|(?P<word>[A-Za-z_]\w*)|.",
    re.DOTALL | re.ASCII,
)
_BUILT_IN_NAMESPACES = ("date", "datetime", "localdatetime", "time", "duration", "point")


def escaped(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.upper() not in _RESERVED:
        return name
    return "`" + name.replace("`", "``") + "`"


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return str(value).lower().replace("e+", "e")


def inlined(statement: Statement) -> str:
    """The statement with its parameters written out, to show or to score."""

    def written(token: re.Match[str]) -> str:
        known = token.lastgroup == "parameter" and token[0][1:] in statement.parameters
        return literal(statement.parameters[token[0][1:]]) if known else token[0]

    return _TOKEN.sub(written, statement.text)


def first_line(error: object) -> str:
    """Of a database's message, which goes on to quote the query."""
    return str(error).partition("\n")[0][:300]


def too_slow(deadline: float) -> SourceError:
    return SourceError(f"The query was stopped at its time limit of {deadline:g} s")


def reading_only(text: str) -> str:
    """`text` without comments, if it is one query that reads nothing but the graph.

    A read-only database or transaction stops writes, but not the reading of files and addresses.
    """
    text = _TOKEN.sub(lambda token: " " if token.lastgroup == "comment" else token[0], text).strip().removesuffix(";")
    code = _TOKEN.sub(lambda token: {"text": " '' ", "name": " _ "}.get(token.lastgroup or "", token[0]), text)
    words = [token[0].upper() for token in _TOKEN.finditer(code) if token.lastgroup == "word"]
    plugins = [call[1] for call in re.finditer(r"\b([^\W\d]\w*+)(?:\s*\.\s*\w++)++\s*\(", code)]
    refused = [
        *(word for word in words if word in _FORBIDDEN),
        *(word for word in words[:1] if word not in _OPENINGS),
        *(f"functions of {name}" for name in plugins if name not in _BUILT_IN_NAMESPACES),
        *(repr(odd) for odd in re.findall(r"[;\\]|\b0[xo]", code, re.IGNORECASE)),
    ]
    if refused or not words:
        raise InputError(f"Only one query that reads the graph can run, without {next(iter(refused), 'empty text')}")
    return text
