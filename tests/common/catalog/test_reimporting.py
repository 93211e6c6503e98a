from bestfirst import Catalog, Entry, Source
from bestfirst_proto.scope import Scope
from tests.support.pictures import picture


def imported(catalog, *photos, **stated):
    entry = Entry("vase", [*map(Source, photos)], is_import=True, **stated)
    [outcome] = catalog.add_many([entry])
    return outcome


def test_a_limited_key_neither_learns_nor_changes_what_imports_said_beyond_it(tmp_path):
    whole = {"fields": {"title": "Vaze", "price": "12"}, "tags": ["hall", "loan"]}
    with Catalog(tmp_path) as catalog:
        imported(catalog, picture(1), **whole)
        catalog.edit("vase", metadata={"title": "Vase", "price": "15"}, tags=["hall"])
        desk = catalog.within(Scope("hall", ()))
        right, wrong = (imported(desk, fields={"price": guess}) for guess in ("12", "13"))
        assert (right.status, repr(right)) == ("failed", repr(wrong))
        assert imported(desk, tags=["loan"]).status == "failed"
        assert imported(desk, fields={"title": "Vaze", "price": None}, tags=[]).kept == ["title"]
        assert imported(catalog, **whole).kept == ["title", "price", "tags"]


def test_an_imported_value_that_was_deleted_is_not_kept(tmp_path):
    with Catalog(tmp_path) as catalog:
        imported(catalog, picture(1), fields={"lender": "unmistakable"})
        catalog.edit("vase", metadata={})
    assert b"unmistakable" not in (tmp_path / "catalog.sqlite").read_bytes()
