"""The guidebook's tables, against the world snapshot that they describe. No bundle is needed."""

import re
import unicodedata
from collections import Counter, defaultdict

import pyoxigraph as ox
import pytest
from kb_samples import rows, small_world, turtle

from geosdk.reason.operators.guidebook import PHRASES
from geosdk.setup import snapshots
from geosdk.storage.change import change
from geosdk_snapshots.dbpedia.ontology import resource
from geosdk_snapshots.guidebook import tables
from geosdk_snapshots.statements import LABEL, TYPE, lexical, open_snapshot, term
from geosdk_snapshots.world import tables as world_tables

COUNTRIES, PHRASE_ROWS = ([row for _, row in tables.rows(tables.DATA / f"{it}.csv")] for it in ("countries", "phrases"))
RECORDED = set(map(term, ("dbo:areaTotal", "dbo:height", "dbo:highestPlace", "gs:tallestBuilding")))
WORLD_TABLES = {"dishes": ["dishes"], "festivals": ["festivals"], "landmarks": ["landmarks", "skyscrapers"]}


@pytest.fixture(scope="module")
def world():
    wanted = {TYPE, *RECORDED, *map(term, ("gs:speedUnit", "gs:mainLanguage", "dbo:currency", "gs:voltage"))}
    found = defaultdict(lambda: defaultdict(list))
    with open_snapshot(snapshots.BUILT / "world.nq.xz") as lines:
        for line in lines:
            subject, predicate, rest = line.split(" ", 2)
            if predicate in wanted:
                found[subject][predicate].append(rest.rpartition(" <")[0])
    return dict(found)


def test_every_title_is_an_entity_of_the_world_or_a_new_one(world):
    facts = tables.facts()
    classes = (TYPE, term("gs:tallyClass"))
    objects = [value for stated in facts.values() for name in stated.keys() - classes for value in stated[name]]
    own = {subject for subject, stated in facts.items() if LABEL in stated or term("gs:tallyClass") in stated}
    assert sorted({*facts, *(value for value in objects if value[0] == "<")} - world.keys() - own) == []
    assert sorted(own & world.keys()) == []


def test_records_only_fill_gaps(world):
    """The guidebook is laid beside the world, so a second value would not replace the first."""
    stated = [(subject, name) for subject, facts in tables.facts().items() for name in facts.keys() & RECORDED]
    assert len(stated) > 100
    assert [(subject, name) for subject, name in stated if name in world.get(subject, ())] == []


def test_things_are_those_of_the_world_tables_and_stand_once():
    for table in (it for it in tables.tables() if it.parent.name == "landmarks" or it.stem in WORLD_TABLES):
        kinds = WORLD_TABLES.get(table.parent.name) or WORLD_TABLES[table.stem]
        known = {row["title"] for kind in kinds for row in world_tables.rows(kind)}
        titles = Counter(row["title"] for _, row in tables.rows(table))
        assert [title for title, count in titles.items() if title not in known or count > 1] == [], table


def test_every_country_has_one_row():
    assert sorted(row["title"] for row in COUNTRIES) == sorted(row["title"] for row in world_tables.rows("countries"))


def test_rows_agree_with_the_world_on_units_money_and_mains(world):
    for row in COUNTRIES:
        held = world[resource(row["title"])]
        assert not row["speed_unit"] or [row["speed_unit"]] == list(map(lexical, held[term("gs:speedUnit")])), row
        others = map(resource, row["other_currencies"].partition(";")[0].split("|"))
        assert set(others).isdisjoint(held[term("dbo:currency")]), row
        assert not row["voltages"] or lexical(held[term("gs:voltage")][0]) in row["voltages"].split("|"), row


def test_speed_limits_rise_from_town_to_motorway():
    for row in COUNTRIES:
        cells = [
            row[road].partition(";")[0].replace("none", "999") for road in ("town", "rural", "motorway") if row[road]
        ]
        highest = [max(map(int, cell.split("-"))) for cell in cells]
        assert highest == sorted(highest), row


def test_phrases_are_known_ones_and_romanised_where_the_script_is_not_latin(world):
    keys = Counter((row["language"], row["country"], row["phrase"]) for row in PHRASE_ROWS)
    assert (max(keys.values()), {key[2] for key in keys}) == (1, {word.removesuffix("_word") for word in PHRASES})
    for row in PHRASE_ROWS:
        scripts = {unicodedata.name(letter).split()[0] for letter in row["text"] if letter.isalpha()}
        assert bool(scripts - {"LATIN", "MODIFIER"}) == bool(row["romanised"]), row
        assert not (row["romanised"] and re.search("[A-Za-z]", row["text"])), row
        if row["country"]:
            assert world[resource(row["country"])][term("gs:mainLanguage")] == [resource(f"{row['language']} language")]


def test_snapshot_is_valid_rdf_in_one_graph_and_always_the_same_bytes(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        tables.write(tmp_path / folder / "guidebook.nq.gz")
    with open_snapshot(tmp_path / "a" / "guidebook.nq.gz") as lines:
        assert {str(quad.graph_name) for quad in ox.parse(lines.read(), ox.RdfFormat.N_QUADS)} == {tables.GRAPH}
    assert (tmp_path / "a" / "guidebook.nq.gz").read_bytes() == (tmp_path / "b" / "guidebook.nq.gz").read_bytes()


@pytest.mark.parametrize(("old", "new"), [(",yes,", ",maybe,"), (",130,", ",fast,"), (",130,", ",130,,")])
def test_bad_cell_is_named_with_its_line(tmp_path, monkeypatch, old, new):
    header, *lines = (tables.DATA / "countries.csv").read_text("utf-8").splitlines()
    austria = next(line for line in lines if line.startswith("Austria,"))
    (tmp_path / "countries.csv").write_text(f"{header}\n{austria.replace(old, new)}\n", "utf-8")
    monkeypatch.setattr(tables, "DATA", tmp_path)
    with pytest.raises(ValueError, match=r"countries\.csv, line 2"):
        tables.facts()


@pytest.fixture
def undeclined(tmp_path, monkeypatch):
    """A small world that has no guidebook yet, and a guidebook of one row."""
    bundle = small_world(tmp_path, monkeypatch)
    with change(bundle.path) as pending:
        pending.manifest.declined.remove("guidebook")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "sights.csv").write_text("title,description\nLouvre,A museum.\n")
    monkeypatch.setattr(tables, "DATA", tmp_path / "data")
    return bundle


SUMMARIES = "SELECT ?text { GRAPH ?source { dbr:Louvre gs:summary ?text } ?source gs:modelWritten true }"


def test_set_up_follows_the_tables_until_the_guidebook_is_removed(undeclined):
    assert rows(undeclined.setup(), SUMMARIES) == ["A museum."]
    (tables.DATA / "sights.csv").write_text("title,description\nLouvre,A palace.\n")
    assert rows(undeclined.setup(), SUMMARIES) == ["A palace."]
    undeclined.remove_snapshot("guidebook")
    assert rows(undeclined.setup(), SUMMARIES) == []


def test_own_snapshot_of_that_name_is_kept_and_set_up_says_how_to_have_both(undeclined, tmp_path, capsys):
    undeclined.add_rdf(turtle(tmp_path / "guidebook.ttl", "dbr:Paris dbo:populationTotal 7 ."))
    assert rows(undeclined.setup(), "SELECT ?people { dbr:Paris dbo:populationTotal ?people }") == ["7"]
    assert "geosdk kb remove guidebook" in capsys.readouterr().err
    undeclined.remove_snapshot("guidebook")
    assert rows(undeclined.setup(), SUMMARIES) == ["A museum."]
