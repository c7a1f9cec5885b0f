"""`cbsqa update` and `cbsqa status`."""

import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from cbsqa.cli.options import (
    collect_garbage_rarely,
    contents,
    index_option,
    report_build,
    report_skipped,
    server_places,
    show_progress,
)
from cbsqa.text import listing, tidy


@click.command()
@index_option
def update(index: Path | None) -> None:
    """Take in what changed at the source. A running server switches over by itself."""
    from cbsqa.storage import default_index
    from cbsqa.updating import update_index

    collect_garbage_rarely()
    path = index or default_index()
    manifest, changes = update_index(path, show_progress)
    if changes is None:
        report_build(manifest, path)
        return
    report_skipped(manifest)
    for what, tables in changes._asdict().items():
        if tables:
            click.echo(tidy(f"{what.capitalize()} {len(tables)}: {listing(tables, 'en', 12)}"), err=True)
    click.echo(f"{'Updated' if any(changes) else 'Nothing changed'}: {contents(manifest)} in {path}", err=True)


@click.command()
@index_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(index: Path | None, as_json: bool) -> None:
    """Say what the index holds, where that came from, and how old it is. Asks the source nothing."""
    import msgspec

    from cbsqa.kg_builder.index_folder import IndexFolder
    from cbsqa.storage import default_index

    path = index or default_index()
    manifest = IndexFolder(path).manifest()
    origin, size = manifest.origin, sum(manifest.sizes.values())
    checked_at = datetime.fromtimestamp(manifest.listed_at, UTC).isoformat(timespec="seconds")
    age = max(0, round(time.time() - manifest.listed_at))
    if as_json:
        named = ("version", "tables", "counts", "encoder", "thesauri", "skipped")
        facts = {"index": str(path), "source": msgspec.to_builtins(origin), "bytes": size}
        facts |= {"checked_at": checked_at, "age_seconds": age} | {name: getattr(manifest, name) for name in named}
        click.echo(json.dumps(facts | {"deployment": msgspec.to_builtins(manifest.deployed)}))
        return
    lines = {
        "Index": f"{path} ({size / 1e6:.0f} MB)",
        "Holds": contents(manifest),
        "Source": " ".join(filter(None, [origin.kind, origin.base_url, *origin.paths])),
        "Selection": origin.tables if origin.kind == "cbs" else "",
        "Checked": f"{checked_at} ({timedelta(seconds=age)} ago)",
        "Encoder": manifest.encoder,
        "Thesauri": ", ".join(manifest.thesauri),
        **server_places(manifest),
    }
    for name, value in lines.items():
        if value:
            click.echo(f"{name:<10} {tidy(value)}")
    report_skipped(manifest, err=False)
