import io

import pytest
from photo_samples import EXAMPLE, lakeside, written
from PIL import Image

from geosdk.locate.signs.countries import SignHints
from geosdk.locate.signs.ocr import Lettering, Ocr, letterings
from geosdk.locate.signs.toponyms import read_names
from geosdk.locate.views import WHOLE, Shot, View
from geosdk_runtime.onnx.session import Compute


def sign(text, beside=""):
    return Lettering(View(Shot(Image.new("RGB", (8, 8)))), text, WHOLE, beside, on_plate=True, is_overlay=False)


@pytest.mark.parametrize(
    ("text", "kind", "country", "not_country"),
    [
        ("www.piekarnia-nowak.pl", "domain", "PL", "DE"),
        ("info@smith.co.za", "domain", "ZA", "CO"),
        ("Tel. +351 21 342 1234", "phone", "PT", "ES"),
        ("0049 30 1234567", "phone", "DE", "AT"),
        ("ラーメン", "script", "JP", "CN"),
        ("ΦΑΡΜΑΚΕΙΟ", "script", "GR", "RU"),
        ("Sortie interdit", "language", "FR", "GB"),
        ("Großhandel", "letters", "DE", "NL"),
        ("ALBERT HEIJN", "brand", "NL", "US"),
    ],
)
def test_sign_speaks_for_its_countries(knowledge, text, kind, country, not_country):
    countries = {hint.kind: hint.countries for hint in SignHints(knowledge).of([sign(text)])}[kind]
    assert country in countries
    assert not_country not in countries


@pytest.mark.parametrize("text", ["www.example.com", "www.stream.tv", "20 000 000 000", "St.No 4", "口", ""])
def test_text_of_no_country_gives_no_hint(knowledge, text):
    assert not SignHints(knowledge).of([sign(text)])


@pytest.mark.parametrize(
    ("text", "beside", "found"),
    [
        ("MÜNCHEN", "", [("Munich", True, None)]),
        ("Welcome to New York", "", [("New York City", True, None)]),
        ("Lyon 45 km", "", [("Lyon", True, 45)]),
        ("Boston Marathon", "", [("Boston", False, None)]),
        ("Mannerheimintie 12", "Mannerheimvägen", [("Mannerheimintie", True, None)]),
        ("Café Paris", "", []),
        ("PARIS", "Boulangerie", []),
        ("Oxford Street", "", []),
        ("Madrid 620", "", []),
    ],
)
def test_name_counts_unless_it_is_borrowed_or_far(knowledge, text, beside, found):
    toponyms = [it for it in read_names([sign(text, beside)], knowledge).toponyms if not it.is_everyday]
    assert [(it.things[0].name, it.is_whole, it.away_km) for it in toponyms] == found


def test_plate_is_a_sign_and_text_over_the_photo_is_not():
    image = written(written(Image.open(EXAMPLE), "Tampere"), "Summer in Lisbon", at=(0.6, 0.91), plate=None)
    image = written(image, "2019/07/14 Madrid", at=(0.05, 0.7), plate=None)
    lines = letterings(View(Shot(image)), Ocr(Compute(threads=1)).read(image))
    assert {it.text.split()[-1][-6:]: (it.on_plate, it.is_overlay) for it in lines if it.text} == {
        "ampere": (True, False),
        "Lisbon": (False, True),
        "Madrid": (False, True),
    }


def test_town_sign_places_the_photo_and_is_cited_with_its_box(geo):
    location = geo.locate(written(lakeside(), "Hangzhou"))
    assert (location.status, location.place.country, location.place.city) == ("located", "China", "Hangzhou")
    assert "“Hangzhou” names Hangzhou" in location.explanation
    left, top, right, bottom = next(clue.box for clue in location.clues if clue.label == "Hangzhou")
    assert 0.25 < left < 0.35 < right < 0.7
    assert 0.4 < top < bottom < 0.56


@pytest.mark.parametrize(
    "options",
    [
        {"text": "Hangzhou"},
        {"text": "Reykjavik"},
        {"text": "Lisbon Photography", "at": (0.3, 0.9), "plate": None},
        {"text": "Visit Norway", "at": (0.05, 0.05), "plate": None},
    ],
    ids=lambda options: options["text"],
)
def test_printed_name_does_not_place_a_photo_at_fast(geo, options):
    location = geo.locate(written(lakeside(), **options), effort="fast")
    assert (location.status, "signs" in location.stages) == ("uncertain", True)
    assert location.candidates[0].place.country not in ("Iceland", "Portugal", "Norway")
    assert not [clue for clue in location.clues if clue.kind == "sign"]


def test_street_sign_reaches_the_street_of_a_snapshot(geo):
    location = geo.locate(written(lakeside(), "Aleksanterinkatu"), near=(61.0, 25.0), within_km=300)
    assert (location.place.city, location.place.street) == ("Helsinki", "Aleksanterinkatu")


def test_small_sign_is_read_from_the_detail_of_a_large_photo(geo):
    buffer = io.BytesIO()
    written(lakeside().resize((3000, 3000)), "Hangzhou", share=0.016).save(buffer, "JPEG")
    assert geo.locate(buffer).place.city == "Hangzhou"


@pytest.mark.parametrize(
    "options",
    [
        {"text": "Cafe Paris"},
        {"text": "PARIS"},
        {"text": "Paris 2019", "at": (0.65, 0.9), "plate": None},
        {"text": "www.photos.fr", "at": (0.05, 0.9), "plate": None},
    ],
)
def test_borrowed_name_or_watermark_does_not_move_the_photo(geo, options):
    assert geo.locate(written(Image.open(EXAMPLE), **options)).candidates[0].place.country == "China"


@pytest.mark.parametrize("at", [(0.6, 0.9), (0.3, 0.45)], ids=["corner", "middle"])
def test_watermark_does_not_place_a_doubtful_photo(geo, at):
    location = geo.locate(written(lakeside(), "Lisbon Photography", at, plate=None, share=0.04))
    assert "signs" in location.stages
    assert location.status != "located"
    assert location.candidates[0].place.country != "Portugal"
    assert not [clue for clue in location.clues if clue.kind == "sign"]
