import re

import pytest
from studio_graphs import grammar_of, studio

from cbsqa.execution.graphs.executor import GraphExecutor
from cbsqa.models.training.graphs.gold import UnreachableError
from cbsqa.models.training.graphs.refilling import Refiller
from cbsqa.models.training.graphs.teacher import GraphTeacher
from cbsqa.sexpr.graphs.parser import parse

TITLE, NAME = "(OUT title (SHOW))", "(OUT name (SHOW))"
ADA, BRAM, CORA = (f'(OUT name (IS "{name}"))' for name in ("Ada Holt", "Bram Marsh", "Cora Quill"))
DUNE, GERMANY = '(OUT title (IS "Silent Dune"))', '(OUT name (IS "Germany"))'
FILMS = f"(TYPE Film) {TITLE}"
BOTH_KINDS = {
    "Which films did Cora Quill direct?": f"(SELECT {CORA} (OUT DIRECTED {TITLE}))",
    "Who acted in Silent Dune?": f"(SELECT {DUNE} (IN ACTED_IN {NAME}))",
    "Where do the actors of Silent Dune live?": f"(SELECT {DUNE} (IN ACTED_IN (OUT LIVES_IN {NAME})))",
    "Films with Ada Holt and with Bram Marsh": f"(SELECT {FILMS} (IN ACTED_IN {ADA}) (IN ACTED_IN {BRAM}))",
    "Films with Bram Marsh or Cora Quill": f"(SELECT {FILMS} (OR (IN ACTED_IN {BRAM}) (IN ACTED_IN {CORA})))",
    "Which films did Cora Quill not direct?": f"(SELECT {FILMS} (NOT (IN DIRECTED {CORA})))",
    "Who never directed?": f"(SELECT (TYPE Person) {NAME} (NOT (OUT DIRECTED)))",
    "List the countries": f"(SELECT (TYPE Country) {NAME})",
    "Who is a pilot?": f'(SELECT (TYPE Person) {NAME} (OUT job (IS "pilot")))',
    "Which films are animated?": f"(SELECT {FILMS} (OUT animated (IS true)))",
    "Films with a budget over 100": f"(SELECT {FILMS} (OUT budget (> 100)))",
    "Films with a premiere in the 1990s": f'(SELECT {FILMS} (OUT premiere (>= "1990") (< "2000")))',
    "Titles that start with 'Amb'": '(SELECT (TYPE Film) (OUT title (SHOW) (STARTS "Amb")))',
    "Films with a higher budget than Silent Dune": (
        f"(SELECT {FILMS} (OUT budget (> (SELECT {DUNE} (OUT budget (SHOW))))))"
    ),
    "Films with a budget below average": (
        f"(SELECT {FILMS} (OUT budget (< (SELECT (TYPE Film) (OUT budget (AVG (SHOW)))))))"
    ),
    "Who acted in more than 2 films?": f"(SELECT (TYPE Person) {NAME} (OUT ACTED_IN (COUNT (> 2))))",
    "Who directed a film and acted in it?": f"(SELECT (TYPE Person) {NAME} (OUT DIRECTED (IN ACTED_IN (BACK))))",
    "The film with the highest budget": f"(SELECT {FILMS} (OUT budget (SORT DESC)) (LIMIT 1))",
    "The three cheapest films": f"(SELECT {FILMS} (OUT budget (SORT ASC)) (LIMIT 3))",
    "The second cheapest film": f"(SELECT {FILMS} (OUT budget (SORT ASC)) (LIMIT 1 1))",
    "Who directed the most films?": f"(SELECT (TYPE Person) {NAME} (OUT DIRECTED (COUNT (SORT DESC))) (LIMIT 1))",
    "How many people live in Germany?": f"(SELECT {GERMANY} (IN LIVES_IN (COUNT (SHOW))))",
    "The total budget of the films of Cora Quill": f"(SELECT {CORA} (OUT DIRECTED (OUT budget (SUM (SHOW)))))",
    "The average budget of a film": "(SELECT (TYPE Film) (OUT budget (AVG (SHOW))))",
    "People with their job and birth year": (
        f"(SELECT (TYPE Person) {NAME} (MAYBE (OUT job (SHOW 2))) (MAYBE (OUT born (SHOW 3))))"
    ),
    "Does Bram Marsh live in Germany?": f"(ASK {BRAM} (OUT LIVES_IN {GERMANY}))",
    "Does Ada Holt live in Germany?": f"(ASK {ADA} (OUT LIVES_IN {GERMANY}))",
}
ON_RELATIONSHIPS = {
    "Who acted for a fee under 5?": f"(SELECT (TYPE Person) {NAME} (OUT ACTED_IN (VIA fee (< 5))))",
    "Who acted for a fee above average?": (
        f"(SELECT (TYPE Person) {NAME} (OUT ACTED_IN (VIA fee (> (SELECT (OUT ACTED_IN (VIA fee (AVG (SHOW)))))))))"
    ),
    "Which roles did Ada Holt play?": f"(SELECT {ADA} (OUT ACTED_IN (VIA roles (SHOW))))",
    'What is the role of "Bram Marsh" in Silent Dune?': f"(SELECT {BRAM} (OUT ACTED_IN {DUNE} (VIA roles (SHOW))))",
    "What fee did Silent Dune pay Ada Holt?": f"(SELECT {DUNE} (IN ACTED_IN {ADA} (VIA fee (SHOW))))",
}


