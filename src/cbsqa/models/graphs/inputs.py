"""Questions to a graph, and their steps, as the arrays that the network reads."""

import math
import re
from functools import lru_cache

import numpy as np

from cbsqa.kg_builder.graphs.columns import Array
from cbsqa.kg_builder.graphs.facts import KINDS as NODE_KINDS
from cbsqa.models.graphs.draft import IN_SPANS, GraphDraft
from cbsqa.models.graphs.features import FEATURES, scaled_size
from cbsqa.models.graphs.grammar import GraphGrammar
from cbsqa.models.graphs.menus import GraphStep
from cbsqa.models.graphs.moves import KINDS, ROUTED, SLOTS
from cbsqa.models.graphs.word_hits import CHANNELS
from cbsqa.models.inputs import QuestionInput, StepInput, bucket
from cbsqa.models.protocols import Shape
from cbsqa.retrieval.encoder import Floats
from cbsqa.retrieval.graphs.matching import BY_WORD, SURE_NAME, Subgraph
from cbsqa.retrieval.graphs.words import label_words, term_of
from cbsqa.text import GRAPH_LANGUAGES

GRAPHS = Shape(
    word_features=15,
    question_features=len(GRAPH_LANGUAGES) + 7,
    states=len(NODE_KINDS) + 21,
    kinds=len(KINDS),
    slots=len(SLOTS),
    evidence=(CHANNELS, len(FEATURES)),
    pair=32,
    hidden=160,
)
_KIND_IDS = {kind: number for number, kind in enumerate(KINDS)}
_LABEL_TERMS = 4
_SUPERLATIVES = {
    "en": r".{2,}est|most|least|top|best|worst|first|last",
    "nl": r".{2,}ste?|top|eerste?",
    "es": r"mas|menos|mayor(es)?|menor(es)?|mejor(es)?|peor(es)?|primer.*|ultim.*",
    "tr": r"en|ilk|son",
}


class SchemaBank:
    """Label 0 is none; the rest are the relations and types, embedded by their labels."""

    def __init__(self, graph: Subgraph) -> None:
        vectors = graph.labels.schema_vectors
        self._vectors, self.size = np.concatenate([np.zeros_like(vectors[:1]), vectors]), len(vectors) + 1
        self._buckets = np.zeros((self.size, _LABEL_TERMS + 1), np.int64)
        for row, names in enumerate(graph.facts.schema.labels, 1):
            own = [bucket(term_of(word)) for word in label_words(names[0])[-_LABEL_TERMS:]]
            self._buckets[row, : len(own)] = own
        # The identifier is a term too, which tells two relations with one label apart.
        self._buckets[[row + 1 for row in graph.schema_rows.values()], -1] = list(map(bucket, graph.schema_rows))

    def vectors(self, labels: Array) -> Floats:
        return self._vectors[labels]

    def buckets(self, labels: Array) -> Array:
        return self._buckets[labels]


schema_bank = lru_cache(maxsize=4)(SchemaBank)


def question_input(grammar: GraphGrammar) -> QuestionInput:
    matches, evidence = grammar.matches, grammar.evidence
    words, relations = matches.words, evidence.relations
    masks = {
        n: "<year>" if own.is_year else f"<{own.kind}>" for own in matches.givens if own.binding for n in own.positions
    }
    # Which name or number it is says nothing about the shape of the question.
    masks |= dict.fromkeys(np.flatnonzero(evidence.names > SURE_NAME).tolist(), "<name>")
    scores = np.zeros(len(words))
    for own in reversed(matches.mentions):
        scores[list(own.positions)] = own.score / 3
    as_relation, as_type = (part.max(axis=0, initial=0) for part in np.split(matches.hits, [relations]))
    superlative = [bool(re.fullmatch(_SUPERLATIVES[matches.language], word.text)) for word in words]
    features = [
        [
            *(word.stop, word.capital, word.quoted, word.negates, word.text[0].isdecimal(), n == 0),
            *(evidence.names[n], scores[n], superlative[n] and n not in masks, word.text != word.term),
            *(*as_relation[n, BY_WORD], *as_type[n, BY_WORD], "," in matches.text[word.end : word.end + 2]),
        ]
        for n, word in enumerate(words)
    ]
    whole = [
        *(matches.language == language for language in GRAPH_LANGUAGES),
        *(evidence.facts.regular, evidence.facts.schema.property_graph, any(superlative), evidence.compares),
        *(any(word.negates for word in words), min(len(matches.givens), 3) / 2, math.log(len(words)) / 3),
    ]
    terms = [term_of(word.glosses[0]) if word.glosses else word.term for word in words]
    buckets = [[bucket(masks.get(n, text)) for text in (terms[n], word.text)] for n, word in enumerate(words)]
    return QuestionInput(
        matches.vector.astype(np.float16),
        np.array(whole, np.float16),
        (matches.word_vectors * [[n not in masks] for n in range(len(words))]).astype(np.float16),
        np.array(buckets, np.int32),
        np.array(features, np.float16),
        np.arange(len(words)),
    )


