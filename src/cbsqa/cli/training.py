"""`cbsqa train` and `cbsqa generate`."""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from cbsqa.cli.options import demo_option, index_option, open_engine, show_progress
from cbsqa.errors import InputError

if TYPE_CHECKING:
    from cbsqa.retrieval.opened_index import OpenedIndex

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_DEFAULT_PAIRS = 2000
_files_argument = click.argument("files", nargs=-1, type=_FILE)
_seed_option = click.option("--seed", default=0, show_default=True, help="The same seed gives the same result.")
_hold_out_option = click.option(
    "--hold-out", type=_FILE, help="A file of table identifiers to keep out of what is made."
)


def _records(files: tuple[Path, ...]) -> list[dict[str, Any]]:
    from cbsqa.question_files import read_records

    records = []
    for path in files:
        for record in read_records(path):
            if "expression" not in record or not isinstance(record["expression"], str | None):
                raise InputError(f'{path}: {record["question"][:60]!r} needs an "expression", or null if unanswerable')
            records.append(record)
    return records


def _held_out(path: Path | None) -> list[str]:
    return path.read_text("utf-8-sig").split() if path else []


def _generated(
    index: "OpenedIndex", count: int, written: list[dict[str, Any]], held_out: list[str], seed: int
) -> list[dict[str, Any]]:
    from cbsqa.models.training.generator import Generator
    from cbsqa.models.training.unanswerable import unanswerable

    pairs = list(show_progress(Generator(index, seed, held_out).pairs(count), count, "Generating questions"))
    answerable = [record for record in (*written, *pairs[::4]) if record["expression"]]
    return [*pairs, *unanswerable(index, random.Random(seed).sample(answerable, min(count, len(answerable))), seed)]


@click.command()
@_files_argument
@click.option(
    "--count", type=click.IntRange(1), default=_DEFAULT_PAIRS, show_default=True, help="How many answerable pairs."
)
@click.option(
    "--set", "name", metavar="NAME", help='Write this as each line\'s "set", and use only such lines of FILES.'
)
@click.option("-o", "--output", type=click.File("wb", lazy=True), default="-", help="Write to this file.")
@_hold_out_option
@_seed_option
@index_option
@demo_option
def generate(
    files: tuple[Path, ...],
    count: int,
    name: str | None,
    output: BinaryIO,
    hold_out: Path | None,
    seed: int,
    index: Path | None,
    demo: bool,
) -> None:
    """Make question and expression pairs from an index, and unanswerable questions from those and from FILES."""
    import msgspec

    written = [record for record in _records(files) if not name or record.get("set") == name]
    made = _generated(open_engine(index, demo).index, count, written, _held_out(hold_out), seed)
    output.write(msgspec.json.Encoder().encode_lines([record | ({"set": name} if name else {}) for record in made]))


@click.command()
@_files_argument
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), default="cbsqa-model.safetensors",
              show_default=True, help="The checkpoint to write; use it with --model.")  # fmt: skip
@click.option("--set", "sets", multiple=True, metavar="NAME=DIR", help='The index for lines whose "set" is NAME.')
@click.option(
    "--generate",
    "count",
    type=click.IntRange(0),
    help=f"Pairs to generate per index.  [default: {_DEFAULT_PAIRS} without FILES, else 0]",
)
@click.option("--epochs", type=click.IntRange(1), default=8, show_default=True, help="Passes over the questions.")
@click.option(
    "--adapt", is_flag=True, help="First continue the encoder's masked-language training on the index's text."
)
@click.option("--adapt-steps", type=click.IntRange(1), default=300, show_default=True, help="Batches of --adapt.")
@_hold_out_option
@_seed_option
@index_option
@demo_option
def train(
    files: tuple[Path, ...],
    output: Path,
    sets: tuple[str, ...],
    count: int | None,
    epochs: int,
    adapt: bool,
    adapt_steps: int,
    hold_out: Path | None,
    seed: int,
    index: Path | None,
    demo: bool,
) -> None:
    """Train the neural decoder on FILES of questions. An interrupted run resumes when it is started again."""
    from cbsqa.models.training import trainer
    from cbsqa.models.training.examples import Corpus
    from cbsqa.models.training.fitting import Schedule

    if any("=" not in given for given in sets):
        raise click.UsageError("--set takes NAME=DIR.")
    records, held_out = _records(files), _held_out(hold_out)
    indexes = {name: open_engine(Path(folder)).index for name, _, folder in (given.partition("=") for given in sets)}
    if not indexes or any(record.get("set") not in indexes for record in records):
        indexes[""] = open_engine(index, demo).index
    if adapt:
        indexes = _adapted(indexes, output, adapt_steps, seed)
    if count := _DEFAULT_PAIRS if count is None and not files else count:
        for name, own in indexes.items():
            records += [record | {"set": name} for record in _generated(own, count, [], held_out, seed)]
    report = trainer.train(Corpus(indexes, held_out), records, output, Schedule(epochs, seed), show_progress)
    for question, cause in report.skipped.items():
        click.echo(f"Skipped {question[:60]!r}: {cause}", err=True)
    click.echo(f"Trained on {report.trained_on} questions and calibrated on {report.calibrated_on}: {output}", err=True)


def _adapted(indexes: dict[str, "OpenedIndex"], output: Path, steps: int, seed: int) -> dict[str, "OpenedIndex"]:
    """Copies of the indexes beside the checkpoint, encoded by the adapted encoder."""
    from cbsqa.models.training.adapting import adapt_encoder, text_of
    from cbsqa.reencoding import reencode

    folder = output.with_suffix(".encoder")
    if not folder.exists():
        texts = text_of(indexes.values())
        adapt_encoder(next(iter(indexes.values())).manifest.encoder, texts, folder, steps, seed, show_progress)
    paths = {name: output.with_suffix(f".{name}-index" if name else ".index") for name in indexes}
    click.echo(f"Use the model with --index {' or '.join(map(str, paths.values()))}", err=True)
    return {name: reencode(own, str(folder), paths[name], show_progress) for name, own in indexes.items()}
