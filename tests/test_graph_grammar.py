"""Whatever a policy chooses from the menus, the result is an expression that the store can run."""

import random
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from studio_graphs import PROLOGUE, grammar_of, opened, studio

from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.models.graphs.inputs import question_input, step_input
from cbsqa.sexpr.graphs.parser import parse
from cbsqa.sexpr.graphs.tree import Compare, Entity, Hop, Is, Query, Type, walk
from cbsqa.sources.graphs.store import TYPE, VIA

PIECES = """Ada Holt|Bram Marsh or Cora Quill|Silent Dune|Amber Echo and Amber Gate|Germany|Vermeulen|pilot or cook
|Captain|slow|'Amber'|films|people|acted|directed|lives|budget|born|premiere|animated|fee|roles|tags|not|without
|more than 2|100|2.5|1999|the 1990s|March 1994|second|average|than""".replace("\n", "").split("|")
MOST_STEPS = 60
ODD_QUESTIONS = [
    "?!… —",
    "'' \"\" ()",
    " ".join(map(str, range(62))),
    f"films with a budget over {'9' * 400} billion",
    f"premiere in the {'9' * 30}0s or on 2999-19-39 or in December 9999 or 1.2.3,4,5",
    'films with "a \\ b\'" 雪',
]
ODD_GRAPHS = {
    "no types": PROLOGUE + 'ex:Ada ex:knows ex:Bram; ex:born 1960 . ex:Bram ex:job "pilot" .',
    "no labels": PROLOGUE + "[] ex:budget 100; ex:next [ ex:budget 2 ] .",
    "blank nodes": PROLOGUE + '[] rdfs:label "Ada Holt"; a [ rdfs:label "film" ]; ex:lives [ rdfs:label "Germany" ] .',
    "mixed values": PROLOGUE
    + """ex:Ada a ex:Person; ex:born 1960, "pilot", ex:Germany . ex:Bram a ex:Person; ex:born 1975, 1999, true .
    ex:Germany ex:budget "NaN"^^xsd:double, "INF"^^xsd:double; ex:lives ex:Germany .""",
    "no names": {
        "nodes": [
            {"id": "a", "label": "Film", "properties": {"budget": 100, "tags": "slow"}},
            {"id": "b", "label": "Person", "properties": {"name": "Ada Holt", "tags": "pilot"}},
            {"id": "c", "label": "Country", "properties": {}},
        ],
        "relationships": [{"start": "b", "type": "ACTED", "end": end, "properties": {"fee": 2}} for end in "ac"],
    },
}


def random_question(chance):
    return "Which " + " ".join(chance.sample(PIECES, chance.randint(2, 9)))


def random_expression(grammar, chance):
    """Each kind of move is as likely as another, so that the rare ones are tried too. None if nothing is offered."""
    draft, active = grammar.start(), question_input(grammar).active
    while draft.slot != "verdict":
        step = grammar.step(draft)
        assert step.moves, f"{draft.slot} after {draft.expression}"
        assert np.isfinite(step_input(grammar, step, active).features).all()
        if not (kinds := sorted({move.kind for move in step.moves} - {"nothing"})):
            return None
        kind = "stop" if "stop" in kinds and chance.random() < 0.2 else chance.choice(kinds)
        draft = grammar.advance(step, chance.choice([row for row in step.rows if step.moves[row].kind == kind]))
        assert len(draft.moves) < MOST_STEPS
    return draft.expression


def names_in(query):
    for clause in walk(query.clauses):
        match clause:
            case Type(names):
                yield from names
            case Hop(relation=relation):
                yield relation
            case Is(terms):
                yield from (term.iri for term in terms if isinstance(term, Entity))
            case Compare(operand=Query() as operand):
                yield from names_in(operand)


def check(index, questions, chance, walks, graph=None):
    """Returns the expressions that were written."""
    known, written = set(), []
    for fact in index.store.facts():
        known |= {fact.subject, *fact.relation.split(VIA), fact.object if fact.kind == "node" else TYPE}
    for question in questions:
        grammar = grammar_of(index, question, graph)
        written += filter(None, (random_expression(grammar, chance) for _ in range(walks)))
    for expression in written:
        assert parse(str(expression)) == expression
        assert set(names_in(expression)) <= known
        GraphExecutor(index.store).run(expression)
    return written


@pytest.mark.parametrize(("kind", "partial"), [("rdf", False), ("rdf", True), ("cypher", False), ("cypher", True)])
def test_any_offered_moves_make_an_expression_that_runs(tmp_path_factory, kind, partial):
    """A partial graph gets the menus of a large one."""
    index, chance = studio(tmp_path_factory, kind), random.Random(0)
    facts = replace(index.whole.facts, schema=msgspec.structs.replace(index.whole.facts.schema, partial=partial))
    questions = [random_question(chance) for _ in range(40)]
    written = " ".join(map(str, check(index, questions, chance, 4, replace(index.whole, facts=facts))))
    assert all(f"({form} " in written for form in ("ASK", "NOT", "MAYBE", "COUNT", "SORT", "LIMIT", "IN"))


@pytest.mark.parametrize("kind", ["rdf", "cypher"])
def test_odd_questions(tmp_path_factory, kind):
    assert len(check(studio(tmp_path_factory, kind), ODD_QUESTIONS, random.Random(0), 3)) == 3 * len(ODD_QUESTIONS)


@pytest.mark.parametrize("name", ODD_GRAPHS)
def test_odd_graphs(tmp_path_factory, name):
    chance = random.Random(0)
    questions = ["?", "Ada born 1999 pilot Germany", *(random_question(chance) for _ in range(6))]
    written = check(opened(tmp_path_factory, ODD_GRAPHS[name]), questions, chance, 4)
    assert written or name == "no labels"
