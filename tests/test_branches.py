from types import SimpleNamespace

import result_samples as samples

from geosdk import Answer
from geosdk.reason.program.execute import Link
from geosdk.reason.program.values import DeadEndError, Words
from geosdk.reason.search import MAX_BRANCHES, Leaf, other_branches


def link(question, sparql="SELECT", is_relevant=True):
    facts = tuple(samples.fact(str(number), "source", kept=number == 500) for number in range(1000))
    result = Words(("x",), name="x", says="it is " + "x" * 5000)
    return Link(None, question, result, SimpleNamespace(sparql=sparql), False, facts, is_relevant)


def test_each_branch_says_where_it_forks_and_why_it_was_dropped():
    first, count, second = link("First?"), link("How many?", sparql=""), link("Second?")
    stuck = DeadEndError("not_covered", "nothing says so")
    stuck.asked = "Stuck?"
    pools = [
        [Leaf((), (first, count, second), 0.4), Leaf((), (link("Same?"),), 0.05)],
        [Leaf((), (first, count, link("Other?")), 0.3)],
        [Leaf((), (first,), 0.15, stuck)],
        [Leaf((), (link("Idle?", is_relevant=False),), 0.1, DeadEndError("not_understood", ""), is_pruned=True)],
    ]
    branches = other_branches(pools)
    assert [(it.outcome, it.after_step, it.probability, [step.question for step in it.steps]) for it in branches] == [
        ("outvoted", 1, 0.3, ["Other?"]),
        ("dead_end", 1, 0.15, ["Stuck?"]),
        ("pruned", 0, 0.1, ["Idle?"]),
        ("agrees", 0, 0.05, ["Same?"]),
    ]
    assert (branches[1].why, "beside the point" in branches[2].why) == ("Nothing says so.", True)


def test_wide_tree_stays_small_in_json():
    branches = other_branches([[Leaf((), (link("Which?"),), 0.04)] for _ in range(25)])
    assert (len(branches), branches[0].steps[0].facts[0].text) == (MAX_BRANCHES, "500")
    assert sum(len(branch.model_dump_json()) for branch in branches) < 5000


def test_answer_keeps_its_question_and_branches_through_json(geo):
    questions = ["Which is older, the bridge or the tower?", "Where is Paris from?", "How high is the top of Lima?"]
    answers = [geo.ask(question, at=(51.5, -0.08)) for question in questions]
    assert ([it.question for it in answers], any(it.branches for it in answers)) == (questions, True)
    assert [Answer.model_validate_json(it.model_dump_json()) for it in answers] == answers
