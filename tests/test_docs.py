"""The manual is true of the code: its Python runs, its commands parse, and its links lead somewhere."""

import doctest
import inspect
import io
import json
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pillow_heif
import pytest
from PIL import Image
from pydantic import BaseModel
from typer.main import get_command

import geosdk
from geosdk.cli import app, text

ROOT = Path(__file__).parent.parent
PHOTO = ROOT / "examples" / "summer-palace.jpg"
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "NOTICE.md", *sorted((ROOT / "docs").glob("*.md"))]
}
FENCE = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.M | re.S)
# Begins a block that needs a GPU, a download or a large file. It is compiled, and not run.
NOT_RUN = "# Needs "
# Typer's own, pip's and a benchmark's.
OTHER_FLAGS = {"--help", "--no-cache-dir", "--likeness"}
CLI = get_command(app)


class Block(NamedTuple):
    """``file`` follows the language in the fence, for a file that the page's Python reads."""

    page: str
    language: str
    file: str
    code: str


BLOCKS = [Block(page, *found) for page, markdown in PAGES.items() for found in FENCE.findall(markdown)]


def prose(page):
    return FENCE.sub("", PAGES[page])


def commands(group=CLI, above="geosdk"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{above} {name}")
        else:
            yield f"{above} {name}", command


COMMANDS = dict(commands())


def command_lines():
    """Those in blocks, where a quoted argument may span lines."""
    line = re.compile(r"""^(?:\$ |env/bin/)?(geosdk (?:'[^']*'|"[^"]*"|[^\n'"])*)""", re.M)
    return [found for block in BLOCKS if not block.language for found in line.findall(block.code)]


def split_command(line):
    words, command = shlex.split(line, comments=True)[1:], CLI
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    return command, words


def flags(command):
    """Each option's spellings."""
    spellings = ({*it.opts, *it.secondary_opts} for it in command.params)
    return [names for names in spellings if any(name.startswith("--") for name in names)]


def anchors(markdown):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", markdown), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:  # another file system
        shutil.copy2(source, target)


@pytest.fixture(scope="module")
def readers_folder(bundle_path, tmp_path_factory):
    """The files that the manual speaks of, and a bundle that may be changed."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(bundle_path, folder / "bundle", copy_function=link_or_copy, ignore=lambda *_: [".geosdk.lock"])
    for name in ("examples/summer-palace.jpg", "photos/palace.jpg"):
        (folder / name).parent.mkdir()
        shutil.copy(PHOTO, folder / name)
    (folder / "photos" / "cut-off.jpg").write_bytes(PHOTO.read_bytes()[:2000])
    with Image.open(PHOTO) as image:
        pillow_heif.from_pillow(image).save(folder / "trip.heic", enc_params={"preset": "ultrafast"})
    Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50).save(folder / "belem.jpg")
    for block in BLOCKS:
        if block.file:
            (folder / block.file).write_text(block.code, encoding="utf-8")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def as_reader(readers_folder, monkeypatch):
    monkeypatch.chdir(readers_folder)
    monkeypatch.setenv("GEOSDK_BUNDLE", str(readers_folder / "bundle"))


@pytest.fixture
def run_example(as_reader, monkeypatch, capsys):
    def run(name, *arguments, stdin=""):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr()

    return run


@pytest.mark.usefixtures("as_reader")
@pytest.mark.parametrize("block", [it for it in BLOCKS if it.language == "python"], ids=lambda it: it.page)
def test_python_runs_and_gives_the_output_shown(block):
    if block.code.startswith(">>>"):
        session = doctest.DocTestParser().get_doctest(block.code, {}, block.page, block.page, 0)
        assert doctest.DocTestRunner(verbose=False).run(session).failed == 0
    else:
        code = compile(block.code, block.page, "exec")
        if not block.code.startswith(NOT_RUN):
            exec(code, {})


def test_demo_gives_the_answer_shown(geo):
    answer = geo.ask("Which neighbour of this country has the most people?", PHOTO)
    assert text.answer(answer).splitlines()[0] in PAGES["README.md"].splitlines()


def test_sparql_example_gives_its_rows(geo):
    (line,) = (it for it in command_lines() if it.startswith("geosdk sparql"))
    assert len(geo.sparql(shlex.split(line)[2])) == 3


def test_app_answers_and_saves_its_report(run_example):
    printed = run_example("app.py", "examples/summer-palace.jpg", "What is the capital of this country?")
    assert "Taken in China" in printed.out
    assert "Beijing" in printed.out
    assert "What is the capital of this country?" in Path("report.html").read_text(encoding="utf-8")


def test_travel_device_gives_a_heading_after_a_bad_question(run_example):
    printed = run_example("travel_device.py", "60.17", "24.94", stdin=f"{'?' * 3000}\n\nWhere is the nearest pharmacy?")
    assert "Helsinki" in printed.out
    assert re.search(r"Head \d+° for 0\.\d\d km: Yliopiston Apteekki", printed.out)
    assert "characters" in printed.err


def test_travel_device_follows_a_conversation_and_lists_what_is_open(run_example):
    lines = "Where is the nearest pharmacy?\nwhen does it close\nopen cafes\nfix 48.85,2.35"
    printed = run_example("travel_device.py", "60.17", "24.94", "--when", "2027-07-15T21:30", stdin=lines)
    assert "closes at midnight today" in printed.out
    assert re.search(r"Open now, by the map:\n  Head \d+° for 0\.\d\d km: Espresso House", printed.out)
    assert "You are in Paris" in printed.out


def test_batch_job_goes_on_after_a_bad_photo(run_example):
    printed = run_example("batch_job.py", "photos", "places.geojson")
    (feature,) = json.loads(Path("places.geojson").read_text(encoding="utf-8"))["features"]
    assert (printed.out.split(), feature["properties"]["country"]) == (["1", "China"], "China")
    assert "cut-off.jpg" in printed.err


def test_library_job_files_each_photo_under_its_place(run_example):
    printed = run_example("library_job.py", "photos", "library.sqlite")
    assert (printed.out.split()[-2:], "cut-off.jpg" in printed.err) == (["1", "China"], True)
    assert Path("library.sqlite").stat().st_size


@pytest.mark.parametrize("line", command_lines(), ids=lambda line: line[:40])
def test_command_line_parses(line):
    command, words = split_command(line)
    assert command in COMMANDS.values()
    command.make_context("geosdk", words)


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_in_prose_exist(page):
    """A sentence may leave out a command's arguments, or name only its group."""
    for line in re.findall(r"`(geosdk\s[^`]*)`", prose(page)):
        command, words = split_command(line)
        assert command in COMMANDS.values() or not words or words[0].isupper(), line
        assert {word for word in words if word.startswith("--")} <= set().union(*flags(command)), line
    known = OTHER_FLAGS.union(*(it for command in [CLI, *COMMANDS.values()] for it in flags(command)))
    assert set(re.findall(r"`(--[a-z-]+)", prose(page))) <= known


@pytest.mark.parametrize("name", COMMANDS)
def test_cli_page_lists_exactly_the_options_of_each_command(name):
    rows = [line.split(" | ") for line in PAGES["docs/cli.md"].splitlines() if line.startswith("| `")]
    (own,) = (row[-1] for row in rows if re.search(rf"`{name}\b", row[0]))
    listed, real = set(re.findall(r"`(--[a-z-]+)", own)), flags(COMMANDS[name])
    for_all = set()
    for option, takers, *_ in (row for row in rows if row[0].startswith("| `--")):
        if takers.startswith("All"):
            for_all.update(re.findall(r"--[a-z-]+", option))
        elif f"`{name.removeprefix('geosdk ')}`" in takers:
            listed.update(re.findall(r"--[a-z-]+", option))
    assert listed <= set().union(*real)
    assert [names for names in real if not names & (listed | for_all)] == []


def test_api_page_names_every_call_and_field():
    calls = [name for kind in (geosdk.GeoReasoner, geosdk.Bundle) for name in vars(kind) if name[0] != "_"]
    exported = [getattr(geosdk, name) for name in geosdk.__all__]
    results = [it for it in exported if issubclass(it, BaseModel) and it.__module__ == "geosdk.results"]
    fields = [name for result in results for name in result.model_fields]
    arguments = [name for call in ("__init__", "locate", "ask") for name in parameters(geosdk.GeoReasoner, call)]
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose("docs/api.md")))))
    assert {*calls, *fields, *arguments} - named == set()


def parameters(kind, call):
    return list(inspect.signature(getattr(kind, call)).parameters)[1:]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.read_text(encoding="utf-8")), link


def test_files_in_the_map_of_the_papers_exist():
    homes = [ROOT, ROOT / "geosdk" / "locate", ROOT / "geosdk" / "reason"]
    files = re.findall(r"`(\w+/[\w/.]+|\w+\.py)`", PAGES["docs/architecture.md"])
    assert [file for file in files if not any((home / file).exists() for home in homes)] == []