def _learned_kind(step: GraphStep, row: int) -> str:
    move, facts = step.moves[row], step.draft.facts
    if facts.schema.property_graph and move.kind == "SHOW" and step.feature("node")[row]:
        return "SHOW record"
    if facts.schema.property_graph and move.kind == "walk" and move.links[-1] // 2 in facts.schema.naming:
        return "walk name"
    if move.links and move.kind in ROUTED:
        return f"{move.kind} in" if move.links[-1] % 2 else f"{move.kind} out"
    return move.kind


def _state(grammar: GraphGrammar, draft: GraphDraft) -> list[float]:
    """What has been written, and what is left of the question. Trained weights depend on the order."""
    evidence, spots, purpose = grammar.evidence, draft.pattern.spots, draft.purpose.kind if draft.purpose else ""
    focus = spots[draft.focus] if spots else None
    left_givens = sum(own.binding and draft.used.isdisjoint(own.positions) for own in grammar.matches.givens)
    best_name = max((own.score for own in grammar.matches.mentions if draft.used.isdisjoint(own.positions)), default=0)
    surest_name = (evidence.names * (1 - draft.coverage[:, IN_SPANS])).max()
    left_words = (evidence.weights * (1 - draft.coverage.max(axis=1))).sum()
    return [
        *(bool(focus and focus.kind == kind) for kind in range(len(NODE_KINDS))),
        *(draft.form == "ASK", draft.form == "SHOW", purpose == "compare", purpose == "sort", purpose == "column"),
        *(bool(draft.sort), bool(draft.sort and draft.sort[1]), draft.limit is not None, draft.limit == 1),
        *(len(draft.columns) / 2, len(spots) / 3, bool(spots and spots[0].anchors)),
        *(min(left_givens, 2), best_name / 3, surest_name, min(left_words, 8) / 4),
        *(scaled_size(len(focus.reach)) if focus else 0, bool(focus and not len(focus.reach)), bool(draft.function)),
        *(evidence.facts.schema.property_graph, evidence.facts.regular),
    ]


def _context(draft: GraphDraft) -> list[int]:
    """The labels of the focus's main type, of the link to the focus, and of the latest link; -1 for none."""
    if not draft.pattern.spots:
        return [-1, -1, -1]
    profile, relations = draft.pattern.owner(draft.focus).wide.profile, len(draft.facts.schema.relations)
    main_type = relations + profile.types[profile.shares.argmax()] if len(profile.types) else -1
    latest = next((move.links[-1] // 2 for move in reversed(draft.moves) if move.links), -1)
    return [main_type, draft.pattern.spots[draft.focus].link // 2, latest]


def step_input(grammar: GraphGrammar, step: GraphStep, active: Array) -> StepInput:
    return StepInput(
        SLOTS.index(step.draft.slot),
        np.array(_state(grammar, step.draft), np.float16),
        np.array(_context(step.draft)) + 1,
        step.draft.coverage.astype(np.float16),
        np.array([_KIND_IDS[_learned_kind(step, row)] for row in range(len(step.moves))], np.int16),
        step.labels + 1,
        step.features.astype(np.float16),
        (step.hits[:, active].clip(0, 1) * 255).astype(np.uint8),
    )
