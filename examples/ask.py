"""Asks a question and a follow-up: of the index in the first argument, or else of the made-up demo tables."""

import sys

from cbsqa import Answer, CbsqaError, Engine, demo_index


def describe(answer: Answer) -> None:
    print(answer.text)
    for cell in answer.cells:
        print(f"  table {cell.table}, {cell.measure} {cell.members}: {cell.value} {cell.unit}")
    if answer.status == "clarify":
        for reading in answer.alternatives:
            print(f"  {reading.text} {reading.expression}")


try:
    engine = Engine.open(sys.argv[1] if sys.argv[1:] else demo_index())
    first = engine.ask("Wat kostte een koophuis in Amsterdam gemiddeld in 2023?")
    describe(first)
    describe(engine.ask("En in 2022?", context=first.expression))
except CbsqaError as error:
    sys.exit(f"Error: {error}")
