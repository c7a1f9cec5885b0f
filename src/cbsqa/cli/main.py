"""The `cbsqa` command. Each subcommand imports the pipeline only when it runs, which keeps `--help` quick."""

from typing import Any

import click

from cbsqa.cli.asking import ask, run
from cbsqa.cli.checking import check
from cbsqa.cli.evaluating import evaluate_files
from cbsqa.cli.generating import generate
from cbsqa.cli.graph_indexing import cypher, rdf
from cbsqa.cli.indexing import build, graph
from cbsqa.cli.searching import search
from cbsqa.cli.serving import feedback, mcp, serve
from cbsqa.cli.training import train
from cbsqa.cli.updating import status, update
from cbsqa.errors import CbsqaError
from cbsqa.text import tidy


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CbsqaError, OSError) as error:
            raise click.ClickException(tidy(str(error))) from error


@click.group(
    cls=_Commands,
    commands=[
        ask,
        run,
        search,
        build,
        update,
        status,
        check,
        graph,
        generate,
        train,
        evaluate_files,
        serve,
        mcp,
        feedback,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="cbsqa")
def cli() -> None:
    """Ask in Dutch or English; get the Statistics Netherlands (CBS) figure and the cell it came from."""


build.add_command(rdf)
build.add_command(cypher)


def main() -> None:
    cli(prog_name="cbsqa")
