"""`cbsqa train`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cbsqa.cli.generating import (
    DEFAULT_PAIRS,
    files_argument,
    graph_pairs,
    hold_out_option,
    read_held_out,
    read_pairs,
    seed_option,
    table_pairs,
)
from cbsqa.cli.options import demo_option, index_option, open_engine, show_progress
from cbsqa.extras import needing
from cbsqa.text import GRAPH_LANGUAGES

if TYPE_CHECKING:
    from cbsqa.engine import Engine
    from cbsqa.graph_questions import GraphQuestion
    from cbsqa.models.training.graphs.examples import GraphCorpus
    from cbsqa.retrieval.opened_index import OpenedIndex

_CHECKPOINT, _ADAPTER = "cbsqa-model.safetensors", "cbsqa-adapter"


@click.command()
@files_argument
@click.option("-o", "--output", type=click.Path(path_type=Path),
              help=f"What to write, for --model.  [default: {_CHECKPOINT}; {_ADAPTER} with --causal]")  # fmt: skip
@click.option("--causal", metavar="NAME", help="Fine-tune this language model by LoRA, instead of the small decoder.")
@click.option("--set", "sets", multiple=True, metavar="NAME=DIR", help='The index for lines whose "set" is NAME.')
@click.option(
    "--generate",
    "count",
    type=click.IntRange(0),
    help=f"Pairs to generate per index.  [default: {DEFAULT_PAIRS} without FILES, else 0]",
)
@click.option("--epochs", type=click.IntRange(1), help="Passes over the questions.  [default: 8; 2 with --causal]")
@click.option("--networks", type=click.IntRange(1, 9), default=1, help="Train this many, whose choices are averaged.")
@click.option(
    "--adapt", is_flag=True, help="First continue the encoder's masked-language training on the index's text."
)
@click.option("--adapt-steps", type=click.IntRange(1), default=300, show_default=True, help="Batches of --adapt.")
@hold_out_option
@seed_option
@index_option
@demo_option
def train(
    files: tuple[Path, ...],
    output: Path | None,
    causal: str | None,
    sets: tuple[str, ...],
    count: int | None,
    epochs: int | None,
    networks: int,
    adapt: bool,
    adapt_steps: int,
    hold_out: Path | None,
    seed: int,
    index: Path | None,
    demo: bool,
) -> None:
    """Train the neural decoder on FILES of questions. An interrupted run resumes when it is started again."""
    if any("=" not in given for given in sets):
        raise click.UsageError("--set takes NAME=DIR.")
    output = output or Path(_ADAPTER if causal else _CHECKPOINT)
    if output.is_dir() and not causal:
        raise click.UsageError(f"{output} is a folder; --output names the checkpoint's file.")
    if causal:
        from cbsqa.models.training import lora

        lora.check_output(output)
    with needing("train"):
        from cbsqa.models.training import trainer
        from cbsqa.models.training.examples import Corpus
        from cbsqa.models.training.fitting import Schedule

    engines = {name: open_engine(Path(folder)) for name, _, folder in (given.partition("=") for given in sets)}
    engines = engines or {"": open_engine(index, demo)}

    def cover(names: Iterable[object]) -> None:
        if "" not in engines and any(name not in engines for name in names):
            engines[""] = open_engine(index, demo)

    count = (0 if files else DEFAULT_PAIRS) if count is None else count
    corpus: Corpus | GraphCorpus
    if next(iter(engines.values())).is_graph:
        if adapt or hold_out:
            raise click.UsageError("--adapt and --hold-out are for an index of tables.")
        from cbsqa.graph_questions import read_graph_questions

        questions = [question for path in files for question in read_graph_questions(path)]
        cover(question.set for question in questions)
        corpus, records, skipped = _graph_material(engines, questions, count, seed)
    else:
        records, held_out, skipped = read_pairs(files), read_held_out(hold_out), {}
        cover(record.get("set") for record in records)
        indexes = {name: engine.index for name, engine in engines.items()}
        indexes = _adapted(indexes, output, adapt_steps, seed) if adapt else indexes
        for name, own in indexes.items() if count else ():
            records += [record | {"set": name} for record in table_pairs(own, count, [], held_out, seed)]
        corpus = Corpus(indexes, held_out)
    if causal:
        examples, unusable = lora.text_examples(corpus, records, show_progress)
        lora.fine_tune(causal, examples, output, epochs=epochs or 2, seed=seed, progress=show_progress)
        summary = f"Trained on {len(examples)} questions"
    else:
        trained, calibrated, unusable = trainer.train(
            corpus, records, output, Schedule(epochs or 8, seed, networks), show_progress
        )
        summary = f"Trained on {trained} questions and calibrated on {calibrated}"
    for question, cause in (skipped | unusable).items():
        click.echo(f"Skipped {question[:60]!r}: {cause}", err=True)
    click.echo(f"{summary}: {output}", err=True)


def _graph_material(
    engines: dict[str, "Engine"], questions: list["GraphQuestion"], count: int, seed: int
) -> tuple["GraphCorpus", list[dict[str, Any]], dict[str, str]]:
    """The corpus, its records, and the cause for each question that gives none."""
    from cbsqa.models.training.graphs.examples import GraphCorpus
    from cbsqa.models.training.graphs.records import RecordMaker

    indexes = {name: engine.graph.index for name, engine in engines.items()}
    maker = RecordMaker(indexes, seed)
    records = list(maker.records(show_progress(questions, len(questions), "Reading the gold")))
    for name, own in indexes.items() if count else ():
        records += [record | {"set": name} for record in graph_pairs(own, count, seed, GRAPH_LANGUAGES)]
    return GraphCorpus(indexes), records, maker.skipped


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
