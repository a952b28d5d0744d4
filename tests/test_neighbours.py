import io
import shutil

import pytest
from photo_samples import EXAMPLE, lakeside
from PIL import Image, ImageDraw, ImageOps

from geosdk import Bundle, GeoReasoner

TABLE = """file,lat,lon,name,description,keywords,snippet,countries
a.jpg,61.8639,28.9011,Olavinlinna,Seen from the shore,castle,,
b.jpg,61.8639,28.9011,Olavinlinna,Seen from the shore,castle,,
c.jpg,-33.9,151.2,Elsewhere,,,,
d.jpg,48.85,2.35,,,,,
"""


def page(text):
    image = Image.new("RGB", (480, 640), "white")
    ImageDraw.Draw(image).multiline_text((20, 20), f"{text}\n" * 20, "black", font_size=24)
    return image


def indexed(bundle_path, folder, table, **photos):
    """A copy of the bundle, with these photos and this table as its index."""
    for name, image in photos.items():
        image.save(folder / f"{name}.jpg")
    (folder / "own.csv").write_text(table, encoding="utf-8")
    bundle = Bundle(shutil.copytree(bundle_path, folder / "bundle"))
    bundle.add_index(folder / "own.csv")
    return GeoReasoner(bundle.path)


@pytest.fixture(scope="module")
def own(bundle_path, tmp_path_factory):
    """Three crops of the lakeside, of which two say that it is a castle's in Finland, and a page."""
    folder = tmp_path_factory.mktemp("own")
    crops = {name: ImageOps.crop(lakeside(), border) for name, border in zip("abc", (8, 16, 70), strict=True)}
    with indexed(bundle_path, folder, TABLE, d=page("Table for two at eight"), **crops) as reasoner:
        yield reasoner
    shutil.rmtree(folder)


@pytest.mark.parametrize("effort", ["fast", "auto"])
def test_majority_of_reference_photos_places_a_view(geo, own, effort):
    assert geo.locate(lakeside(), effort=effort).place.city is None
    location = own.locate(lakeside(), effort=effort)
    assert (location.status, location.place.city) == ("located", "Savonlinna")


def test_reference_photo_is_cited_with_its_words(own):
    location = own.locate(lakeside())
    clue = next(clue for clue in location.clues if clue.kind == "reference")
    assert (clue.label, clue.snippet, clue.keywords) == ("Olavinlinna", "Seen from the shore", ["castle"])
    assert "your reference photo of Olavinlinna" in location.explanation


def test_reference_photos_tell_ask_where_it_is_and_what_is_shown(geo, own):
    assert geo.ask("What is the capital of this country?", lakeside()).values != ["Helsinki"]
    assert own.ask("What is the capital of this country?", lakeside()).values == ["Helsinki"]
    assert own.ask("What is this building?", lakeside()).values == ["Olavinlinna"]


@pytest.mark.parametrize("effort", ["fast", "auto"])
def test_copy_of_a_reference_photo_gets_its_position_against_the_majority_and_the_scene(own, effort):
    copy = io.BytesIO()
    ImageOps.crop(lakeside(), 70).save(copy, "JPEG")
    location = own.locate(copy, effort=effort)
    assert (location.status, location.lat, location.lon) == ("located", -33.9, 151.2)
    assert "your reference photo of Elsewhere" in location.explanation


def test_copy_is_placed_even_if_it_shows_no_place_but_another_page_is_not(own):
    copy = io.BytesIO()
    page("Table for two at eight").save(copy, "JPEG")
    assert (own.locate(copy).lat, own.locate(page("Table for six at nine")).status) == (48.85, "no_place")


def test_unlike_photo_is_left_where_it_was(geo, own):
    tower = Image.open(EXAMPLE).crop((30, 20, 380, 380))
    assert own.locate(tower).candidates[0].place == geo.locate(tower).candidates[0].place
    assert own.locate(EXAMPLE).place.country == "China"


def test_own_snippet_is_retrieved_and_moves_the_country(geo, bundle_path, tmp_path):
    table = "file,snippet,countries\na.jpg,Such lakes are common in Thailand.,TH\n"
    with indexed(bundle_path, tmp_path, table, a=lakeside()) as own:
        location = own.locate(lakeside())
    shutil.rmtree(tmp_path / "bundle")
    assert geo.locate(lakeside()).candidates[0].place.country != "Thailand"
    assert location.candidates[0].place.country == "Thailand"
    clue = next(clue for clue in location.clues if clue.kind == "snippet")
    assert clue.box
    assert clue.snippet in location.explanation
