import csv
import json
import shutil
import subprocess
import sys
import time
import tracemalloc
from itertools import islice
from pathlib import Path

import pytest
from filelock import FileLock

from geosdk import Answer, Failure, InputError, Location
from geosdk.batch import run, run_batch
from geosdk.batch.formats import COLUMNS
from geosdk.batch.sources import JobSource

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"
STORED = Path(__file__).parent / "stored" / "batch-1"
FORMATS = ["jsonl", "csv", "geojson"]
POSITIONS = "id,lat,lon\n=a,-33.86,151.21\nb,151,0\nc,60.17,24.94\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, bundle_path):
    monkeypatch.setenv("GEOSDK_BUNDLE", str(bundle_path.absolute()))
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(POSITIONS)


def rows_of(name):
    text = Path(name).read_text(encoding="utf-8")
    if name.endswith(".csv"):
        return list(csv.DictReader(text.splitlines()))
    if name.endswith(".geojson"):
        return [feature["properties"] for feature in json.loads(text)["features"]]
    return [json.loads(line) for line in text.splitlines()]


def command(*arguments):
    return [sys.executable, "-m", "geosdk.cli", "batch", *arguments]


def interrupt(out, after=2, source="in.csv", **options):
    def stopping(*given, score=run.score):
        yield from islice(score(*given), after)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "score", stopping)
        with pytest.raises(KeyboardInterrupt):
            run_batch(source, out, **options)


def test_folder_gives_a_row_for_each_photo_in_order(geo):
    Path("trip/day 2").mkdir(parents=True)
    shutil.copy(EXAMPLE, "trip/day 2/a.JPG")
    for name in ("trip/cut.jpg", "trip/._cut.jpg", "trip/notes.txt"):
        Path(name).write_bytes(EXAMPLE.read_bytes()[:5000])
    done = subprocess.run(command("trip", "-o", "out.jsonl", "--effort", "fast", "--json"), capture_output=True)
    failure, found = rows_of("out.jsonl")
    assert (done.returncode, json.loads(done.stdout)["statuses"]) == (0, {"error": 1, found["status"]: 1})
    assert b"2/2" in done.stderr
    assert (failure["row"], Failure(**failure).input, failure["error"]) == (1, "cut.jpg", "PhotoError")
    assert list(found) == ["row", "input", *Location.model_fields]
    assert (found["input"], Location(**found)) == ("day 2/a.JPG", geo.locate(EXAMPLE, effort="fast"))
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.jsonl", "trip"]


def test_manifest_mixes_photos_questions_and_positions():
    Path("trip").mkdir()
    shutil.copy(EXAMPLE, "trip/a.jpg")
    text = (
        "My trip\r\n\r\nFile;QUESTION;Latitude;Longitude\r\ntrip\\a.jpg;;;\r\n;;;\r\n"
        "C:\\Users\\Ann\\trip\\a.jpg;Which country is this?;-33,86;151,21\r\n;What is the capital of Peru?;;\r\n"
    )
    Path("in.csv").write_text(text, encoding="utf-16", newline="")
    run_batch("in.csv", "out.jsonl", effort="fast")
    located, *answers = rows_of("out.jsonl")
    assert located["candidates"][0]["place"]["country"] == "China"
    assert [Answer(**answer).values for answer in answers] == [["Australia"], ["Lima"]]


@pytest.mark.parametrize(
    "position",
    [
        {"at": [-33.5, 151]},
        {"AT": "33.5 S, 151 E"},
        {"position": {"lng": 151, "lat": -33.5}},
        {"lat": "-33,5", "lon": 151, "at": None},
        {"Latitude": "33°30' S", "Longitude": "151° E"},
    ],
)
def test_position_is_read_in_each_form(position):
    Path("in.jsonl").write_text(json.dumps({"photo": ["a.jpg", "b.jpg"], **position}))
    (job,) = JobSource(Path("in.jsonl"))
    assert (job.at, job.input, len(job.photos)) == ((-33.5, 151), "a.jpg, b.jpg", 2)
    assert next(iter(JobSource(Path("in.jsonl"), positions=False))).at is None


def test_question_option_is_put_to_each_row_that_has_none():
    Path("in.csv").write_text("photo,question\na.jpg,\nb.jpg,Own?\n")
    jobs = [(job.row, job.input, job.question) for job in JobSource(Path("in.csv"), ["One?", "Two?"])]
    assert jobs == [(1, "a.jpg", "One?"), (2, "a.jpg", "Two?"), (3, "b.jpg", "Own?")]


