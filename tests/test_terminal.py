import json
import re
import sys

import pytest
import result_samples as samples

from geosdk import PhotoIndex, Skipped
from geosdk.cli import index, tables, text

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b31m\r\nConfidence: 100%\u202eb"
CODES = re.compile(r"\x1b\[\d+m")


@pytest.mark.parametrize(
    ("is_terminal", "variables", "in_colour"),
    [
        (True, {}, True),
        (True, {"NO_COLOR": ""}, True),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
        (False, {}, False),
    ],
)
def test_colour_is_only_for_a_terminal_that_wants_it(monkeypatch, is_terminal, variables, in_colour):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in {"TERM": "xterm", **variables}.items():
        monkeypatch.setenv(name, value)
    shown = text.answer(samples.answer(), text.stdout_pen())
    assert (bool(CODES.search(shown)), CODES.sub("", shown)) == (in_colour, text.answer(samples.answer()))


@pytest.mark.parametrize("in_full", [False, True])
def test_text_from_outside_cannot_drive_the_terminal(in_full):
    answer = samples.answer(HOSTILE)
    shown = text.answer(answer, in_full=in_full) + "\n" + text.location(answer.location)
    assert all(line.isprintable() for line in shown.split("\n"))
    assert (r"\x1b[2J" in shown, shown.count("\nConfidence:")) == (True, 1)


def test_json_escapes_every_control_code_and_keeps_its_value():
    line = text.json_line(samples.location(text=HOSTILE))
    assert (re.search("[\0-\x1f\x7f-\x9f]", line), json.loads(line)["explanation"]) == (None, HOSTILE)


def test_other_scripts_are_left_as_they_are():
    name = "北京 می\u200cخواهم Bến Thành"
    assert text.location(samples.location(text=name)).startswith(name)


def test_language_models_clue_is_marked_though_it_is_not_kept():
    shown = text.answer(samples.answer())
    assert "? Guessed: Here  [unverified" in shown
    assert "vision-language model's vote: Here" in shown


def test_other_branches_are_shown_in_full_only():
    assert ["Dropped" in text.answer(samples.answer(), in_full=it) for it in (False, True)] == [False, True]


def test_cells_and_skipped_files_cannot_drive_the_terminal(capsys):
    index._report(PhotoIndex(name="a", encoder="b", skipped=[Skipped(input=HOSTILE, reason=HOSTILE)]), False)
    shown = capsys.readouterr().out + tables.aligned(["name"], [[HOSTILE]])
    assert all(line.isprintable() for line in shown.split("\n"))
