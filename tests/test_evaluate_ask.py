import json

import pytest

from geosdk import Answer, InputError
from geosdk.evaluate.ask import evaluate_ask
from geosdk.evaluate.questions import Question, judge


@pytest.mark.parametrize(
    ("label", "values", "unit", "verdict"),
    [
        ({"answers": ["Zürich"]}, ["Zurich", "Bern"], None, "right"),
        ({"answers": ["Bern"]}, ["Zurich", "Bern"], None, "wrong"),
        ({"answers": ["a"]}, ["a", "b", "c", "d"], None, "wrong"),
        ({"answers": ["No"]}, [False], None, "right"),
        ({"answers": ["1"]}, [True], None, "wrong"),
        ({"answers": ["100"]}, [109], "km", "right"),
        ({"answers": ["100"], "tolerance": 5}, [109], "km", "wrong"),
        ({"answers": ["50"]}, [51], None, "wrong"),
        ({"answers": ["1889"]}, [1887], "year", "wrong"),
        ({"answers": ["29,032 feet"]}, [8849], "m", "right"),
        ({"answers": ["x"], "answer_set": [["Peru"], ["Turkey", "Türkiye"]]}, ["Türkiye", "Peru"], None, "right"),
        ({"answers": ["x"], "answer_set": [["Peru"], ["Chile"]]}, ["Peru"], None, "wrong"),
        ({"answers": [], "answer_type": "unknown"}, ["Peru"], None, "wrong"),
    ],
)
def test_answer_is_judged_by_the_stated_rule(label, values, unit, verdict):
    answer = Answer(status="answered", text="", values=values, unit=unit)
    assert judge(Question(question="?", **label), answer) == verdict


def test_report_counts_right_wrong_and_declined_by_kind(geo, tmp_path):
    rows = [
        {"question": "What is the capital of Peru?", "answers": ["Lima"], "kind": "capital"},
        {
            "question": "What is the capital of this country?",
            "at": [38.7, -9.1],
            "answers": ["Porto"],
            "kind": "capital",
        },
        {"question": "Will it rain tomorrow?", "answers": [], "answer_type": "unknown", "kind": "live"},
    ]
    (tmp_path / "set.jsonl").write_text("\r\n\r\n".join(map(json.dumps, rows)), encoding="utf-8-sig")
    report = evaluate_ask(geo, tmp_path / "set.jsonl")
    assert [item.verdict for item in report.items] == ["right", "wrong", "declined"]
    assert (report.total.right_share, report.total.wrong_share, report.by_kind["capital"].n) == (0.5, 0.3333, 2)


@pytest.mark.parametrize(("text", "cause"), [(None, "cannot be read"), ("", "no questions"), ('\n{"a": 1}', "line 2")])
def test_bad_set_names_its_fault(geo, tmp_path, text, cause):
    if text is not None:
        (tmp_path / "set.jsonl").write_text(text)
    with pytest.raises(InputError, match=cause):
        evaluate_ask(geo, tmp_path / "set.jsonl")
