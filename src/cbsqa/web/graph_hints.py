"""Example questions and completions, made from a graph's own labels."""

import re
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from cbsqa.answers.graphs.english import role_of
from cbsqa.kg_builder.graphs.facts import NODE
from cbsqa.retrieval.graphs.matching import Subgraph
from cbsqa.retrieval.graphs.words import term_of
from cbsqa.text import Bilingual, Language, fold, tidy

_WHAT = Bilingual("Wat is de {} van {}?", "What is the {} of {}?")
_NODES_TRIED = 200
_TERMS_TRIED = 300
_LABELS_TRIED = 300


def example_questions(graph: Subgraph, language: Language) -> Iterator[str]:
    """About the nodes with most facts, each time for another relation."""
    facts, used = graph.facts, set(graph.facts.schema.naming)
    for label in graph.labels.encoded_labels[:_NODES_TRIED].tolist():
        if facts.kinds[node := int(facts.label_owners[label])] != NODE:
            continue
        relations = [link // 2 for link in np.unique(facts.edges(node)[0]).tolist() if link % 2 == 0]
        for relation in sorted(set(relations) - used - graph.reaches.via.keys(), key=lambda r: -facts.link_uses[2 * r]):
            if re.fullmatch(r"[a-z ]+", noun := facts.schema.labels[relation][0]) and role_of(noun) == "noun":
                used.add(relation)
                yield _WHAT.say(language).format(noun, tidy(facts.label_texts.text(label)))
                break


def completions(graph: Subgraph, typed: str, last: re.Match[str]) -> list[str]:
    """The text with its last words finished as a label: those that it spells most of, then the best known."""
    facts, terms, prefix = graph.facts, graph.labels.terms, term_of(fold(last[0]))
    first = bisect_left(terms, prefix)
    rows = np.arange(first, min(bisect_left(terms, f"{prefix}\uffff"), first + _TERMS_TRIED))
    labels = np.unique(graph.labels.postings.gather(rows)[0] // 2)
    labels = labels[np.argsort(-facts.degrees(facts.label_owners[labels]), kind="stable")[:_LABELS_TRIED]]
    folded, starts = fold(typed), [word.start() for word in re.finditer(r"\w+", typed)]

    def start_of(label: str) -> int:
        return next((start for start in starts if fold(label).startswith(folded[start:])), len(typed))

    texts = [tidy(facts.label_texts.text(label)) for label in labels.tolist()]
    fitting = sorted((text for text in texts if fold(last[0]) in fold(text)), key=start_of)
    return [typed[: min(start_of(text), last.start())] + text for text in fitting]
