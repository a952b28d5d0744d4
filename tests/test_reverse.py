import pytest

from geosdk import GeoReasoner, InputError


def test_point_in_swiss_border_valley_is_in_switzerland(geo):
    assert geo.reverse(46.601255, 10.422899).country_code == "CH"


@pytest.mark.parametrize(
    ("position", "country", "state", "city"),
    [
        ((48.85966, -113.43601), "US", "Montana", None),
        ((37.78674, -122.39222), "US", "California", "San Francisco"),
        ((49.06359, -120.78605), "CA", "British Columbia", None),
        ((-33.86, 151.21), "AU", "New South Wales", "Sydney"),
        ((48.858, 2.294), "FR", "Île-de-France", "Paris"),
        ((45.4341, 12.3388), "IT", "Veneto", "Venice"),
        ((-22.56, 17.08), "NA", "Khomas", "Windhoek"),
    ],
)
def test_position_gets_its_country_state_and_town(geo, position, country, state, city):
    place = geo.reverse(*position)
    assert (place.country_code, place.city) == (country, city)
    assert state in place.state


@pytest.mark.parametrize("position", [(21.87, 33.74), (35.5, 77.0)], ids=["Bir Tawil", "Siachen"])
def test_land_of_no_country_is_not_given_to_the_nearest(geo, position):
    assert geo.reverse(*position).country is None


def test_outer_suburb_belongs_to_the_big_town(geo):
    assert geo.reverse(52.57, 13.50).city == "Berlin"


@pytest.mark.parametrize(
    ("position", "sea"),
    [
        ((30, -45), "Atlantic"),
        ((5, 180), "Pacific"),
        ((5, -180), "Pacific"),
        ((89.9, 0), "Arctic"),
        ((90, 0), "Arctic"),
    ],
)
def test_open_sea_has_its_name_and_no_country(geo, position, sea):
    place = geo.reverse(*position)
    assert place.country is None
    assert sea in place.sea


@pytest.mark.parametrize(("position", "code"), [((-90, 0), "AQ"), ((67, 179.99), "RU"), ((67, -179.99), "RU")])
def test_land_at_the_pole_and_on_either_side_of_180_degrees(geo, position, code):
    assert geo.reverse(*position).country_code == code


def test_impossible_position_is_refused(geo):
    with pytest.raises(InputError, match="swap"):
        geo.reverse(151.21, -33.86)


def test_closed_reasoner_says_so(bundle_path):
    with GeoReasoner(bundle_path) as geo:
        geo.reverse(0, 0)
    with pytest.raises(InputError, match="closed"):
        geo.reverse(0, 0)