def taught(index, question, gold):
    teacher = GraphTeacher(grammar_of(index, question), gold)
    teacher.teach()
    return teacher.draft


@pytest.mark.parametrize(
    ("kind", "question"),
    [("rdf", own) for own in BOTH_KINDS] + [("cypher", own) for own in BOTH_KINDS | ON_RELATIONSHIPS],
)
def test_the_teacher_reaches_the_rows_of_the_gold(tmp_path_factory, kind, question):
    index, text = studio(tmp_path_factory, kind), (BOTH_KINDS | ON_RELATIONSHIPS)[question]
    gold = parse(re.sub(r"\((OUT|IN|TYPE) ", r"(\1 ex:", text) if kind == "rdf" else text)
    draft, executor = taught(index, question, gold), GraphExecutor(index.store)
    rows, expected = executor.run(draft.expression).rows, executor.run(gold).rows
    assert draft.slot == "verdict"
    assert expected
    assert rows == expected if "SORT" in text else sorted(map(repr, rows)) == sorted(map(repr, expected))


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        ("(SELECT (IS ex:cora) (OUT ex:DIRECTED (SHOW)))", "Linking does not find"),
        ("(SELECT (IS ex:ada) (OUT ex:WROTE (SHOW)))", "lacks the relation"),
        ("(SELECT (IS ex:ada) (OUT ex:ACTED_IN (SHOW) (OUT ex:budget (> 100))))", "lacks a value"),
    ],
)
def test_a_gold_that_the_question_does_not_support(tmp_path_factory, gold, cause):
    with pytest.raises(UnreachableError, match=cause):
        taught(studio(tmp_path_factory, "rdf"), "The films of Ada Holt", parse(gold))


def test_refilled_questions_name_their_entities_and_have_results(tmp_path_factory):
    index = studio(tmp_path_factory, "rdf")
    refiller, executor = Refiller(index.whole, seed=0), GraphExecutor(index.store)
    question = "Which films by Ridley Scott star Tom Skerritt?"
    query = parse("(SELECT (IS ex:Ridley_Scott) (OUT ex:DIRECTED (SHOW) (IN ex:ACTED_IN (IS ex:Tom_Skerritt))))")
    variants = dict(refiller.variants(question, query, 5))
    assert variants
    assert set(variants) <= {f"Which films by Cora Quill star {name}?" for name in ("Ada Holt", "Bram Marsh")}
    for text, own in variants.items():
        assert executor.run(own).rows
        assert ("ex:ada" in str(own)) == ("Ada Holt" in text)
    assert not list(refiller.variants("Which of his films star Tom Skerritt?", query, 5))
