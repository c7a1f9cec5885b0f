"""Saved CBS downloads as a source."""

import csv
import io
import json
import shutil
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from cbsqa import Engine
from cbsqa.cli.main import cli
from cbsqa.errors import InputError
from cbsqa.sources.cbs import CbsSource
from cbsqa.sources.downloads import files, import_downloads, open_downloads


def bulk(*values, decimals=1, modified="2024-01-01"):
    """A table whose values go to the codes 00, 0 and 1 in turn."""
    rows = (f"M1;{code};2023JJ00;{value};;None\n" for code, value in zip(("00", "0", "1"), values, strict=False))
    return {
        "Properties.csv": f'Identifier;Title;Modified\n12345NED;"Fietsen; soort";{modified}\n',
        "Dimensions.csv": "Identifier;Title;Kind\nSoort;Soort;Dimension\nPerioden;Perioden;TimeDimension\n",
        "MeasureCodes.csv": f"Identifier;Title;Unit;Decimals\nM1;Fietsen;aantal;{decimals}\n",
        "SoortCodes.csv": "Identifier;Title\n00;Totaal\n0;Stads-, race-, bak- en ligfiets\n1;Los, vast, oud, duur\n",
        "PeriodenCodes.csv": "Identifier;Title;Status\n2023JJ00;2023;Definitief\n",
        "Observations.csv": "Measure;Soort;Perioden;Value;StringValue;ValueAttribute\n" + "".join(rows),
    }


PORTAL = {
    "12345NED_metadata.csv": '"TableInfos"\nID;Title;Identifier;Language\n0;Fietsen;12345NED;nl\n'
    '"DataProperties"\nID;Type;Key;Title;Datatype\n0;Dimension;Soort;Soort;\n1;Topic;Aantal_1;Aantal;Double\n'
    '2;Topic;Code_2;Code;String\n3;Topic;Prijs_3;Prijs;Long\n"Soort"\nKey;Title\n"00 ";Totaal\n"0  ";Rest\n',
    "12345NED_UntypedDataSet_01012024_120000.csv": 'ID;Soort;Aantal_1;Code_2\n0;"00 ";"  1.5";"007 "\n1;"0  ";"  .";\n',
}
CROSS_TABLE = """"Fietsen; soort, regio"
"Soort: Bakfiets"
"";"Onderwerp"
"";"Verkoop|Nieuw";"Prijs"
"Perioden";"x 1 000";"euro"
"2022";"1,5";"."
"2023 2e kwartaal*";"2,5";"1.234"
"Bron: CBS"
"""


def saved(folder, contents):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in contents.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def zipped(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in contents.items():
            archive.writestr(name, text)
    return path


def everything(source, info):
    table = source.table(info)
    return source.fetch(table, list(table.measure), {own.code: list(own.by_code) for own in table.dimensions})


def cells(source):
    """The only table's values, by measure title and member codes."""
    (info,) = source.catalogue()
    measures = source.table(info).measure
    return {(measures[own.measure].title, *own.members): own.value for own in everything(source, info).observations}


@pytest.fixture
def load(tmp_path):
    def loaded(*sources):
        paths = [own if isinstance(own, Path) else saved(tmp_path / f"copy{n}", own) for n, own in enumerate(sources)]
        return import_downloads(paths, Path(tempfile.mkdtemp(dir=tmp_path)) / "store")

    return loaded


def test_a_zip_its_folder_and_any_of_its_files_are_one_download(load, tmp_path):
    contents = bulk("1,5", "-2")
    folder = saved(tmp_path / "folder", contents)
    nested = zipped(tmp_path / "12345NED", {f"inner/{name}": text for name, text in contents.items()})
    for paths in ([folder], [nested], [folder / "SoortCodes.csv"], sorted(folder.iterdir()), [folder, nested]):
        assert cells(load(*paths)) == {("Fietsen", "00", "2023JJ00"): 1.5, ("Fietsen", "0", "2023JJ00"): -2}


def test_the_store_stands_alone_unchanged_and_serves_threads(tmp_path):
    folder, store = saved(tmp_path / "saved", bulk("1", "2")), tmp_path / "a #1?"
    import_downloads([folder], store)
    shutil.rmtree(folder)
    before = {path: path.read_bytes() for path in store.iterdir()}
    source = open_downloads(store)
    table = source.table(source.catalogue()[0])
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: source.fetch(table, ["M1"], {"Soort": ["0"], "Perioden": ["2023JJ00"]}), range(40))
    assert {(*own.observations, *own.requests) for own in found} == {
        (("M1", ("0", "2023JJ00"), 2), "saved/Observations.csv")
    }
    assert {path: path.read_bytes() for path in store.iterdir()} == before


