"""Bracketed text as nested lists, with the position of each part."""

import re
from dataclasses import dataclass, field

from cbsqa.errors import ExpressionError

MAX_LENGTH = 250_000
MAX_DEPTH = 12

_TOKEN = re.compile(r'[()]|"(?:[^"]|"")*+"|[^\s()"]+|"')


@dataclass
class Node:
    """An atom when it has text, else a bracketed list."""

    position: int
    text: str | None = None
    quoted: bool = False
    children: list["Node"] = field(default_factory=list)

    def error(self, expected: str) -> ExpressionError:
        found = "" if self.text is None else f", found {self.text[:40]!r}"
        return ExpressionError(f"Expected {expected}{found}", self.position)

    def atom(self, what: str) -> str:
        if not self.text:
            raise self.error(what)
        return self.text

    def items(self, what: str, least: int = 0, most: int = MAX_LENGTH) -> list["Node"]:
        if self.text is not None or not least <= len(self.children) <= most:
            raise self.error(what)
        return self.children

    def atoms(self, what: str, least: int = 0, most: int = MAX_LENGTH) -> tuple[str, ...]:
        return tuple(dict.fromkeys(child.atom(what) for child in self.items(what, least, most)))

    @property
    def head(self) -> str:
        return (self.children[0].text or "").upper() if self.children else ""

    def form(self, head: str, shape: str, least: int, most: int = MAX_LENGTH) -> list["Node"]:
        """What follows `head` in a list that starts with it."""
        if self.head != head:
            raise self.error(shape)
        return self.items(shape, least + 1, most + 1)[1:]


def read_brackets(text: str, tokens: re.Pattern[str] = _TOKEN, depth: int = MAX_DEPTH) -> Node:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"The expression has {len(text)} characters; the limit is {MAX_LENGTH}")
    open_lists = [Node(0)]
    for match in tokens.finditer(text):
        token, position = match[0], match.start()
        if token == "(":
            if len(open_lists) > depth:
                raise ExpressionError(f"Brackets nest deeper than the limit of {depth}", position)
            open_lists.append(Node(position))
            open_lists[-2].children.append(open_lists[-1])
        elif token == ")":
            if len(open_lists) == 1:
                raise ExpressionError("This bracket closes nothing", position)
            open_lists.pop()
        elif token == '"':
            raise ExpressionError("This quote is never closed", position)
        else:
            quoted = token[0] == '"'
            open_lists[-1].children.append(Node(position, token[1:-1].replace('""', '"') if quoted else token, quoted))
    if len(open_lists) > 1:
        raise ExpressionError("This bracket is never closed", open_lists[-1].position)
    if not (found := open_lists[0].children):
        raise ExpressionError("The expression is empty")
    if len(found) > 1:
        raise found[found[0].text is None].error("one expression in brackets")
    return found[0]
