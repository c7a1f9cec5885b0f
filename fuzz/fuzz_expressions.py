"""Any text is an expression that prints and reads back as itself, or an ExpressionError."""

import atheris
from running import fuzz

with atheris.instrument_imports(include=["cbsqa.sexpr"]):
    from cbsqa.errors import ExpressionError
    from cbsqa.sexpr.parser import parse
    from cbsqa.sexpr.tree import COMPARATORS, OPERATORS

VALUE = "(VALUE T (MSR (M)) (DIM D (a b)))"
WORDS = [
    *(f"({name} " for name in (*OPERATORS, "VALUE", "JOIN", "MSR", "DIM", "WHERE", "OR", "LEVEL", "RANGE", "EXCEPT")),
    *(
        f" {word} "
        for word in (*COMPARATORS, "OR", "or", "a", "1", "1e308", "1e-400", "-0", '""', '"a b"', '">"', '"OR"')
    ),
    *(VALUE, "(VALUE T (MSR (M)) ", "(VALUE T (MSR (M ", "(DIM D (", "(LATEST)", "(D) ", "() ", ")", "))", ")))", "ß"),
]
FRAMES = ("{}", "(VALUE T (MSR ({})))", "(VALUE T (MSR (M)) (DIM D ({})))", "(VALUE {} (MSR M))", f"({{}} {VALUE})")


def check(text):
    for frame in FRAMES:
        try:
            tree = parse(frame.format(text))
        except ExpressionError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert parse(str(tree)) == tree, frame


fuzz(check, WORDS, longest=2000)
