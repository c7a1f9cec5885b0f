"""The `cbsqa` command. Each subcommand imports the pipeline only when it runs, which keeps `--help` quick."""

from typing import Any

import click

from cbsqa.cli.asking import ask, run
from cbsqa.cli.evaluating import evaluate_files
from cbsqa.cli.indexing import build, graph
from cbsqa.cli.serving import feedback, mcp, serve
from cbsqa.cli.training import generate, train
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
    commands=[ask, run, build, update, status, graph, generate, train],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="cbsqa")
def cli() -> None:
    """Ask in Dutch or English; get the Statistics Netherlands (CBS) figure and the cell it came from."""


cli.add_command(evaluate_files)
cli.add_command(serve)
cli.add_command(mcp)
cli.add_command(feedback)


def main() -> None:
    cli(prog_name="cbsqa")
