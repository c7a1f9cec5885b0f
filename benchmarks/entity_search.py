"""Entity search on DBpedia-Entity v2: conditional spread activation beside BM25 over the same fields.

Weights are chosen on each fold's training queries, and scored on its test queries.
"""

import argparse
import gzip
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from pathlib import Path

import bm25s
import numpy as np
from scipy import sparse

from cbsqa import Engine
from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.retrieval.activation import LABEL_WEIGHT, NEIGHBOUR_WEIGHT, TYPE_WEIGHT
from cbsqa.retrieval.graphs.entity_search import CANDIDATES, EntitySearch, Weights, with_prior
from cbsqa.retrieval.graphs.matching import Subgraph
from cbsqa.sexpr.graphs.tree import PREFIXES

DEPTH = 100
PRIORS = (0, 0.01, 0.03, 0.1, 0.2, 0.3)
FIELD_WEIGHTS = list(product((0.5, 1, 1.5, 2, 4), (0.5, 1.5, 3, 6), (1,)))
GRID = [
    *(Weights(*fields, rarity, 0, 0, 0) for fields in FIELD_WEIGHTS for rarity in (0, 1, 2)),
    *(Weights(own, kind, 1, 2, 0, *rest) for own, kind, *rest in product((1, 1.5, 2), (1.5, 3), (0.1, 0.25), (1, 3))),
]
UNTUNED = Weights(LABEL_WEIGHT, TYPE_WEIGHT, NEIGHBOUR_WEIGHT, 0, 0, 0, 0)

Grades = Mapping[int, int]
Run = Sequence[tuple[Array, Array]]
"""Per query: nodes and their scores."""


def marks(grades: Grades, nodes: Array, scores: Array) -> tuple[float, float, float]:
    """Average precision over the first 100, P@10 and nDCG@10, as trec_eval defines them."""
    ranked = nodes[np.argsort(-scores, kind="stable")[:DEPTH]]
    gains = np.array([grades.get(node, 0) for node in ranked.tolist()])
    ranks, ideal = np.flatnonzero(gains) + 1, np.array(sorted(grades.values(), reverse=True))
    found, best = (float(own[:10] @ (1 / np.log2(np.arange(len(own[:10])) + 2))) for own in (gains, ideal))
    return (np.arange(1, len(ranks) + 1) / ranks).sum() / len(grades), (ranks <= 10).sum() / 10, found / best


def relevant_nodes(graph: Subgraph, path: Path) -> dict[str, Grades]:
    """Per query with a relevant entity in the graph."""
    found: dict[str, dict[int, int]] = defaultdict(dict)
    for query, _, entity, grade in map(str.split, gzip.decompress(path.read_bytes()).decode().splitlines()):
        iri = PREFIXES["dbr"] + entity.removeprefix("<dbpedia:").removesuffix(">")
        if int(grade) and (node := graph.finder.find(graph.facts, iri)) is not None:
            found[query][node] = int(grade)
    return found


def _matrix(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape=shape)


