"""The trained part: a reader over the frozen encoder's vectors, a table reranker and a pointer decoder.

No weight belongs to a table or a code. A choice is scored from its label's embedding and from how its label
matches each word of the question, given which words earlier choices have explained.
"""

from collections.abc import Mapping
from typing import NamedTuple

from cbsqa.models.batches import QuestionBatch, StepBatch
from cbsqa.models.inputs import BUCKETS
from cbsqa.models.layers import Layers, NumpyLayers, Tensor
from cbsqa.models.protocols import Shape
from cbsqa.retrieval.search_index import Array

MEANING = 64
CONTEXT = 96
DROPOUT = 0.15
TERM_DROPOUT = 0.3
"""Learned term vectors only help on tables that training saw, so the network must often do without."""


class ReadQuestion(NamedTuple):
    meanings: Tensor
    contexts: Tensor
    mask: Tensor
    summary: Tensor


class Embedder:
    """Words and labels into one space, from the encoder's vector and hashed terms."""

    def __init__(self, nn: Layers, encoder_size: int) -> None:
        self._nn = nn
        self.project = nn.linear("embed.project", encoder_size, MEANING, bias=False, spread=0.5)
        self.terms = nn.weighted_bag("embed.terms", BUCKETS, MEANING)

    def __call__(self, vectors: Tensor, buckets: Tensor) -> Tensor:
        flat = buckets.reshape(-1, buckets.shape[-1])
        present = self._nn.floats(flat > 0)
        weights = self._nn.dropout(present, TERM_DROPOUT) * present.sum(-1)[:, None].clip(1) ** -0.5
        return self.project(vectors) + 4 * self.terms(flat, weights).reshape(*buckets.shape[:-1], MEANING)


