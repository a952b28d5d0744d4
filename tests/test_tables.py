import tracemalloc

import pytest

from geosdk import InputError
from geosdk._csv import MAX_FILE_BYTES, read_table, to_number, to_path

HEADINGS = {"photo": ("photo", "file"), "lat": ("lat", "latitude"), "note": ("note",)}
PLAIN = "photo,lat\nKöln.jpg,50.94\nb.jpg,-33.86\n"


@pytest.fixture
def read(tmp_path):
    def rows(content, *required):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_table(path, HEADINGS, *required or [["photo"]]))

    return rows


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n,\n")),
        *(PLAIN.replace(",", delimiter) for delimiter in (";", "\t", "|", ", ")),
        "sep=;\nphoto;lat\nKöln.jpg;50,94\nb.jpg;−33,86",
        'Photo\nTrip, 2026\n\n Latitude (°) ,size,FILE\n"50,94",1,"Köln.jpg" \n-33.86,2,b.jpg,,\n',
        "photo,lat\nKöln.jpg,50.94\nphoto,lat\nb.jpg,-33.86\n",
    ],
)
def test_table_reads_the_same_however_it_was_saved(read, content):
    rows = [(row["photo"], to_number(row["lat"], "lat"), row["note"], row.fault) for row in read(content)]
    assert rows == [("Köln.jpg", 50.94, "", None), ("b.jpg", -33.86, "", None)]


def test_rows_know_the_line_that_they_begin_on(read):
    rows = read('Title\nphoto,note\n\na.jpg,"two\nlines"\nb.jpg\n')
    assert [(row.line, row["note"], row["lat"]) for row in rows] == [(4, "two\nlines", ""), (6, "", "")]


def test_single_column_keeps_its_commas(read):
    assert read("photo\nRome, day 1.jpg\n")[0]["photo"] == "Rome, day 1.jpg"


def test_first_alias_wins(read):
    assert read("file,photo\na,b\n")[0]["photo"] == "b"


@pytest.mark.parametrize(("line", "cause"), [("a.jpg,50,94", "3 cells under 2"), ('"a.jpg,1', "never closes")])
def test_bad_row_has_a_fault_and_the_rest_go_on(read, line, cause):
    bad, *rest = read(f'photo,lat\n{line}\nb.jpg,2\n"c.jpg",3\n')
    assert "Line 2 of" in bad.fault
    assert cause in bad.fault
    assert [(row.line, row["photo"], row.fault) for row in rest] == [(3, "b.jpg", None), (4, "c.jpg", None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a.jpg,1\n", "begins with 'a.jpg,1' and has no header that names photo and lat, or note"),
        ("photo\na.jpg\n", "no header"),
        ("photo,lat,lat\n", "two columns named 'lat'"),
        (b"PK\x03\x04rest", "save it as CSV"),
        (bytes(range(256)), "no header"),
    ],
)
def test_unusable_file_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, ["photo", "lat"], ["note"])


def test_missing_file_raises_before_the_first_row(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "none.csv", HEADINGS)


@pytest.mark.parametrize(("text", "number"), [("1,5", 1.5), ("-1.5E+1", -15), ("'-2", -2), ("４８.５°", 48.5)])
def test_number_is_read_as_typed(text, number):
    assert to_number(text, "lat") == number


@pytest.mark.parametrize("text", ["nan", "inf", "1,234.5", "#N/A", "1_0", "48 N"])
def test_other_text_is_not_a_number(text):
    with pytest.raises(InputError, match=r"\(lat\) is not a number"):
        to_number(text, "lat")


@pytest.mark.parametrize("text", ["trip/é.jpg", "trip\\é.jpg", ".\\trip\\e\u0301.jpg", "C:\\Users\\Ann\\trip\\é.jpg"])
def test_path_from_another_system_is_found(tmp_path, text):
    (tmp_path / "trip").mkdir()
    (tmp_path / "trip" / "é.jpg").touch()
    assert to_path(text, tmp_path).samefile(tmp_path / "trip" / "é.jpg")


@pytest.mark.xfail(strict=True, reason="charset-normalizer reads the whole file to find its encoding")
def test_long_table_is_not_held_in_memory(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("photo,note\n" + f"a.jpg,{'x' * 500}\n" * 10_000)
    tracemalloc.start()
    count = sum(1 for _ in read_table(path, HEADINGS))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak_bytes < path.stat().st_size / 5


def test_rows_of_a_long_table_are_streamed_once_it_is_open(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("photo,note\n" + f"a.jpg,{'x' * 500}\n" * 10_000)
    tracemalloc.start()
    next(rows := read_table(path, HEADINGS))
    tracemalloc.reset_peak()
    count = sum(1 for _ in rows)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 9_999
    assert peak_bytes < path.stat().st_size / 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "name", ["São Paulo", "Ærø", "l’été", "Þingvellir", "48°51'", "€5", "\x1b[1mSão\x1b[0m", "coding: latin_1 “€”"]
)
@pytest.mark.parametrize("plain_rows", [0, 5000])
def test_one_accent_is_read_right_however_late_it_comes(read, encoding, name, plain_rows):
    text = "photo,lat,note\n" + "a.jpg,1,plain\n" * plain_rows + f"b.jpg,50.94,{name}\n"
    assert read(text.encode(encoding))[-1]["note"] == name


def test_names_in_another_code_page_do_not_cost_the_other_cells(read):
    assert read("photo,lat,note\na.jpg,46.2,Genève\n".encode("mac_roman"))[0]["lat"] == "46.2"


def test_table_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "film.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_table(tmp_path / "film.csv", HEADINGS)


def test_number_too_large_for_a_float_is_refused():
    with pytest.raises(InputError, match="not a number"):
        to_number("1e449", "lat")


def test_path_with_a_zero_byte_is_left_for_its_reader_to_refuse(tmp_path):
    assert to_path("~\0a.jpg", tmp_path) == tmp_path / "~\0a.jpg"
