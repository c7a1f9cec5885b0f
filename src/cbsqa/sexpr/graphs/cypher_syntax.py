"""Reads the part of Cypher that graph expressions can mean."""

import re
from functools import cache
from typing import Any, Protocol

from cbsqa.errors import ExpressionError
from cbsqa.extras import needing

with needing("cypher"):
    from lark import Lark, Token, UnexpectedInput


class Syntax(Protocol):
    """A rule of the grammar that matched. Its children are rules, tokens, or None for a part that was left out."""

    data: str
    children: list[Any]


MAX_LENGTH = 10_000

_GRAMMAR = r"""
start: (match | with_ | unwind)* return_ ";"?
match: [OPTIONAL] "MATCH"i paths [where]
unwind: "UNWIND"i expression "AS"i NAME
with_: "WITH"i projection [where]
return_: "RETURN"i projection
projection: [DISTINCT] items [order] [skip] [limit]
items: item ("," item)*
item: expression ["AS"i NAME]
order: "ORDER"i "BY"i key ("," key)*
key: expression [DIRECTION]
?skip: "SKIP"i NUMBER
?limit: "LIMIT"i NUMBER
?where: "WHERE"i expression

paths: path ("," path)*
path: node (edge node)*
pattern: first (edge node)+ -> path
node: ("(" | _PATH_START) [NAME] names [map] ")"
first: _PATH_START [NAME] names [map] ")" -> node
edge: LEFT "[" [NAME] names [map] "]" RIGHT
names: (":" NAME ("|" ":"? NAME)*)?
map: "{" (NAME ":" expression ("," NAME ":" expression)*)? "}"

?expression: conjunction | expression "OR"i conjunction -> or_
?conjunction: negation | conjunction "AND"i negation -> and_
?negation: comparison | "NOT"i negation -> not_
?comparison: sum
    | sum (OPERATOR sum)+ -> compare
    | sum "IN"i sum -> in_
    | sum "IS"i "NULL"i -> is_null
    | sum "IS"i "NOT"i "NULL"i -> is_not_null
?sum: value | sum ARITHMETIC value -> arithmetic
?value: NUMBER -> number
    | "-" NUMBER -> negative
    | TEXT -> text
    | NAME -> name
    | value "." NAME -> property
    | NAME "(" [DISTINCT] (expression ("," expression)*)? ")" -> call
    | NAME "(" "*" ")" -> count_all
    | _ANY "(" NAME "IN"i expression "WHERE"i expression ")" -> any_
    | _EXISTS "{" "MATCH"i? paths [where] "}" -> exists
    | _COUNT "{" "MATCH"i? paths [where] "}" -> count_matches
    | "[" (expression ("," expression)*)? "]" -> list
    | "[" pattern [where] "|" expression "]" -> comprehension
    | pattern
    | "(" expression ")"

DISTINCT: "DISTINCT"i
OPTIONAL: "OPTIONAL"i
DIRECTION: /(ASC|DESC)(ENDING)?\b/i
OPERATOR.2: /<>|!=|<=|>=|=~|=|<(?!-[\[-])|>|(CONTAINS|(STARTS|ENDS)\s+WITH)\b/i
ARITHMETIC: /[+*\/%^]|-(?!\[)/
LEFT.2: /<?-(?=\s*\[)/
RIGHT: /->?/
_PATH_START.2: /\((?=[^()]*\)\s*<?-\s*\[)/
_ANY.2: /ANY(?=\s*\()/i
_EXISTS.2: /EXISTS(?=\s*\{)/i
_COUNT.2: /COUNT(?=\s*\{)/i
NAME: /[^\W\d]\w*|(`[^`]*`)+/
NUMBER: /[0-9]{1,18}(\.[0-9]+)?/
TEXT: /'([^'\\]|\\.)*'|"([^"\\]|\\.)*"/s
%ignore /\s+|\/\/[^\n]*/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read_cypher(text: str) -> Syntax:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"The query has {len(text)} characters; the limit is {MAX_LENGTH}")
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        position = error.pos_in_stream or 0
        near = " ".join(text[position : position + 20].split())
        raise ExpressionError(f"An expression cannot hold the Cypher at {near!r}", position) from error


def cannot(what: str) -> ExpressionError:
    return ExpressionError(f"An expression cannot hold {what}")


def name_of(token: Token) -> str:
    return token[1:-1].replace("``", "`") if token.startswith("`") else str(token)


def text_of(token: Token) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), token[1:-1], flags=re.S)
