"""What the tests of the page, the API and MCP share."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.kg_builder.index_folder import Origin
from cbsqa.sources.demo import DemoSource
from cbsqa.sources.tables import Dimension, Fetched, Measure, Member, Observation, Table, TableInfo

CBSQA = [sys.executable, "-m", "cbsqa"]
QUESTION = "Gemiddelde verkoopprijs in Breda in 2020"
BREDA = "(VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (GM0758)) (DIM Perioden (2020JJ00)))"

MARKUP = '"><img src=x onerror=alert(1)></script></option>{{7*7}}'
FORMULA = "=HYPERLINK(1)"
ODD_TABLE = Table(
    TableInfo("ODD", f"Kanaries {MARKUP}", "nl", "2025-01-01T00:00:00", description=MARKUP),
    (Measure("Kanaries", f"Kanaries {MARKUP}", MARKUP, unit=MARKUP), Measure("Som", FORMULA)),
    (
        Dimension(
            "Kleur",
            MARKUP,
            "other",
            (Member("T001", "Totaal"), Member("A", MARKUP), Member("B", FORMULA), Member("C", "Geel")),
        ),
        Dimension(
            "Kooi",
            "Kooi",
            "other",
            (Member("T001", "Totaal"), *(Member(f"K{n}", f"Kooi {n} {MARKUP}") for n in range(200))),
        ),
    ),
)


class OddSource(DemoSource):
    """The demo tables, and one whose labels are markup and formulas and which has a long list."""

    def catalogue(self):
        return [*super().catalogue(), ODD_TABLE.info]

    def table(self, info):
        return ODD_TABLE if info.id == "ODD" else super().table(info)

    def fetch(self, table, measures, members):
        if table.info.id != "ODD":
            return super().fetch(table, measures, members)
        cells = [(name, (colour, cage)) for name in measures for colour in members["Kleur"] for cage in members["Kooi"]]
        return Fetched([Observation(*cell, float(len("".join(cell[1])))) for cell in cells], [], table.info.modified)


def build_odd_index(path):
    """An index of the test's own, so that feedback lands nowhere else."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cbsqa.building.DemoSource", OddSource)
        build_index(path, Origin("demo"))
    return path


def engine_on(path, source=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cbsqa.retrieval.opened_index.DemoSource", lambda: source or OddSource())
        return Engine.open(path, model="greedy")


@contextmanager
def serving(index, *options, stderr=None):
    """The address of a real `cbsqa serve`."""
    command = [*CBSQA, "serve", "--index", index, "--model", "greedy", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1].rstrip("/")
        finally:
            process.kill()