@pytest.mark.parametrize(
    ("written", "decimals", "values"),
    [
        (("1,234", "0,5"), 1, [1.234, 0.5]),
        (("1.234", "0,5"), 1, [1234, 0.5]),
        (("1,234", "1,234,567.5"), 1, [1234, 1234567.5]),
        (("1\xa0234,5", "−3", "1e+05"), 1, [1234.5, -3, 100000]),
        (("1,234",), 3, [1.234]),
        (("1,234",), 0, [1234]),
        ((".", "", "0"), 0, [0]),
    ],
)
def test_numbers(load, written, decimals, values):
    assert list(cells(load(bulk(*written, decimals=decimals))).values()) == values


@settings(max_examples=25)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=3), st.sampled_from([",.", ".,", " ,"]))
def test_any_notation_gives_the_number(cents, marks):
    written = [f"{own / 100:,.2f}".translate(str.maketrans(",.", marks)) for own in cents]
    with tempfile.TemporaryDirectory() as folder:
        source = import_downloads([saved(Path(folder), bulk(*written))], Path(folder, "store"))
        assert list(cells(source).values()) == [own / 100 for own in cents]


def test_an_asterisk_on_a_figure_makes_its_period_provisional(load):
    source = load(bulk("1,5*"))
    assert source.table(source.catalogue()[0]).dimension["Perioden"].members[0].provisional
    assert list(cells(source).values()) == [1.5]


def test_the_portal_pair_keeps_text_as_text_and_drops_measures_without_a_column(load, tmp_path):
    for path in (folder := saved(tmp_path / "pair", PORTAL), *folder.iterdir()):
        source = load(path)
        assert cells(source) == {("Aantal", "00"): 1.5, ("Code", "00"): "007"}
    assert list(source.table(source.catalogue()[0]).measure) == ["Aantal_1", "Code_2"]


def test_a_json_number_is_never_ambiguous(load):
    resources = {
        "TableInfos": [{"Identifier": "12345ENG", "Title": "Bikes"}],
        "DataProperties": [{"Type": "Topic", "Key": "Price_1", "Title": "Price", "Decimals": 0}],
        "TypedDataSet": [{"ID": 0, "Price_1": 1.234}],
    }
    source = load({f"{name}.json": json.dumps(rows) for name, rows in resources.items()})
    assert (cells(source), source.catalogue()[0].language) == ({("Price",): 1.234}, "en")


@pytest.mark.parametrize("separator", ";,\t")
def test_a_cross_table_also_after_a_spreadsheet_saved_it(load, separator):
    text = io.StringIO()
    rows = csv.reader(io.StringIO(CROSS_TABLE), delimiter=";")
    csv.writer(text, delimiter=separator).writerows([*row, "", "", ""][:4] for row in rows)
    source = load({"export.csv": text.getvalue()})
    assert cells(source) == {
        ("Nieuw", "Bakfiets", "2022JJ00"): 1.5,
        ("Nieuw", "Bakfiets", "2023KW02"): 2.5,
        ("Prijs", "Bakfiets", "2023KW02"): 1234,
    }
    table = source.table(source.catalogue()[0])
    assert (table.info.title, table.measures[0][3:]) == ("Fietsen; soort, regio", (("Verkoop",), "x 1 000"))
    assert [own.provisional for own in table.dimension["Perioden"].members] == [False, True]


def test_a_cross_table_with_topics_down_the_side(load):
    text = 'Fietsen\n;;Soort\n;;Bak;Race\n;;Perioden\nOnderwerp;;2022;2023**\nPrijs;euro/uur;1,789;2,000\n"Bron: CBS"'
    assert cells(load({"export.csv": text})) == {("Prijs", "Bak", "2022JJ00"): 1.789, ("Prijs", "Race", "2023JJ00"): 2}


def test_a_flat_export(load):
    text = (
        "Takken (SBI 2008);Regio's;Codering (code);Scholen/Wo master/doctoraal (euro/dag)\n"
        "A Landbouw;Utrecht (gemeente);0344;1,5\nA Landbouw;Ede;0228;\nA Landbouw;Niet in te delen;;3\n"
    )
    source = load({"Scholen__regio_01012024_120000.csv": text})
    table = source.table(source.catalogue()[0])
    assert table.info.title == "Scholen; regio"
    assert table.measures[1][1:] == ("Wo master/doctoraal", "", ("Scholen",), "euro/dag")
    assert table.dimension["RegioS"].by_level["municipality"] == ["Utrecht (gemeente)", "Ede"]
    assert cells(source)["Codering", "A Landbouw", "Ede"] == "0228"


@pytest.mark.parametrize(("other", "level"), [("Breda", "municipality"), ("Drenthe", None)])
def test_a_bare_region_is_a_municipality_unless_provinces_are_bare_too(load, other, level):
    source = load({"a.csv": f"Regio's;Fietsen (aantal)\nUtrecht;1\n{other};2\n"})
    assert source.table(source.catalogue()[0]).dimension["RegioS"].by_level == {level: ["Utrecht", other]}


