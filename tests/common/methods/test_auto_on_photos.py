import pytest

from bestfirst import Catalog, QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.object_model import build_model

SHARE_A_LOGO = [("dvd046", "dvd052"), ("dvd071", "dvd096"), ("dvd077", "dvd085")]


@pytest.mark.parametrize("names", SHARE_A_LOGO)
def test_covers_that_share_a_logo_match_only_themselves(real_photos, names):
    covers = real_photos / "covers"
    queries = {name: QueryFeatures.of(covers / "queries" / name / "droid.jpg") for name in names}
    for known in names:
        model = build_model([read_photo(covers / "catalog" / known / "reference.jpg")], "normal")
        for copies in (1, 20):
            catalog = Indexed.of({f"copy{number}": model for number in range(copies)})
            for name, query in queries.items():
                outcome = catalog.search(query)
                assert outcome.answer == ("copy0" if name == known else None)
                assert len(outcome.ranked.ties) == (copies - 1 if name == known else 0)


def test_the_sample_is_recognised_and_its_strangers_are_not(sample, sample_catalog, known_photos):
    with Catalog(sample_catalog) as catalog:
        for photo in known_photos:
            assert catalog.search(photo).object == photo.parent.name
        for photo in sample.glob("strangers/*.jpg"):
            assert catalog.search(photo).verdict == "no_match"
