"""`cbsqa check`."""

import click

from cbsqa.cli.options import BASE_URL_VARIABLE
from cbsqa.errors import SourceError
from cbsqa.settings import seconds_setting
from cbsqa.text import tidy


@click.command()
@click.option(
    "--base-url", metavar="URL", envvar=BASE_URL_VARIABLE, help="One root for OData v4 and v3.  [default: CBS]"
)
def check(base_url: str | None) -> None:
    """Verify that the CBS service behaves as cbsqa assumes.

    Reads the catalogue, one table's metadata and a few cells through OData v4 and v3, and prints one line for each
    assumption. Needs no index. The exit status is 1 if one fails.
    """
    from cbsqa.sources.cbs import DEADLINE
    from cbsqa.sources.probing import probe

    failed = 0
    for finding in probe(base_url, seconds_setting("CBSQA_DEADLINE", DEADLINE)):
        click.echo(f"{finding.status:4} {finding.service} {finding.assumption}: {tidy(finding.detail)[:400]}")
        failed += finding.status == "FAIL"
    if failed:
        raise SourceError(f"{failed} of the checks failed")
