"""The docs name only what exists, and leave out no command."""

import re
import tomllib
from typing import get_args

import click
import pytest
from conftest import ROOT

from cbsqa.cli.main import cli
from cbsqa.extras import Extra

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
VARIABLE = re.compile(r"\b(?:CBSQA|OMP|HF)_[A-Z0-9_]+\b")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(group=cli, prefix="cbsqa"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def options_of(command):
    return {name for parameter in command.params for name in parameter.opts} | {"--help"}


def text_of(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


def code_in(page):
    """The lines of code blocks, and the spans between backticks."""
    parts = page.read_text().replace("\\\n", " ").split("```")
    spans = [" ".join(span.split()) for prose in parts[::2] for span in prose.split("`")[1::2]]
    return [*spans, *(line.strip() for block in parts[1::2] for line in block.splitlines())]


COMMANDS = dict(commands())
SOURCE = text_of("src/**/*.py", "scripts/*", ".ci/run")


@each_page
def test_a_documented_command_line_has_a_real_command_and_its_options(page):
    wrong = []
    for line in filter(re.compile(r"cbsqa [a-z]").match, code_in(page)):
        called = " ".join(re.match(r"[a-z ]+(?![\w./])", line)[0].split())
        meant = [own for name, own in COMMANDS.items() if f"{name} ".startswith(f"{called} ")]
        meant += [own for name, own in COMMANDS.items() if called.startswith(f"{name} ")]
        if not any(set(OPTION.findall(line)) <= options_of(command) for command in meant):
            wrong.append(line)
    assert not wrong


@each_page
def test_an_option_named_by_itself_exists(page):
    known = options_of(cli).union(*map(options_of, COMMANDS.values()), OPTION.findall(text_of("benchmarks/*.py")))
    named = {option for code in code_in(page) if code.startswith("-") for option in OPTION.findall(code)}
    assert not named - known


@each_page
def test_a_named_environment_variable_is_read(page):
    roles = re.findall(r'credentials\("(\w+)"\)', SOURCE)
    known = {*VARIABLE.findall(SOURCE), *(f"CBSQA_{role}_{part}" for role in roles for part in ("USER", "PASSWORD"))}
    assert not set(VARIABLE.findall(page.read_text())) - known


@each_page
def test_links_lead_to_a_file_and_its_heading(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append((name, anchor))
    assert not broken


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_in_the_readme_and_on_a_page(command):
    assert f"`{command}`" in text_of("README.md")
    assert re.search(rf"{command}\b", text_of("docs/*.md"))


def test_the_readme_lists_every_page_and_extra():
    readme = text_of("README.md")
    extras = tomllib.loads(text_of("pyproject.toml"))["project"]["optional-dependencies"].keys() - {"dev"}
    assert extras == set(get_args(Extra))
    assert not [extra for extra in extras if f"`{extra}`" not in readme]
    assert not [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme]