def test_bad_rows_name_their_line_and_the_rest_go_on():
    lines = ['{"photo": ', '{"lat": 1}', '{"photo": 7}', "{}", '{"at": {"x": 1}, "photo": "a"}', '{"at": [1, 2]}']
    Path("in.jsonl").write_text("\n".join(lines))
    assert run_batch("in.jsonl", "out.jsonl").statuses == {"error": 5, "located": 1}
    causes = ["not a JSON object", "half a position", "not text", "no photo, question or position", "not a position"]
    for number, (row, cause) in enumerate(zip(rows_of("out.jsonl"), causes, strict=False), 1):
        assert f"Line {number} of in.jsonl" in row["message"]
        assert cause in row["message"]


@pytest.mark.parametrize(
    ("name", "content", "out", "cause"),
    [
        ("in.csv", "photo\n", "out.csv", "nothing to score"),
        ("in.csv", "a,b\n1,2\n", "out.csv", "no header"),
        ("in.json", "[\n]", "out.csv", "one object a line"),
        ("in.jpg", "", "out.csv", "one photo"),
        ("in.csv", POSITIONS, "out.xlsx", "end it in"),
        ("in.csv", POSITIONS, "in.csv", "the input too"),
        ("in.csv", POSITIONS, "in.csv/out.csv", "cannot be written"),
    ],
)
def test_batch_that_cannot_run_names_the_cause_and_writes_nothing(name, content, out, cause):
    Path(name).write_text(content)
    with pytest.raises(InputError, match=cause):
        run_batch(name, out, overwrite=True)
    assert (Path(name).read_text(), list(Path().glob("out*"))) == (content, [])


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    Path("in.csv").write_text('id,lat,lon\n=1+1,-33.86,-70.5\n+a,1,2\n-b,1,2\n"@c\nd",1,2\n')
    run_batch("in.csv", "out.csv")
    rows = rows_of("out.csv")
    assert [row["id"] for row in rows] == ["'=1+1", "'+a", "'-b", "'@c d"]
    assert (rows[0]["lat"], rows[0]["lon"], rows[0]["country"]) == ("-33.86", "-70.5", "Chile")


def test_geojson_has_longitude_first_and_no_point_for_a_failure():
    run_batch("in.csv", "out.geojson")
    first, failed, _ = json.loads(Path("out.geojson").read_text(encoding="utf-8"))["features"]
    assert (first["geometry"], failed["geometry"]) == ({"type": "Point", "coordinates": [151.21, -33.86]}, None)


def test_existing_output_is_replaced_only_when_asked():
    Path("out.csv").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        run_batch("in.csv", "out.csv")
    assert Path("out.csv").read_text() == "mine"
    assert run_batch("in.csv", "out.csv", overwrite=True).rows == len(rows_of("out.csv")) == 3


def test_second_writer_is_refused():
    with FileLock("out.csv.lock"), pytest.raises(InputError, match="Another run"):
        run_batch("in.csv", "out.csv")


@pytest.mark.parametrize("suffix", FORMATS)
def test_run_cut_at_any_point_resumes_to_the_same_file(suffix):
    out = Path(f"out.{suffix}")
    interrupt(out)
    marker = Path(f"{out}.resume").read_bytes()
    assert run_batch("in.csv", out).resumed == 2
    whole = out.read_bytes()
    ends = [index + 1 for index, byte in enumerate(whole) if byte == ord("\n")]
    for left in [b"", whole[:9], whole[: ends[1] - 1], whole[: ends[1] + 30], whole[: ends[1]] + bytes(99), whole]:
        out.write_bytes(left)
        Path(f"{out}.resume").write_bytes(marker)
        run_batch("in.csv", out)
        assert out.read_bytes() == whole


def test_killed_command_resumes_with_no_row_lost_or_doubled():
    Path("in.csv").write_text("lat,lon\n" + "".join(f"{45 + step / 100},10\n" for step in range(300)))
    out = Path("out.jsonl")
    with subprocess.Popen(command("in.csv", "-o", out), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out.exists() and b"\n" in out.read_bytes()):
            time.sleep(0.005)
        process.kill()
    assert 0 < run_batch("in.csv", out).resumed < 300
    assert [(row["row"], row["lat"]) for row in rows_of(out.name)] == [(n + 1, 45 + n / 100) for n in range(300)]