def field_counts(graph: Subgraph, search: EntitySearch) -> tuple[Array, dict[str, int], list[sparse.csr_array]]:
    """The entities, the terms, and their counts in each entity's labels, its types and its neighbours."""
    facts, index = graph.facts, graph.labels
    typed = [(own, term) for own, terms in search.type_terms for term in terms]
    ids = {term: n for n, term in enumerate(dict.fromkeys([*index.terms, *(term for _, term in typed)]))}
    nodes, entities = len(facts.kinds), np.flatnonzero(facts.kinds == NODE)
    entries, terms = index.postings.gather(np.arange(index.postings.size))
    owners, in_name = facts.label_owners[entries // 2], entries % 2 == 0
    names = _matrix(owners[in_name], terms[in_name], (nodes, len(ids))).sign()
    targets, keys = facts.targets.gather(np.arange(facts.targets.size))
    neighbours = _matrix(facts.keys[keys] // facts.link_count, targets, (nodes, nodes)).sign()[entities]
    types, places = facts.node_types.gather(entities)
    type_terms = _matrix(*np.array([(own, ids[term]) for own, term in typed]).T, (facts.instances.size, len(ids)))
    own = _matrix(owners, terms, (nodes, len(ids)))[entities]
    in_types = _matrix(places, types, (len(entities), facts.instances.size)) @ type_terms.sign()
    return entities, ids, [own, in_types, neighbours @ names]


def _indexed(counts: sparse.csr_array, ids: dict[str, int]) -> bm25s.BM25:
    documents = np.split(np.repeat(counts.indices, counts.data), np.cumsum(counts.sum(axis=1))[:-1])
    bm25 = bm25s.BM25()
    bm25.index(([own.tolist() for own in documents], ids), create_empty_token=False, show_progress=False)
    return bm25


def bm25_runs(graph: Subgraph, search: EntitySearch, queries: Sequence[str]) -> dict[Hashable, Run]:
    """Under None, one document an entity. Under each set of weights, the weighted sum of one score a field."""
    entities, ids, fields = field_counts(graph, search)
    indexes = [_indexed(counts, ids) for counts in (sum(fields), *fields)]
    runs = defaultdict(list)
    for query in queries:
        terms = [ids[term] for term in search.terms(query) if term in ids]
        scores = np.stack([index.get_scores_from_ids(terms) for index in indexes])
        rows = np.flatnonzero(scores[0])
        scores = scores[:, rows]
        for weights in (None, *FIELD_WEIGHTS):
            total = np.array(weights) @ scores[1:] if weights else scores[0]
            best = np.sort(np.argsort(-total, kind="stable")[:CANDIDATES])
            runs[weights].append((entities[rows[best]], total[best]))
    return runs


def cross_validated(tried: Mapping[Hashable, Array], folds: Sequence[Array]) -> tuple[Array, list[Hashable]]:
    """Each query's marks under the setting with the best nDCG@10 on the other folds, and those settings."""
    chosen = [max(tried, key=lambda setting: tried[setting][~testing, 2].mean()) for testing in folds]
    return sum(tried[own] * testing[:, None] for own, testing in zip(chosen, folds, strict=True)), chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the queries, judgements and folds")
    parser.add_argument("--index", type=Path, required=True, help="the index of the DBpedia slice")
    arguments = parser.parse_args()
    if not (graph := Engine.open(arguments.index).graph.index.whole):
        parser.error("the index must hold the whole graph")
    search, grades = EntitySearch(graph), relevant_nodes(graph, arguments.data / "qrels-v2.txt.gz")
    texts = dict(line.split("\t") for line in (arguments.data / "queries-v2.txt").read_text("utf-8").splitlines())
    queries = [texts[name] for name in grades]
    splits = json.loads(gzip.decompress((arguments.data / "folds-all_queries.json.gz").read_bytes()))
    folds = [np.isin(list(grades), split["testing"]) for split in splits.values()]

    def by_prior(run: Run) -> dict[float, Array]:
        pairs = list(zip(grades.values(), run, strict=True))
        return {
            power: np.array([marks(own, n, with_prior(s, search.degrees[n], power)) for own, (n, s) in pairs])
            for power in PRIORS
        }

    activated, seconds = [], []
    search.search("warming up")
    for query in queries:
        started = time.process_time()
        activated.append(own := search.activated(query))
        own.scores(Weights())
        seconds.append(time.process_time() - started)
    cacao = {
        weights._replace(degree=power): found
        for weights in dict.fromkeys([*GRID, UNTUNED])
        for power, found in by_prior([(own.nodes, own.scores(weights)) for own in activated]).items()
    }
    runs = bm25_runs(graph, search, queries)
    flat = by_prior(runs.pop(None))
    by_field = {(weights, power): found for weights, run in runs.items() for power, found in by_prior(run).items()}

    def only(allowed: Callable[[Weights], bool]) -> dict[Weights, Array]:
        return {weights: found for weights, found in cacao.items() if allowed(weights)}

    rows = {
        "BM25, one document": {0: flat[0]},
        "BM25, one document, degree prior": flat,
        "BM25, field weights tuned": {own: found for own, found in by_field.items() if not own[1]},
        "BM25, field weights and degree prior": by_field,
        "CACAO, untuned": only(lambda own: own == UNTUNED),
        "CACAO, field weights tuned": only(lambda own: not own.rarity and not own.degree),
        "CACAO, word rarity": only(lambda own: not own.degree and not own.hub),
        "CACAO, degree prior": only(lambda own: not own.rarity),
        "CACAO, word rarity and degree prior": only(lambda own: not own.hub),
        "CACAO, also hub damping and coverage": cacao,
    }
    print(f"Slice scores over the {len(queries)} of {len(texts)} queries with a relevant entity in the graph.\n")
    print("| Method | MAP | P@10 | nDCG@10 | Chosen most often |\n|---|---|---|---|---|")
    for name, tried in rows.items():
        found, chosen = cross_validated(tried, folds)
        setting, times = Counter(chosen).most_common(1)[0]
        figures = " | ".join(f"{mean:.3f}" for mean in found.mean(axis=0))
        print(f"| {name} | {figures} | {f'{setting}, in {times} folds' if len(tried) > 1 else ''} |")
    median, slow, slowest = 1000 * np.percentile(seconds, [50, 95, 100])
    print(
        f"\nCACAO's processor time a query: median {median:.0f} ms, 95% under {slow:.0f} ms, at most {slowest:.0f} ms."
    )


if __name__ == "__main__":
    main()
