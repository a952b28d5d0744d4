import shutil
from pathlib import Path

import pytest

from geosdk.errors import InputError
from geosdk.evaluate.explanations import cider, distinct
from geosdk.evaluate.locate import LocateReport, evaluate_locate, names_match
from geosdk.evaluate.photo_sets import read_photo_set

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"


@pytest.mark.parametrize(
    "content",
    [
        "file,lat,lon,country\nday 1/é.jpg,-22.5,17.1,NA\n".encode(),
        "File;Latitude;Longitude;Country\r\n\r\nday 1\\é.jpg;-22,5;17,1;na\r\n".encode("utf-8-sig"),
        "My trip\nFILE\tLAT\tLON\tCOUNTRY\nday 1/é.jpg\t-22.5\t17.1\tNA".encode("utf-16"),
        'lon, lat, country, file\r17.1, -22.5, NA,"day 1/é.jpg"\r,,,\r'.encode("cp1252"),
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content)
    (photo,) = read_photo_set(tmp_path)
    assert (photo.path, photo.position, photo.country) == (tmp_path / "day 1" / "é.jpg", (-22.5, 17.1), "NA")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"", "no header"),
        (EXAMPLE.read_bytes(), "no header"),
        (b"file,lat,lon\n", "no photos"),
    ],
    ids=["missing", "empty", "a photo", "no rows"],
)
def test_unusable_labels_are_refused_with_their_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "labels.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_photo_set(tmp_path)


def test_report_scores_what_it_can_and_lists_the_rest(geo, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "a.jpg")
    rows = ["a.jpg,39.99,116.27,", "a.jpg,48.86,2.35,FR", "a.jpg,,,CN", "gone.jpg,1,2,", "a.jpg,151,-33,", "a.jpg,x,,"]
    (tmp_path / "labels.csv").write_text("\n".join(["file,lat,lon,country", *rows]))
    report = evaluate_locate(geo, tmp_path)
    assert report.n == 3
    assert [failure.error for failure in report.skipped] == ["PhotoError", "InputError", "InputError"]
    assert (report.within_km[2500].n, report.within_km[2500].percent) == (2, 50)
    assert (report.accuracy["country"].n, report.accuracy["country"].percent) == (3, 66.7)
    assert "3 scored, 3 skipped" in report.table()
    assert LocateReport.model_validate_json(report.model_dump_json()) == report


def test_row_with_no_label_is_skipped_and_no_folder_is_shown(geo, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "a.jpg")
    rows = ["a.jpg,,,CN", "a.jpg,,,", "a.jpg,0,0,", "a.jpg,NaN,NaN,unknown", "gone.jpg,1,2,"]
    (tmp_path / "labels.csv").write_text("\n".join(["file,lat,lon,country", *rows]))
    report = evaluate_locate(geo, tmp_path, effort="fast")
    assert (report.n, ["no label" in failure.message for failure in report.skipped]) == (1, [True] * 3 + [False])
    assert tmp_path.name not in report.model_dump_json()


def test_set_with_no_readable_photo_is_an_error(geo, tmp_path):
    (tmp_path / "labels.csv").write_text("file,lat,lon\ngone.jpg,1,2\n")
    with pytest.raises(InputError, match=r"gone\.jpg does not exist"):
        evaluate_locate(geo, tmp_path)


@pytest.mark.parametrize(
    ("said", "truth", "matches"),
    [
        ("São Paulo", "Sao Paulo State", True),
        ("Marrakesh", "Marrakech", True),
        ("Austria", "Australia", False),
        ("Virginia", "West Virginia", False),
        (None, "Paris", False),
    ],
)
def test_names_match_loosely_but_not_across_places(said, truth, matches):
    assert names_match(said, truth) == matches


def test_ablation_scores_each_stage_and_the_table_may_name_the_levels(geo, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "a.jpg")
    (tmp_path / "labels.csv").write_text("file,country,street\na.jpg,china,Xinjiangongmen Road\n")
    report = evaluate_locate(geo, tmp_path, ablate=True)
    assert (report.fuzzy_match["country"].percent, report.fuzzy_match["street"].percent) == (100, 0)
    assert list(report.ablation) == ["scene", "+signs", "+clues", "+knowledge", "+detector"]


def test_cider_and_distinct_reward_the_rare_words_and_variety():
    references = [text.split() for text in ("a red bus on the left", "a tall palm on the beach")]
    assert cider(references, references) == pytest.approx(1)
    assert cider(references[::-1], references) == 0
    assert distinct([["a", "b"], ["a", "b"]], 1) == 0.5


def test_row_with_decimal_commas_between_commas_is_no_position(tmp_path):
    (tmp_path / "labels.csv").write_text("file,lat,lon\na.jpg,48,85,2,29\n")
    (photo,) = read_photo_set(tmp_path)
    assert photo.position is None
    assert "5 cells under 3 headings" in photo.fault
