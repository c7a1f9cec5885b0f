"""How an answer from a StatLine export names its source."""

from click.testing import CliRunner

from cbsqa import Engine
from cbsqa.cli.main import cli
from cbsqa.web.app import create_app


def test_an_export_gets_no_link_or_date_and_is_called_a_file(tmp_path):
    (export := tmp_path / "Kanaries.csv").write_text('"Perioden";"Kanaries (aantal)"\n"2020";"12"\n"2021";"15"\n')
    index = ["--index", str(tmp_path / "index")]
    assert CliRunner().invoke(cli, ["build", "files", str(export), *index]).exit_code == 0
    engine = Engine.open(tmp_path / "index", model="greedy")
    answer = engine.ask("Hoeveel kanaries waren er in 2020?")
    assert (answer.value, answer.justification.tables[0].url) == (12, None)
    terminal = CliRunner().invoke(cli, ["run", answer.expression, *index]).stdout
    page = create_app(engine).test_client().get("/fragment", query_string={"e": answer.expression}).text
    for shown in (terminal, page):
        assert "Bestand" in shown
        assert not [word for word in ("gewijzigd", "opendata.cbs.nl", "erzoek") if word in shown]