@pytest.mark.parametrize("form", FORMATS)
def test_folder_may_change_after_the_finished_rows_and_not_among_them(form):
    Path("trip").mkdir()
    for name in ("=b\n.jpg", "c.jpg", "d.jpg", "e.CR2", "f.cr2"):
        Path("trip", name).touch()
    interrupt(f"out.{form}", source="trip")
    Path("trip/d.jpg").rename("trip/0.jpg")
    with pytest.raises(InputError, match="row 1 is =b"):
        run_batch("trip", f"out.{form}")
    Path("trip/0.jpg").rename("trip/g.jpg")
    summary = run_batch("trip", f"out.{form}")
    assert (summary.rows, summary.resumed, summary.passed_over) == (3, 2, {".cr2": 2})
    assert [row["input"] for row in rows_of(f"out.{form}")][1:] == ["c.jpg", "g.jpg"]


def test_unfinished_output_is_not_mixed_with_another_run():
    interrupt("out.csv")
    with pytest.raises(InputError, match="with --effort auto"):
        run_batch("in.csv", "out.csv", effort="fast")
    Path("in.csv").write_text(POSITIONS.replace("60.17", "61"))
    with pytest.raises(InputError, match="other rows"):
        run_batch("in.csv", "out.csv")
    assert len(rows_of("out.csv")) == 2


@pytest.mark.parametrize("suffix", FORMATS)
def test_report_after_a_resume_is_that_of_an_unbroken_run(suffix):
    Path("in.csv").write_text("question,lat,lon\n,60.168,24.95\n,151,0\nWhere is the nearest pharmacy?,60.17,24.94\n")
    interrupt(f"out.{suffix}")
    assert run_batch("in.csv", f"out.{suffix}", report="resumed.html").resumed == 2
    run_batch("in.csv", "whole.jsonl", report="whole.html")
    page = Path("resumed.html").read_text(encoding="utf-8")
    assert page == Path("whole.html").read_text(encoding="utf-8")
    assert [words in page for words in ("Kaivokatu", "did you swap them?", "SELECT")] == [True] * 3


def test_rows_past_those_shown_in_full_are_read_back_from_csv(monkeypatch):
    for module in ("geosdk.batch.reporting", "geosdk.report.page"):
        monkeypatch.setattr(f"{module}.ROWS_IN_FULL", 0)
    Path("in.csv").write_text("question,lat,lon\n,60.168,24.95\n,151,0\n-Where is the nearest pharmacy?,60.17,24.94\n")
    for name in ("out.csv", "out.jsonl"):
        run_batch("in.csv", name, report=f"{name}.html")
    flat, whole = (Path(f"{name}.html").read_text(encoding="utf-8") for name in ("out.csv", "out.jsonl"))
    assert flat.partition("<footer>")[0] == whole.partition("<footer>")[0]


def test_report_that_cannot_be_written_is_refused_before_the_run():
    with pytest.raises(InputError, match="folder exists"):
        run_batch("in.csv", "out.csv", report="absent/out.html")
    assert list(Path().glob("out*")) == []


def test_run_is_not_resumed_with_another_trust_in_the_language_model():
    interrupt("out.csv", allow_llm_answers=True)
    with pytest.raises(InputError, match="with --allow-llm-answers;"):
        run_batch("in.csv", "out.csv")


def test_run_is_not_resumed_in_other_units():
    interrupt("out.jsonl", units="imperial")
    with pytest.raises(InputError, match="begun with --units imperial"):
        run_batch("in.csv", "out.jsonl")


def test_memory_is_flat_at_ten_times_the_rows():
    def peak_bytes(count):
        Path("in.csv").write_text("photo\n" + "".join(f"absent-{number}.jpg\n" for number in range(count)))
        tracemalloc.start()
        assert run_batch("in.csv", "out.jsonl", overwrite=True).rows == count
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("geosdk._photo_cache.REMEMBERED_RESULTS", 50)
        peak_bytes(10)
        assert peak_bytes(2000) < peak_bytes(200) + 200_000


@pytest.mark.parametrize("suffix", FORMATS)
def test_output_of_format_1_is_still_resumed(suffix):
    """These files were written by the first release. Never write them again."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    begun = Path(f"out.{suffix}").read_bytes()
    summary = run_batch("in.jsonl", f"out.{suffix}")
    assert (summary.resumed, [int(row["row"]) for row in rows_of(f"out.{suffix}")]) == (3, [1, 2, 3, 4])
    assert Path(f"out.{suffix}").read_bytes().startswith(begun)


def test_rows_of_format_1_still_load_as_results():
    rows = rows_of(str(STORED / "out.jsonl"))
    results = [model(**row) for model, row in zip((Location, Answer, Failure), rows, strict=True)]
    assert [result.status for result in results] == ["located", "answered", "error"]
    stored_columns = tuple(rows_of(str(STORED / "out.csv"))[0])
    assert COLUMNS[: len(stored_columns)] == stored_columns