def test_selections_from_one_table_are_merged_and_each_cell_names_its_file(load):
    source = load({"a.csv": CROSS_TABLE, "b.csv": CROSS_TABLE.replace('"2022"', '"2021"')})
    table = source.table(source.catalogue()[0])
    for period, file in (("2022JJ00", "copy0/a.csv"), ("2021JJ00", "copy0/b.csv")):
        fetched = source.fetch(table, list(table.measure), {"Soort": ["Bakfiets"], "Perioden": [period]})
        assert ([own.value for own in fetched.observations], fetched.requests) == ([1.5], [file])


def with_rows(rows):
    return bulk("1") | {"Observations.csv": bulk("1")["Observations.csv"] + rows}


@pytest.mark.parametrize(
    ("downloads", "cause"),
    [
        ([bulk("1.234")], "line 2: '1.234' is ambiguous"),
        ([bulk("1.234", decimals=3)], "ambiguous"),
        ([bulk("1,5", "2.5")], "line 3: '2.5' has another decimal mark than '1,5'"),
        ([bulk("#DIV/0!")], "is not a number"),
        ([bulk("1e999")], "not a finite number"),
        ([bulk(".")], "holds no figures"),
        ([with_rows("M1;000;2023JJ00;1;;None")], "line 3: the code '000' is not in"),
        ([with_rows("M1;0;2023JJ00;1")], "line 3: 4 fields where the header has 6"),
        ([with_rows('M1;0;"2023')], "cut off"),
        ([with_rows("M1;00;2023JJ00;2;;None")], "Fietsen, Totaal, 2023 is 2, but the same file also gives 1"),
        ([bulk("1"), bulk("2")], "copy1/Observations.csv, line 2: .* copy0/Observations.csv also gives 1"),
        ([bulk("1"), bulk("1", modified="2025-01-01")], "different editions"),
        ([bulk("1"), PORTAL], "different editions"),
        ([{name: text for name, text in bulk("1").items() if "Soort" not in name}], "lacks 'SoortCodes'"),
        ([{"MeasureCodes.csv": ""}], "but not its cells"),
        ([{"12345NED_metadata.csv": ""}], "half of a download"),
        ([{"a.csv": CROSS_TABLE.replace("2022", "jan-22")}], "line 6: 'jan-22' is not a period"),
        ([{"a.csv": CROSS_TABLE.replace("1,5", "1").replace("2,5", "2")}], "'1.234' is ambiguous"),
        ([{"a.csv": CROSS_TABLE, "b.csv": CROSS_TABLE.replace("Soort:", "Kleur:")}], "different dimensions"),
        ([{"shop.csv": "Artikel;Prijs (euro)\nFiets;5\n"}], "holds no CBS download"),
    ],
)
def test_what_cannot_be_trusted_is_refused(load, downloads, cause):
    with pytest.raises(InputError, match=cause):
        load(*downloads)


def test_other_files_in_a_folder_are_named_and_skipped(load, caplog):
    assert len(cells(load({"a.csv": CROSS_TABLE, "mail.csv": "Van;Onderwerp\nik;hoi", "old.zip": "?"}))) == 3
    assert ["mail.csv" in caplog.messages[0], "old.zip" in caplog.messages[1]] == [True, True]


def test_zips_meet_limits(load, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="over 100 times its size"):
        load(zipped(tmp_path / "bomb.zip", bulk("1") | {"Observations.csv": "\n" * 20_000_000}))
    with pytest.raises(InputError, match="a line past the limit"):
        load(zipped(tmp_path / "line.zip", bulk("1") | {"Observations.csv": ";" * files.MAX_LINE}))
    whole = zipped(tmp_path / "whole.zip", bulk("1"))
    (cut := tmp_path / "cut.zip").write_bytes(whole.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a whole zip"):
        load(cut)
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="the limit is"):
        load(whole)


def test_downloads_agree_with_the_service(load, shared, standin, tmp_path):
    service = CbsSource(standin.url)
    listed = {info.id: info for info in service.catalogue()}
    (path := tmp_path / "85937NED.zip").write_bytes(requests.get(f"{standin.url}/csv/CBS/nl/85937NED").content)
    source = load(shared / "cbs" / "downloads", path)
    in_both = [info for info in source.catalogue() if info.id in listed]
    assert (len(source.catalogue()), len(in_both)) == (10, 7)
    for info in in_both:
        assert set(everything(source, info).observations) == set(everything(service, listed[info.id]).observations)


def test_a_built_index_answers_from_the_file(tmp_path):
    path = saved(tmp_path / "saved", {"fietsen.csv": CROSS_TABLE}) / "fietsen.csv"
    assert CliRunner().invoke(cli, ["build", "files", str(path), "--index", str(tmp_path / "index")]).exit_code == 0
    path.unlink()
    answer = Engine.open(tmp_path / "index", model="greedy").ask(
        "Verkoop nieuwe fietsen in het tweede kwartaal van 2023"
    )
    assert (answer.value, answer.unit, answer.provisional) == (2.5, "x 1 000", True)
    assert answer.justification.requests == ["fietsen.csv"]
