import math

import bm25s
import numpy as np
import pytest

from cbsqa import Engine
from cbsqa.retrieval.retriever import bm25_scores
from cbsqa.retrieval.words import CompoundSplitter, content_words, stem


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("huizenprijs", ("huizen", "prijs")),
        ("bevolkingsgroei", ("bevolking", "groei")),
        ("koopwoningprijs", ("koop", "woning", "prijs")),
        ("overheid", ("overheid",)),
        ("woningxyz", ("woningxyz",)),
    ],
)
def test_compounds_split_into_known_words(word, parts):
    counts = dict.fromkeys(["huizen", "prijs", "bevolking", "groei", "koop", "woning", "over", "heid"], 5)
    assert CompoundSplitter(counts).parts(word) == parts


@pytest.mark.parametrize(("one", "other"), [("huizen", "huis"), ("prijzen", "prijs"), ("woningen", "woning")])
def test_dutch_inflections_share_a_stem(one, other):
    assert stem(one, "nl") == stem(other, "nl")


def test_words_lose_diacritics_case_and_thousands_separators():
    assert content_words("De Financiële CLIËNTEN tot 10 000 €") == ["financiele", "clienten", "10000", "euro"]


@pytest.mark.parametrize("retriever", ["bm25", "dense", "fused"])
@pytest.mark.parametrize(
    ("question", "table"),
    [
        ("levensverwachting van vrouwen", "37360ned"),
        ("hernieuwbare elektriciteit uit wind", "82610NED"),
        ("consumer confidence", "83693NED"),
    ],
)
def test_each_retriever_finds_the_table(exact_index, retriever, question, table):
    engine = Engine.open(exact_index, model="greedy", retriever=retriever)
    assert table in [info.id for info in engine.search_tables(question, 2)]


def test_a_word_scores_as_the_bm25_library_scores_its_term(greedy):
    matches = greedy.index.match("Wajong")
    term = matches.index.term_ids[stem("wajong", "nl")]
    folder = greedy.index.folder.path / greedy.index.manifest.version
    expected = bm25s.BM25.load(folder / "search" / "bm25").get_scores_from_ids([term])
    best = int(np.argmax(expected))
    assert matches.index.names.tables[best].id == "37789ksz"
    # The library adds a constant for tables that lack the term.
    assert math.isclose(bm25_scores(matches)[best], expected[best] - expected.min(), rel_tol=1e-5)


def test_a_period_or_place_steers_between_tables_on_one_topic(greedy):
    def first(question):
        return greedy.search_tables(question)[0].id

    assert first("gemiddelde verkoopprijs koopwoningen in Ede in 2021") == "83625NED"
    assert first("gemiddelde verkoopprijs koopwoningen in maart 2021") == "85773NED"
    assert first("gemiddelde verkoopprijs koopwoningen in Drenthe in het derde kwartaal van 2021") == "85792NED"
