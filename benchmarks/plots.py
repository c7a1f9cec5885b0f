"""Draws the precision-coverage and learning curves from the rows that accuracy.py saved."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from accuracy import FILES

LEARNING_ROWS = ("one-in-64", "one-in-16", "one-in-4", "all-data")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    def row(name: str) -> dict[str, Any]:
        return json.loads((arguments.work / "results" / f"{name}.json").read_text())

    figure, (trade_off, learning) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for file in FILES:
        _, coverage, precision = zip(
            *(point for point in row("neural-fused")[file]["curve"] if point[1] >= 0.05), strict=True
        )
        trade_off.plot(coverage, precision, label=f"{file}-dev")
        points = [(row(name)["questions"], row(name)[file]["obs_f1"]) for name in LEARNING_ROWS]
        learning.semilogx(*zip(*points, strict=True), marker="o")
    trade_off.set(
        xlabel="Coverage", ylabel="Precision", title="Best readings, surest first", xlim=(0, 1), ylim=(0, 1.02)
    )
    learning.set(xlabel="Training questions", ylabel="Observation F1", title="Learning curve", ylim=(0, 1.02))
    for axes in (trade_off, learning):
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(arguments.output, dpi=90)


if __name__ == "__main__":
    main()
