import pyoxigraph as ox
import pytest

from geosdk.knowledge.store import STORE_FOLDER
from geosdk.setup.compiler import loader
from geosdk.setup.compiler.loader import Loader


def line(name, value='"x"'):
    return f"<urn:{name}> <urn:p> {value} <urn:graph> .\n"


def quad(*given):
    return next(ox.parse(line(*given), ox.RdfFormat.N_QUADS))


def written(folder, last, *, aside):
    """The quads after some changes, and whether those went to the files that were set aside."""
    folder.mkdir()
    writer = Loader(folder)
    writer.add([line("kept"), line("removed", '"a \\"b\\"\\nç"@fr'), line("back")])
    writer.set_aside() if aside else writer.flush()
    writer.add([line("new", '"01"^^<http://www.w3.org/2001/XMLSchema#integer>'), line("passing")])
    writer.flush()
    for gone in (quad("removed", '"a \\"b\\"\\nç"@fr'), quad("back"), quad("passing")):
        writer.remove(gone)
    writer.add([line("back"), last])
    writer.flush()
    was_aside = (folder / f"{STORE_FOLDER}.aside").exists()
    writer.finish()
    writer.close()
    assert [path.name for path in folder.iterdir()] == [STORE_FOLDER]
    store = ox.Store.read_only(str(folder / STORE_FOLDER))
    return {(it.subject.value, isinstance(it.object, ox.BlankNode) or it.object) for it in store}, was_aside


@pytest.mark.parametrize(
    ("last", "is_aside"),
    [(line("last"), True), (line("last", "_:blank"), False), (line("last", f'"{"long" * 300}"'), False)],
    ids=["small", "blank node", "large"],
)
def test_store_that_was_set_aside_ends_with_the_same_facts(tmp_path, monkeypatch, last, is_aside):
    monkeypatch.setattr(loader, "MIN_ASIDE_BYTES", 0)
    monkeypatch.setattr(loader, "MAX_CHANGES_BYTES", 1000)
    plain, _ = written(tmp_path / "plain", last, aside=False)
    assert {subject for subject, _ in plain} == {"urn:kept", "urn:back", "urn:new", "urn:last"}
    assert written(tmp_path / "aside", last, aside=True) == (plain, is_aside)
