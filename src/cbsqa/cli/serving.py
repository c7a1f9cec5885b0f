"""`cbsqa serve`, `cbsqa mcp` and `cbsqa feedback`."""

import logging
from pathlib import Path

import click

from cbsqa.cli.options import demo_option, index_option, open_engine, settings_options
from cbsqa.web.options import DEFAULT_RATE, ServerOptions

_deadline_option = click.option(
    "--deadline", type=click.FloatRange(0, 3600, min_open=True), default=ServerOptions.deadline, show_default=True,
    metavar="SECONDS", help="How long a caller waits for an answer.",
)  # fmt: skip


@click.command()
@click.option("--host", default=ServerOptions.host, show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=ServerOptions.port, show_default=True, metavar="N",
              help="0 takes any free port.")  # fmt: skip
@click.option("--allow-origin", "origins", multiple=True, metavar="URL",
              help="A site that may embed the widget and call the API. May be repeated.")  # fmt: skip
@click.option("--public-url", metavar="URL", help="Where readers reach this server, if that is through a proxy.")
@click.option("--proxy", metavar="IP", help="The reverse proxy whose X-Forwarded-For header names the client.")
@click.option("--rate-limit", metavar="RATE",
              help=f"Requests per client.  [default: {DEFAULT_RATE}, but none for local use]")  # fmt: skip
@_deadline_option
@click.option("--log-questions", is_flag=True, help="Write each question to standard error.")
@click.option("--no-feedback", is_flag=True, help="Store no feedback, and hide its buttons.")
@click.option("--dataset", "datasets", multiple=True, metavar="ID",
              help="An id that /text2sparql answers for. May be repeated.  [default: any]")  # fmt: skip
@index_option
@demo_option
@settings_options
def serve(
    host: str,
    port: int,
    origins: tuple[str, ...],
    public_url: str | None,
    proxy: str | None,
    rate_limit: str | None,
    deadline: float,
    log_questions: bool,
    no_feedback: bool,
    datasets: tuple[str, ...],
    index: Path | None,
    demo: bool,
    **settings: str,
) -> None:
    """Serve the search page, the widget and the JSON API."""
    from cbsqa.web import server
    from cbsqa.web.service import question_log

    options = ServerOptions(
        host, port, origins, public_url, proxy, rate_limit, deadline, log_questions, not no_feedback, datasets
    )
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s")
    question_log.setLevel(logging.INFO)
    # A local would keep the first engine, and so its version of the index, in memory after an update.
    server.serve(
        open_engine(index, demo, build_default=True, **settings), options, lambda url: click.echo(f"Serving on {url}")
    )


@click.command()
@_deadline_option
@index_option
@demo_option
@settings_options
def mcp(deadline: float, index: Path | None, demo: bool, **settings: str) -> None:
    """Offer the engine to an assistant, as MCP tools on standard input and output."""
    from cbsqa.web.mcp_server import serve_stdio
    from cbsqa.web.service import Service

    serve_stdio(Service(open_engine(index, demo, build_default=True, **settings), ServerOptions(deadline=deadline)))


@click.command()
@click.option("--all", "everything", is_flag=True, help="Print every verdict as stored, not only the confirmed pairs.")
@index_option
@demo_option
def feedback(everything: bool, index: Path | None, demo: bool) -> None:
    """Export readers' feedback as lines for `eval` and `train`."""
    import msgspec

    from cbsqa.web.feedback import FeedbackFile

    file = FeedbackFile(open_engine(index, demo).backend.index.folder.path)
    records = file.records() if everything else file.confirmed()
    click.echo(msgspec.json.Encoder().encode_lines(records), nl=False)
    click.echo(f"{len(records)} lines from {file.path}", err=True)
