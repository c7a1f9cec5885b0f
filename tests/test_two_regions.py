"""A table with an origin and a destination region."""

import pytest
from scripted_server import Reply, scripted_server

from cbsqa import Engine
from cbsqa.building import build_index
from cbsqa.kg_builder.index_folder import Origin

PLACES = {"NL01": "Nederland", "GM0363": "Amsterdam", "GM0034": "Almere", "GM0193": "Zwolle"}
CODES = [{"Identifier": code, "Title": title} for code, title in PLACES.items()]
ROWS = {
    "Datasets": [{"Identifier": "T1", "Title": "Tussen gemeenten verhuisde personen", "Modified": "2025-01-01"}],
    "Tables": [],
    "MeasureCodes": [{"Identifier": "M1", "Title": "Verhuisde personen", "Unit": "aantal"}],
    "Dimensions": [
        {"Identifier": "Naar", "Title": "Regio van vestiging", "Kind": "GeoDimension"},
        {"Identifier": "Van", "Title": "Regio van vertrek", "Kind": "GeoDimension"},
        {"Identifier": "Perioden", "Title": "Perioden", "Kind": "TimeDimension"},
    ],
    "NaarCodes": CODES,
    "VanCodes": CODES,
    "PeriodenCodes": [{"Identifier": f"{year}JJ00", "Title": str(year)} for year in (2022, 2023)],
}


def moves(path):
    resource, _, query = path.rpartition("/")[2].partition("?")
    if resource == "Observations":
        cell = {name: query.split(f"{name}%20eq%20'")[1].partition("'")[0] for name in ("Naar", "Van", "Perioden")}
        return {"value": [{"Measure": "M1", "Value": 7, "ValueAttribute": "None", **cell}]}
    return {"value": ROWS[resource]} if resource in ROWS else Reply(status=404)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with scripted_server(moves) as server:
        build_index(path := tmp_path_factory.mktemp("moves"), Origin("cbs", server.url))
        yield path


@pytest.mark.parametrize("model", ["greedy", "neural"])
@pytest.mark.parametrize(
    ("question", "origin", "destination"),
    [
        ("Hoeveel personen verhuisden van Amsterdam naar Almere in 2023?", "GM0363", "GM0034"),
        ("verhuisde personen naar Amsterdam vanuit Almere in 2023", "GM0034", "GM0363"),
        ("How many people moved from Zwolle to Amsterdam in 2022?", "GM0193", "GM0363"),
        ("verhuisde personen naar Zwolle in 2022", "NL01", "GM0193"),
        ("verhuisde personen uit Zwolle in 2022", "GM0193", "NL01"),
    ],
)
def test_each_place_is_bound_to_its_own_dimension(index, model, question, origin, destination):
    (cell,) = Engine.open(index, model=model).ask(question).cells
    assert (cell.members["Van"], cell.members["Naar"]) == (origin, destination)
