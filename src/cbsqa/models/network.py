"""The trained part: a reader over the frozen encoder's vectors, a table reranker and a pointer decoder.

No weight belongs to a table or a code. A choice is scored from its label's embedding and from how its label
matches each word of the question, given which words earlier choices have explained.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cbsqa.models.batches import QuestionBatch, StepBatch
from cbsqa.models.inputs import BUCKETS, TABLES
from cbsqa.models.protocols import Shape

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


class Embedder(nn.Module):
    """Words and labels into one space, from the encoder's vector and hashed terms."""

    def __init__(self, encoder_size: int) -> None:
        super().__init__()
        self.project = nn.Linear(encoder_size, MEANING, bias=False)
        self.terms = nn.EmbeddingBag(BUCKETS, MEANING, mode="sum", padding_idx=0)
        nn.init.zeros_(self.terms.weight)
        nn.init.normal_(self.project.weight, std=0.5)

    def forward(self, vectors: Tensor, buckets: Tensor) -> Tensor:
        flat = buckets.reshape(-1, buckets.shape[-1])
        weights = functional.dropout((flat > 0).float(), TERM_DROPOUT, self.training)
        weights = weights * (flat > 0).sum(-1, keepdim=True).clamp(min=1).rsqrt()
        terms = self.terms(flat, per_sample_weights=weights).reshape(*buckets.shape[:-1], MEANING)
        return self.project(vectors) + 4 * terms


