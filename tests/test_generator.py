import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from geosdk import Bundle, InputError
from geosdk.evaluate.ask import evaluate_ask
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.terms import DBO, RDF, RDFS, WGS, XSD
from geosdk.storage.reader import OpenBundle
from geosdk_exporters.generator import rows as generator
from geosdk_exporters.generator.rows import generate
from geosdk_exporters.policy.templates import leaves, parse

COUNT = 30
BEEHIVES = {"Quorvale": 12, "Zentrith": 47, "Malbrook": 30}


def command(bundle, *arguments, hash_seed="0"):
    return subprocess.run(
        [sys.executable, "-m", "geosdk.cli", "generate", "--bundle", bundle, *map(str, arguments)],
        cwd=Path(__file__).parent.parent,
        env={**os.environ, "PYTHONHASHSEED": hash_seed},
        capture_output=True,
        encoding="utf-8",
    )


@pytest.fixture(scope="module")
def generated(bundle_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "set.jsonl"
    done = command(bundle_path, "-o", path, "--count", COUNT, "--seed", 1, "--hops", "2-3", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"file": str(path), "count": COUNT}
    return path


@pytest.fixture(scope="module")
def rows(generated):
    return [json.loads(line) for line in generated.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def own_bundle(tmp_path_factory):
    """Three towns and a relation that no other snapshot has, with no world and no models."""
    triples = [f'<urn:own:beehives> <{RDFS}label> "beehives"']
    for index, (town, hives) in enumerate(BEEHIVES.items()):
        triples += [
            f"<urn:own:{town}> <{RDF}type> <{DBO}City>",
            f'<urn:own:{town}> <{RDFS}label> "{town}"',
            f'<urn:own:{town}> <{WGS}lat> "{50 + index}"^^<{XSD}double>',
            f'<urn:own:{town}> <{WGS}long> "10"^^<{XSD}double>',
            f'<urn:own:{town}> <urn:own:beehives> "{hives}"^^<{XSD}integer>',
        ]
    folder = tmp_path_factory.mktemp("own")
    (folder / "own.nt").write_text("".join(f"{triple} .\n" for triple in triples))
    bundle = Bundle(folder / "bundle").create_empty()
    bundle.add_rdf(folder / "own.nt")
    return bundle.path


@pytest.fixture(scope="module")
def own(own_bundle):
    with closing(KnowledgeBase(OpenBundle(own_bundle).part("knowledge"))) as knowledge:
        yield knowledge


def test_set_has_as_many_different_questions_as_asked_within_the_hops(rows):
    assert len({(row["question"], str(row["at"])) for row in rows}) == len(rows) == COUNT
    assert {row["hops"] for row in rows} == {len(row["evidence"]) for row in rows} == {2, 3}


def test_program_quotes_its_question_and_has_a_position_if_it_needs_one(rows):
    quoted = [(text, row["question"]) for row in rows for text in re.findall(r"\[(.*?)\]", row["program"])]
    assert quoted
    assert all(text in question for text, question in quoted)
    for row in rows:
        assert not re.search(r"[{}|\0]", row["question"])
        arguments = leaves(parse(re.sub(r"\[.*?\]", "name", row["program"])))
        assert not any(argument[0] in "$@" for argument in arguments)
        assert ("here" in arguments) == (row["at"] is not None)


def test_rerunning_a_query_gives_its_triples(rows, bundle_path):
    steps = [step for row in rows for step in row["evidence"] if step["triples"]]
    assert len(steps) >= COUNT
    with closing(KnowledgeBase(OpenBundle(bundle_path).part("knowledge"))) as knowledge:
        for step in steps:
            found = knowledge.store.select(step["sparql"])
            assert all(triple in found for triple in step["triples"])


def test_seed_alone_decides_the_file(generated, bundle_path, tmp_path):
    for seed in (1, 2):
        arguments = ("-o", tmp_path / str(seed), "--count", 10, "--seed", seed, "--hops", "2-3")
        command(bundle_path, *arguments, hash_seed="7")
    same, other = ((tmp_path / name).read_bytes().splitlines() for name in "12")
    assert same == generated.read_bytes().splitlines()[:10]
    assert [json.loads(row)["question"] for row in other] != [json.loads(row)["question"] for row in same]


def test_eval_ask_agrees_with_the_labels_and_names_a_missing_extra(geo, generated, monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk", None)
    report = evaluate_ask(geo, generated)
    assert report.total.right >= 0.6 * COUNT
    assert report.total.precision >= 0.85
    assert 'pip install ".[metrics]"' in report.table()


def test_rows_own_date_beats_the_one_for_the_set(geo, tmp_path):
    row = {"question": "Which season is it in Sydney?", "answers": ["winter"]}
    (tmp_path / "set.jsonl").write_text(f"{json.dumps(row | {'when': '2027-07-14'})}\n{json.dumps(row)}")
    report = evaluate_ask(geo, tmp_path / "set.jsonl", when="2027-01-14")
    assert [item.verdict for item in report.items] == ["right", "wrong"]


def test_users_own_places_and_relation_are_asked_about(own):
    labels = {row.program: row.answers for row in generate(own, 25, hops=(1, 2))}
    asked = {town: labels.get(f"follow([{town}], [beehives])") for town in BEEHIVES}
    assert any(asked.values())
    assert all(answers in (None, [str(BEEHIVES[town])]) for town, answers in asked.items())


def test_bundle_with_too_little_says_so(own, monkeypatch):
    monkeypatch.setattr(generator, "MAX_DRAFTS_A_ROW", 200)
    with pytest.raises(InputError, match="only 0 of 5 questions"):
        list(generate(own, 5, hops=(9, 9)))


@pytest.mark.parametrize("hops", ["4-2", "0", "two"])
def test_bad_range_of_hops_is_wrong_usage(own_bundle, tmp_path, hops):
    done = command(own_bundle, "-o", tmp_path / "set.jsonl", "--hops", hops)
    assert (done.returncode, "--hops" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_file_that_cannot_be_written_is_named(own_bundle, tmp_path):
    done = command(own_bundle, "-o", tmp_path / "absent" / "set.jsonl")
    assert (done.returncode, "set.jsonl cannot be written" in done.stderr) == (1, True)