class Reader:
    def __init__(self, nn: Layers, shape: Shape) -> None:
        self._nn = nn
        self.words = nn.two_way_gru("reader.words", MEANING + shape.word_features, CONTEXT // 2)
        self.alone = nn.linear("reader.alone", MEANING + shape.word_features, CONTEXT)
        self.whole = nn.linear("reader.whole", CONTEXT + MEANING + shape.question_features, CONTEXT)

    def __call__(self, batch: QuestionBatch, embed: Embedder) -> ReadQuestion:
        nn = self._nn
        meanings = nn.dropout(embed(batch.word_vectors, batch.word_buckets), DROPOUT)
        words = nn.join([meanings, batch.word_features])
        states = self.words(words, batch.lengths)
        sentence = nn.dropout(embed.project(batch.vectors), DROPOUT)
        summary = nn.relu(self.whole(nn.join([nn.dropout(nn.largest(states, 1), DROPOUT), sentence, batch.features])))
        contexts = nn.dropout(states + self.alone(words), DROPOUT)
        return ReadQuestion(
            nn.own_rows(meanings, batch.active), nn.own_rows(contexts, batch.active), batch.active_mask, summary
        )


class ChoiceScorer:
    """Scores each choice of each step: first word by word, then as a whole."""

    def __init__(self, nn: Layers, name: str, shape: Shape, channels: int, features: int) -> None:
        self._nn = nn
        self._sizes = pair, hidden = shape.pair, shape.hidden
        self.kinds = nn.embedding(f"{name}.kinds", shape.kinds, pair + hidden + pair, spread=0.3)
        self.slots = nn.embedding(f"{name}.slots", shape.slots, pair + hidden, spread=0.3)
        self.word_views = nn.linear(f"{name}.word_views", CONTEXT, 3 * pair)
        self.step_words = nn.linear(f"{name}.step_words", 3 + channels, pair)
        self.pair_in = nn.linear(f"{name}.pair_in", channels + 1, pair, bias=False)
        self.pair_out = nn.linear(f"{name}.pair_out", pair, pair)
        self.attention = nn.linear(f"{name}.attention", pair, 1)
        self.state = nn.linear(f"{name}.state", CONTEXT + 5 * MEANING + shape.states, hidden)
        self.queries = nn.linear(f"{name}.queries", hidden, hidden + MEANING)
        self.row = nn.linear(f"{name}.row", 3 * pair + features + MEANING, hidden)
        self.narrow = nn.linear(f"{name}.score.2", hidden, hidden // 2)
        self.score = nn.linear(f"{name}.score.4", hidden // 2, 1)
        self.direct = nn.linear(f"{name}.direct", features, 1, bias=False)

    def __call__(self, read: ReadQuestion, batch: StepBatch, embed: Embedder) -> Tensor:
        nn, asked, steps, (pair, hidden) = self._nn, batch.questions, batch.row_steps, self._sizes
        labels = nn.dropout(embed(batch.label_vectors, batch.label_buckets), DROPOUT)
        slot_pair, slot_state = nn.split(self.slots(batch.slots), [pair, hidden])
        kind_pair, kind_row, kind_gate = nn.split(self.kinds(batch.kinds), [pair, hidden, pair])
        mask = read.mask[asked]
        gates, importance, values = nn.split(nn.rows(self.word_views(read.contexts), asked), [pair] * 3)

        # What the best rival on the menu has of each word tells which words separate the choices.
        rivals = nn.group_largest(batch.hits, steps, len(asked))
        per_word = gates + slot_pair[:, None] + self.step_words(nn.join([batch.coverage, rivals]))
        directions = nn.unit(labels) @ nn.unit(read.meanings).reshape(-1, MEANING).T
        likeness = nn.rows(directions.reshape(-1, mask.shape[1]), batch.labels * len(read.mask) + asked[steps])
        evidence = 3 * nn.join([batch.hits, likeness[..., None]])
        pairs = nn.relu(self.pair_in(evidence) + nn.rows(per_word, steps) + kind_pair[:, None])
        pairs = nn.relu(self.pair_out(pairs))
        weighted = pairs * nn.rows(nn.sigmoid(importance) * mask[..., None], steps)
        focus = nn.softmax(3 * self.attention(pairs).squeeze(-1) + ((mask - 1) * 1e4)[steps])
        attended = (focus[:, None] @ nn.rows(values, steps)).squeeze(1)

        weight = nn.sigmoid(importance.mean(-1)) * mask
        open_words = weight * (1 - nn.largest(batch.coverage[..., :2], -1))
        topics = nn.join([weight[:, None], open_words[:, None]], 1) @ read.meanings[asked]
        topics = topics * mask.sum(-1)[:, None, None] ** -0.5
        context = [read.summary[asked], topics, labels[batch.context_labels], batch.states]
        state = nn.relu(self.state(nn.join([own.reshape(len(asked), -1) for own in context])) + slot_state)
        from_state, query = nn.split(self.queries(nn.dropout(state, DROPOUT)), [hidden, MEANING])
        agreement = nn.rows(query + topics[:, 1], steps) * nn.rows(labels, batch.labels)

        pooled = [weighted.sum(1), nn.largest(weighted, 1), attended * (1 + kind_gate), batch.features, agreement]
        rows = nn.relu(self.row(nn.join(pooled)) + nn.rows(from_state, steps) + kind_row)
        scores = self.score(nn.relu(self.narrow(nn.dropout(rows, DROPOUT)))) + self.direct(batch.features)
        return 3 * scores.squeeze(-1) + agreement.sum(-1) / 8


class Architecture:
    def __init__(self, nn: Layers, encoder_size: int, shape: Shape) -> None:
        self._nn, self.shape = nn, shape
        self._embed, self._reader = Embedder(nn, encoder_size), Reader(nn, shape)
        evidence = {"reranker": shape.table_evidence, "decoder": shape.evidence}
        self._scorers = {own[0]: ChoiceScorer(nn, name, shape, *own) for name, own in evidence.items() if own}

    def read(self, batch: QuestionBatch) -> ReadQuestion:
        return self._reader(batch, self._embed)

    def __call__(self, read: ReadQuestion, batch: StepBatch) -> Tensor:
        """Each row's log probability within its step. The steps are all table steps, or none."""
        scores = self._scorers[batch.hits.shape[-1]](read, batch, self._embed)
        return scores - self._nn.group_log_sum(scores, batch.row_steps, len(batch.slots))[batch.row_steps]


class FrozenNetwork(Architecture):
    """The network as asking runs it: on NumPy, without dropout."""

    def __init__(self, weights: Mapping[str, Array], shape: Shape) -> None:
        super().__init__(NumpyLayers(weights), weights["embed.project.weight"].shape[-1], shape)
        self.weights = weights
