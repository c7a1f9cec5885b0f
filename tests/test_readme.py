"""The README's commands, in order, in a copy of the checkout. The stand-in takes the place of CBS."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT
from installations import Shell

pytestmark = pytest.mark.installation


def test_the_readmes_commands_work(standin, tmp_path):
    clone = shutil.copytree(ROOT, tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
    shell = Shell(clone, clone / ".venv", CBSQA_BASE_URL=standin.url, XDG_DATA_HOME=str(tmp_path / "data"))
    lines = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)).splitlines()
    lines.remove("scripts/test")  # That is what runs this test.
    for line in lines:
        words = shlex.split(line, comments=True)
        assert not re.search("://|--endpoint", " ".join(words)), "this would leave the machine"
        if words[:2] == ["cbsqa", "serve"]:
            with shell.serving(*words) as get:
                assert get("/").ok
        else:
            shell.run("bash", "-ec", line)
        if words[:2] == ["cbsqa", "ask"]:
            assert shell.run(*words, "--json").startswith('{"status":"answer"'), line
