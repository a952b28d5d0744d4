"""The positions and dates of a manifest as other programs write them, and what a batch shows of the disk."""

import json
from pathlib import Path

import pytest
from format_samples import SYDNEY, with_gps

from geosdk import Entry, InputError
from geosdk.batch import run_batch
from geosdk.batch.dates import to_iso
from geosdk.batch.sources import JobSource
from geosdk.setup.indexing.listing import list_source

NEW_YORK = (40.6892, -74.0445)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, bundle_path):
    monkeypatch.setenv("GEOSDK_BUNDLE", str(bundle_path.absolute()))
    monkeypatch.chdir(tmp_path)


def manifest(text):
    Path("in.csv").write_text(text, encoding="utf-8")
    return Path("in.csv").absolute()


def output_of(source, **options):
    run_batch(source, "out.jsonl", **options)
    return [json.loads(line) for line in Path("out.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize(
    ("columns", "cells", "position"),
    [
        ("GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef", "40.6892,N,74.0445,W", NEW_YORK),
        ("GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef", "40.6892,North,-74.0445,West", NEW_YORK),
        ("GPSLatitude,GPSLongitude,GPSLongitudeRef", '"40 deg 41\' 21.12""","74 deg 2\' 40.20""",west', NEW_YORK),
        ("EXIF:GPSLatitude,EXIF:GPSLongitude,EXIF:GPSLongitudeRef", "40.6892,74.0445,W", NEW_YORK),
        ("GPSPosition", "40.6892 -74.0445", NEW_YORK),
        ("position", '"geo:40.6892,-74.0445"', NEW_YORK),
        ("lat,lon", "0,-74.0445", (0, -74.0445)),
        ("GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef", "0,Unknown (),0.0,Unknown ()", None),
        ("at", '"0,0"', None),
        ("lat,lon", "NaN,-", None),
    ],
)
def test_batch_and_index_read_a_row_alike(columns, cells, position):
    path = manifest(f"SourceFile,{columns}\na.jpg,{cells}\n")
    (job,), (offer,) = JobSource(path), list_source(path, None).offers
    assert (job.fault, job.at) == (None, pytest.approx(position))
    assert (offer.entry.lat, offer.entry.lon) == (job.at or (None, None))


def test_hemisphere_of_the_other_axis_is_refused():
    (job,) = JobSource(manifest("lat,lat_ref,lon,lon_ref\n74,W,40,N\n"))
    assert "'W' is not a hemisphere" in job.fault


def test_zeros_leave_the_photo_its_own_fix():
    Path("a.jpg").write_bytes(with_gps(SYDNEY))
    located, alone = output_of(manifest("photo,lat,lon\na.jpg,0,0\n,0,0\n"))
    assert (located["source"], located["place"]["country"]) == ("exif", "Australia")
    assert "0,0 stands for no fix" in alone["message"]


def test_shared_exiftool_manifest_is_located_where_it_says(shared):
    rows = output_of(shared / "cases" / "exiftool.csv")
    assert [(row["place"]["country_code"], row["source"]) for row in rows] == [
        ("AU", "given"),
        ("US", "given"),
        ("PT", "given"),
        ("PT", "exif"),
    ]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((typed, "2027-07-14") for typed in ("14/07/2027", "7/14/27", "July 14, 2027", "14-JUL-2027", "2027/7/14")),
        ("01.02.2027", "2027-02-01"),
        ("2027/02/01", "2027-02-01"),
        ("03/03/2027", "2027-03-03"),
        ("2027:02:01 09:30:00", "2027-02-01T09:30:00"),
        ("7/14/2027 12:00 AM", "2027-07-14T00:00:00"),
        ("14 Jul 2027 09:30 GMT+2", "2027-07-14T09:30:00+02:00"),
        ("2027-07-14 09:30 UTC", "2027-07-14T09:30:00+00:00"),
    ],
)
def test_date_is_read_as_it_was_spelled(typed, meant):
    assert to_iso(typed) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("01/02/2027", "could be 2027-01-02 or 2027-02-01"),
        *(
            (typed, "not a date")
            for typed in ("July 2027", "14 July", "09:30", "46582", "1712051200", "soon", "31/02/2027")
        ),
        ("14 Jul 2027 09:30 IST", "not a date"),
    ],
)
def test_date_that_is_partial_or_reads_two_ways_is_refused(typed, cause):
    with pytest.raises(InputError, match=cause):
        to_iso(typed)


def test_date_and_time_columns_are_the_moment_of_a_question():
    rows = ["Q?,,14.07.2027,", "Q?,,14.07.2027,9:30 pm", "Q?,2028-01-01,14.07.2027,", "Q?,,,", ",,01/02/2027,"]
    jobs = list(JobSource(manifest("photo,question,when,Date,Time\n" + "".join(f"a.jpg,{row}\n" for row in rows))))
    assert [job.when for job in jobs] == ["2027-07-14", "2027-07-14T21:30:00", "2028-01-01", None, None]
    assert not any(job.fault for job in jobs)


@pytest.mark.parametrize(
    ("others", "meant"),
    [("14/07/2027", "2027-02-01"), ("7/14/2027", "2027-01-02"), ("2027-07-14", None), ("14/7/27\nQ?,7/14/27", None)],
)
def test_other_rows_settle_the_order_of_day_and_month(others, meant):
    first, *_ = JobSource(manifest(f"question,date\nQ?,01/02/2027\nQ?,{others}\n"))
    assert (first.when, "could be" in (first.fault or "")) == (meant, meant is None)


def test_date_column_changes_the_answer():
    rows = output_of(
        manifest("lat,lon,date\n48.85,2.35,2027-01-14\n48.85,2.35,2027-07-14\n"), questions=["What season is it?"]
    )
    assert [row["values"][0].lower() for row in rows] == ["winter", "summer"]


@pytest.mark.parametrize("source", ["trip", "trip/in.csv"])
@pytest.mark.parametrize("out", ["out.csv", "out.jsonl", "out.geojson"])
def test_failures_show_no_folder_above_the_source(tmp_path, source, out):
    Path("trip/day 1").mkdir(parents=True)
    Path("trip/day 1/cut.jpg").write_bytes(with_gps(SYDNEY)[:900])
    Path("trip/in.csv").write_text("photo,lat,lon\nday 1/cut.jpg,,\ngone.jpg,1,2\na.jpg,151,0\na.jpg,1,2,3\n")
    run_batch(tmp_path / source, out, report="out.html")
    for name in (out, "out.html"):
        text = Path(name).read_text(encoding="utf-8")
        assert "day 1/cut.jpg is cut off" in text
        assert tmp_path.name not in text


def test_report_cuts_full_paths_to_their_names(geo, tmp_path):
    gone, cut, whole = (tmp_path / name for name in ("gone, for good.jpg", "cut.jpg", "a.jpg"))
    cut.write_bytes(with_gps(SYDNEY)[:900])
    whole.write_bytes(with_gps(SYDNEY))
    *failures, located = geo.locate_many([gone, [whole, cut], whole])
    page = geo.report([*failures, Entry(located, gone), Entry(located, whole, str(whole))]).html
    assert (page.count("gone, for good.jpg does not exist"), "cut.jpg is cut off" in page) == (2, True)
    assert tmp_path.name not in page
