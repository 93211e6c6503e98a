import pytest

from benchmarks.photo_sets import make_model, photos_in
from bestfirst import Catalog, QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed

SHARE_A_LOGO = [("dvd046", "dvd052"), ("dvd071", "dvd096"), ("dvd077", "dvd085")]


@pytest.mark.parametrize("names", SHARE_A_LOGO)
def test_covers_that_share_a_logo_match_only_themselves(real_photos, names):
    covers = real_photos / "covers"
    queries = {
        name: [*map(QueryFeatures.of, photos_in(covers / "queries" / name))] for name in names
    }
    for known, other in (names, names[::-1]):
        model = make_model(photos_in(covers / "catalog" / known))
        for copies in (1, 20):
            catalog = Indexed.of({f"copy{number}": model for number in range(copies)})
            # Glare can cost a photo its match, where the catalog has no rival to lead.
            found = [catalog.search(query) for query in queries[known]]
            assert {one.answer for one in found} - {None} == {"copy0"}
            assert max(len(one.ties) for one in found) == copies - 1
            for pixels in (True, False):
                assert not any(catalog.search(q, pixels=pixels).answer for q in queries[other])


def test_the_sample_is_recognised_and_its_strangers_are_not(sample, sample_catalog, known_photos):
    with Catalog(sample_catalog) as catalog:
        for photo in known_photos:
            assert catalog.search(photo).object == photo.parent.name
        for photo in sample.glob("strangers/*.jpg"):
            assert catalog.search(photo).verdict == "no_match"
