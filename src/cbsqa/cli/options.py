"""What the commands share: options, progress, and finding the index."""

import gc
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from cbsqa.errors import SourceUnavailableError
from cbsqa.progress import Item
from cbsqa.settings import CHOICES, Settings
from cbsqa.text import tidy

if TYPE_CHECKING:
    from cbsqa.engine import Engine
    from cbsqa.kg_builder.index_folder import Manifest

Command = TypeVar("Command", bound=Callable[..., Any])
BASE_URL_VARIABLE = "CBSQA_BASE_URL"
INDEX_VARIABLE = "CBSQA_INDEX"
_YOUNG_OBJECTS = 200_000
_HELP = {
    "retriever": "How candidate tables are found.",
    "voting": "How the neural decoder picks among expressions.",
    "diversity": "How freely voting samples.",
}

index_option = click.option(
    "--index", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", envvar=INDEX_VARIABLE,
    help="The index folder.  [default: the user's data folder]",
)  # fmt: skip
demo_option = click.option("--demo", is_flag=True, help="Use a few built-in tables with made-up figures.")


def settings_options(command: Command) -> Command:
    for name, choices in reversed(CHOICES.items()):
        default = getattr(Settings, name)
        command = click.option(
            f"--{name}", type=click.Choice(choices), default=default, show_default=True, help=_HELP[name]
        )(command)
    return click.option(
        "--model",
        default=Settings.model,
        show_default=True,
        metavar="NAME",
        help="neural, greedy, a checkpoint's path, or a language model's folder or Hugging Face name.",
    )(command)


def show_progress(items: Iterable[Item], total: int, description: str) -> Iterable[Item]:
    from rich.console import Console
    from rich.progress import track

    return track(items, description.ljust(28), total, console=Console(stderr=True), disable=not total)


def collect_garbage_rarely() -> None:
    """Tables are millions of objects that stay in use. `gc.freeze` would also keep a replaced index in memory."""
    gc.set_threshold(_YOUNG_OBJECTS)


def contents(manifest: "Manifest") -> str:
    tables = [f"{manifest.tables} table{'s' * (manifest.tables != 1)}"] if manifest.tables else []
    return ", ".join([*tables, *(f"{count:,} {name}" for name, count in manifest.counts.items())])


def report_skipped(manifest: "Manifest", *, err: bool = True) -> None:
    for table, problem in manifest.skipped.items():
        click.echo(tidy(f"Table {table} was {problem}"), err=err)


def server_places(manifest: "Manifest") -> dict[str, str]:
    """Where the parts live that are not embedded."""
    places = {}
    if (deployed := manifest.deployed) and (search := deployed.servers.search):
        vectors = "on the server" if deployed.server_vectors else "local, as the server has no vector search"
        places["Search"] = f"{search.kind} at {search.url}, alias {deployed.servers.name}; vectors {vectors}"
    if deployed and (store := deployed.servers.store):
        places["Graph"] = f"{store.query_url}, graph {deployed.graph}"
    return places


def report_build(manifest: "Manifest", path: Path) -> None:
    report_skipped(manifest)
    click.echo(f"Indexed {contents(manifest)} in {path}", err=True)
    for part, place in server_places(manifest).items():
        click.echo(tidy(f"{part}: {place}"), err=True)


def open_engine(index: Path | None, demo: bool = False, build_default: bool = False, **settings: str) -> "Engine":
    """With `build_default`, a missing index at the default location is built first."""
    collect_garbage_rarely()
    from cbsqa.engine import Engine
    from cbsqa.kg_builder.index_folder import IndexFolder, Origin
    from cbsqa.storage import default_index

    if demo:
        if index and index != Path(os.environ.get(INDEX_VARIABLE, "")):
            raise click.UsageError("--demo has its own index; leave out --index.")
        from cbsqa.building import demo_index

        index = demo_index(show_progress)
    elif index is None and build_default and not IndexFolder(default_index()).exists():
        from cbsqa.building import build_index

        click.echo("There is no index yet, so the key figures are indexed first. This happens once.", err=True)
        origin = Origin("cbs", os.environ.get(BASE_URL_VARIABLE) or None, "key-figures")
        try:
            report_build(build_index(default_index(), origin, progress=show_progress), default_index())
        except SourceUnavailableError as error:
            raise SourceUnavailableError(f"{error}. To try cbsqa on made-up figures instead, add --demo") from error
    return Engine.open(index, **settings)