class Reader(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.GRU(MEANING + shape.word_features, CONTEXT // 2, batch_first=True, bidirectional=True)
        self.alone = nn.Linear(MEANING + shape.word_features, CONTEXT)
        self.whole = nn.Linear(CONTEXT + MEANING + shape.question_features, CONTEXT)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, batch: QuestionBatch, embed: Embedder) -> ReadQuestion:
        meanings = self.dropout(embed(batch.word_vectors, batch.word_buckets))
        words = torch.cat([meanings, batch.word_features], -1)
        packed = nn.utils.rnn.pack_padded_sequence(words, batch.lengths, batch_first=True, enforce_sorted=False)
        states, _ = nn.utils.rnn.pad_packed_sequence(self.words(packed)[0], batch_first=True, padding_value=-1)
        sentence = self.dropout(embed.project(batch.vectors))
        summary = self.whole(torch.cat([self.dropout(states.amax(1)), sentence, batch.features], -1)).relu()
        contexts = self.dropout(states + self.alone(words))
        own = torch.arange(len(words), device=words.device)[:, None], batch.active
        return ReadQuestion(meanings[own], contexts[own], batch.active_mask, summary)


class ChoiceScorer(nn.Module):
    """Scores each choice of each step: first word by word, then as a whole."""

    def __init__(self, shape: Shape, channels: int, features: int) -> None:
        super().__init__()
        self._sizes = pair, hidden = shape.pair, shape.hidden
        self.kinds = nn.Embedding(shape.kinds, pair + hidden + pair)
        self.slots = nn.Embedding(shape.slots, pair + hidden)
        nn.init.normal_(self.kinds.weight, std=0.3)
        nn.init.normal_(self.slots.weight, std=0.3)
        self.word_views = nn.Linear(CONTEXT, 3 * pair)
        self.step_words = nn.Linear(3 + channels, pair)
        self.pair_in = nn.Linear(channels + 1, pair, bias=False)
        self.pair_out = nn.Linear(pair, pair)
        self.attention = nn.Linear(pair, 1)
        self.state = nn.Linear(CONTEXT + 5 * MEANING + shape.states, hidden)
        self.queries = nn.Linear(hidden, hidden + MEANING)
        self.row = nn.Linear(3 * pair + features + MEANING, hidden)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(hidden, hidden // 2), nn.ReLU(), nn.Linear(hidden // 2, 1)
        )
        self.direct = nn.Linear(features, 1, bias=False)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, read: ReadQuestion, batch: StepBatch, embed: Embedder) -> Tensor:
        asked, steps, (pair, hidden) = batch.questions, batch.row_steps, self._sizes
        labels = self.dropout(embed(batch.label_vectors, batch.label_buckets))
        slot_pair, slot_state = self.slots(batch.slots).split([pair, hidden], -1)
        kind_pair, kind_row, kind_gate = self.kinds(batch.kinds).split([pair, hidden, pair], -1)
        mask = read.mask[asked]
        gates, importance, values = self.word_views(read.contexts).index_select(0, asked).split(pair, -1)

        # What the best rival on the menu has of each word tells which words separate the choices.
        rivals = batch.hits.new_zeros(len(asked), *batch.hits.shape[1:])
        rivals.scatter_reduce_(0, steps[:, None, None].expand_as(batch.hits), batch.hits, "amax")
        per_word = gates + slot_pair[:, None] + self.step_words(torch.cat([batch.coverage, rivals], -1))
        directions = functional.normalize(labels, dim=-1) @ functional.normalize(read.meanings, dim=-1).flatten(0, 1).T
        places = batch.labels * len(read.mask) + asked[steps]
        likeness = directions.view(-1, mask.shape[1]).index_select(0, places)
        evidence = 3 * torch.cat([batch.hits, likeness[..., None]], -1)
        pairs = (self.pair_in(evidence) + per_word.index_select(0, steps) + kind_pair[:, None]).relu_()
        pairs = self.pair_out(pairs).relu_()
        weighted = pairs * (importance.sigmoid() * mask[..., None]).index_select(0, steps)
        focus = (3 * self.attention(pairs).squeeze(-1) + ((mask - 1) * 1e4)[steps]).softmax(-1)
        attended = torch.bmm(focus[:, None], values.index_select(0, steps)).squeeze(1)

        meanings, weight = read.meanings[asked], importance.mean(-1).sigmoid() * mask
        open_words = weight * (1 - batch.coverage[..., :2].amax(-1))
        topics = torch.bmm(torch.stack([weight, open_words], 1), meanings) * mask.sum(-1).rsqrt()[:, None, None]
        context = [read.summary[asked], topics.flatten(1), labels[batch.context_labels].flatten(1), batch.states]
        state = self.dropout((self.state(torch.cat(context, -1)) + slot_state).relu())
        from_state, query = self.queries(state).split([hidden, MEANING], -1)
        agreement = (query + topics[:, 1]).index_select(0, steps) * labels.index_select(0, batch.labels)

        pooled = [weighted.sum(1), weighted.max(1).values, attended * (1 + kind_gate), batch.features, agreement]
        rows = self.row(torch.cat(pooled, -1)) + from_state.index_select(0, steps) + kind_row
        return (3 * self.score(rows) + 3 * self.direct(batch.features)).squeeze(-1) + agreement.sum(-1) / 8


class Network(nn.Module):
    def __init__(self, encoder_size: int, shape: Shape = TABLES) -> None:
        super().__init__()
        self.embed = Embedder(encoder_size)
        self.reader = Reader(shape)
        if shape.table_evidence:
            self.reranker = ChoiceScorer(shape, *shape.table_evidence)
        self.decoder = ChoiceScorer(shape, *shape.evidence)
        self.shape = shape

    def read(self, batch: QuestionBatch) -> ReadQuestion:
        return self.reader(batch, self.embed)

    def forward(self, read: ReadQuestion, batch: StepBatch) -> Tensor:
        """Each row's log probability within its step. The steps are all table steps, or none."""
        scorer = self.decoder if batch.hits.shape[-1] == self.shape.evidence[0] else self.reranker
        scores = scorer(read, batch, self.embed)
        return scores - step_log_sum(scores, batch)[batch.row_steps]


def step_log_sum(scores: Tensor, batch: StepBatch) -> Tensor:
    """logsumexp over the rows of each step."""
    blank = scores.new_zeros(len(batch.slots))
    top = blank.scatter_reduce(0, batch.row_steps, scores.detach(), "amax", include_self=False)
    return top + blank.index_add(0, batch.row_steps, (scores - top[batch.row_steps]).exp()).log()
