"""The wheel without extras, in a new environment outside the checkout, with an empty cache."""

import json
import re
import sys
import tomllib
import zipfile

import pytest
from conftest import ROOT
from installations import Shell

pytestmark = pytest.mark.installation
HOUSE = "Wat kostte een koophuis in Amsterdam gemiddeld in 2023?"
LENGTH = "What is the length of the Rhine?"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shell = Shell(folder, folder / "env", CBSQA_CACHE=str(folder / "cache"))
    shell.run(sys.executable, "-m", "venv", "env")
    shell.run("pip", "wheel", "--quiet", "--no-deps", ROOT)
    shell.run("pip", "install", "--quiet", *folder.glob("*.whl"))
    return shell


@pytest.fixture(scope="module")
def rivers(shell):
    shell.run("cbsqa", "build", "rdf", ROOT / "examples" / "rivers.ttl", "--index", "rivers")
    return "--index", "rivers"


def ask(shell, *arguments):
    return json.loads(shell.run("cbsqa", "ask", "--json", *arguments))


def test_it_has_every_file_of_the_package(shell):
    files = [path for path in (ROOT / "src" / "cbsqa").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    with zipfile.ZipFile(*shell.folder.glob("*.whl")) as wheel:
        assert not {path.relative_to(ROOT / "src").as_posix() for path in files} - set(wheel.namelist())


def test_it_brings_neither_torch_nor_cuda(shell):
    assert not re.findall(r"^(?:torch|nvidia|cuda|triton).*", shell.run("pip", "list"), re.M)


def test_version_and_completion(shell):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert shell.run("cbsqa", "--version").split()[-1] == version
    press_tab = "COMP_WORDS=(cbsqa build r); COMP_CWORD=2; _cbsqa_completion cbsqa; echo ${COMPREPLY[@]}"
    assert shell.run("bash", "-c", f'eval "$(_CBSQA_COMPLETE=bash_source cbsqa)"; {press_tab}') == "rdf replica\n"


def test_the_demo_and_the_python_example(shell):
    assert ask(shell, "--demo", HOUSE)["value"] == 440_000
    assert re.findall(r": (\d+) euro", shell.run("python", ROOT / "examples" / "ask.py")) == ["440000", "415000"]


def test_tables_from_cbs(shell, standin):
    shell.run("cbsqa", "build", "cbs", "--base-url", standin.url, "--tables", "83625NED", "--index", "cbs")
    (cell,) = ask(shell, "--index", "cbs", HOUSE)["cells"]
    assert (cell["table"], cell["members"]) == ("83625NED", {"RegioS": "GM0363", "Perioden": "2023JJ00"})


def test_saved_files(shell, shared):
    shell.run("cbsqa", "build", "files", shared / "cbs" / "downloads" / "82045NED-bulk", "--index", "saved")
    question = "Hoeveel alleenstaande minderjarige vreemdelingen waren er in 2022?"
    assert ask(shell, "--index", "saved", question)["cells"][0]["table"] == "82045NED"


def test_an_rdf_graph(shell, rivers):
    assert ask(shell, *rivers, LENGTH)["values"] == [1233]


@pytest.mark.parametrize("kind", ["tables", "rdf"])
def test_generating_and_scoring(shell, rivers, kind):
    index = rivers if kind == "rdf" else ["--demo"]
    shell.run("cbsqa", "generate", *index, "--count", "5", "-o", "pairs.jsonl")
    figures = json.loads(shell.run("cbsqa", "eval", *index, "pairs.jsonl", "--json"))
    assert figures["n"] >= 5 and figures["failed"] == 0


def test_serving(shell):
    with shell.serving("cbsqa", "serve", "--demo") as get:
        assert get("/api/v1/ask", q=HOUSE).json()["value"] == 440_000
        assert "440.000" in get("/", q=HOUSE).text
        assert "cbsqa-search" in get("/widget.js").text


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train --demo", "train"),
        ("ask --demo --model env huizenprijs", "causal"),
        ("build cypher --url bolt://127.0.0.1:9 --index none", "cypher"),
        ("build replica --elasticsearch http://127.0.0.1:9 --index none", "elasticsearch"),
        ("build replica --opensearch http://127.0.0.1:9 --index none", "opensearch"),
    ],
)
def test_a_missing_extra_names_its_install_command(shell, command, extra):
    result = shell.attempt("cbsqa", *command.split())
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert f'pip install ".[{extra}]"' in result.stderr.splitlines()[-1]
