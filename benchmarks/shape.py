"""Whether two photos tell a building from a poster of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from benchmarks.pair_sets import Pair, make_pair, pair_models, pair_paths, pairs
from benchmarks.photo_sets import DATA, cached, make_model, photos_in
from benchmarks.served import print_table
from benchmarks.staged_pairs import poster_photos, turned_photos
from bestfirst_cli.evaluation.memory_catalog import Indexed, SearchResult
from bestfirst_common.imaging.photo import Photo

SHAPES = ("solid", "flat", "unknown", "no match")
OTHER_SEEDS = 1000
FIRST, SECOND = range(2)


def staged(
    name: str, photo: int, shoot: Callable[[Path, int], list[Photo]], real: str = "stockholm"
) -> list[Pair]:
    """Pairs that `shoot` makes from one query photo of each object. It is not in the catalog."""
    jobs = [
        (own, two[photo], seed) for seed, (own, two) in enumerate(dict(pair_paths(real)).items())
    ]
    return cached(name, lambda own, path, seed: make_pair(own, shoot(path, seed)), jobs)


def before_a_wall(picture: Path, seed: int) -> list[Photo]:
    return poster_photos(picture, seed, step=(1, 5), wall=photos_in(DATA / "distractors")[7 * seed])


def shapes_row(catalog: Indexed, queries: Sequence[Pair]) -> list[object]:
    outcomes = [catalog.search(pair.ready()) for pair in queries]
    counts = Counter(o.ranked.detections[0].shape if o.answer else "no match" for o in outcomes)
    return [*(counts[shape] for shape in SHAPES), round(median(o.bytes_sent for o in outcomes))]


def object_or_poster(posters: Sequence[Pair]) -> None:
    """The catalog holds each building, and a poster of the second photo of its real pair."""
    pictures = {own: two[SECOND] for own, two in pair_paths("stockholm")}
    jobs = [(path, OTHER_SEEDS + number) for number, path in enumerate(pictures.values())]
    ways = {
        "two photos": cached("poster-models", lambda *job: make_model(poster_photos(*job)), jobs),
        "one scan": cached("poster-scans", lambda path, _: make_model([path]), jobs),
    }
    rows = []
    for way, models in ways.items():
        prints = {f"{own} poster": model for own, model in zip(pictures, models, strict=True)}
        catalog = Indexed.of(pair_models("stockholm") | prints)
        real = [(pair.is_right, catalog.search(pair.ready())) for pair in pairs("stockholm")]
        flat = [(f"{p.own} poster".__eq__, catalog.search(p.ready())) for p in posters]
        rows += [[way, "building", *_verdicts(real)], [way, "poster", *_verdicts(flat)]]
    print_table(["Poster added as", "50 pairs of the", "Right", "Ambiguous", "Wrong"], rows)


def _verdicts(searched: Sequence[tuple[Callable[[str], bool], SearchResult]]) -> list[int]:
    matched = [is_right(result.answer) for is_right, result in searched if result.answer]
    ambiguous = sum(result.ranked.verdict == "ambiguous" for _, result in searched)
    return [matched.count(True), ambiguous, matched.count(False)]


def main() -> None:
    kinds = {
        "Real building": pairs("stockholm"),
        "Poster, 5-25° apart": staged("poster-pairs", SECOND, poster_photos),
        "Poster before a wall, 1-5° apart": staged("wall-pairs", SECOND, before_a_wall),
        "Camera that only turned": staged("turned-pairs", FIRST, turned_photos),
    }
    catalog = Indexed.of(pair_models("stockholm"))
    rows = [[kind, *shapes_row(catalog, queries)] for kind, queries in kinds.items()]
    others = {
        "Poster of a `vyronas` house": (
            "vyronas",
            staged("house-poster-pairs", SECOND, poster_photos, "vyronas"),
        ),
        "Real cover, by two phones": ("covers", pairs("covers")),
        "`ukbench`, flat and solid things": ("ukbench", pairs("ukbench")),
    }
    for kind, (name, queries) in others.items():
        rows.append([kind, *shapes_row(Indexed.of(pair_models(name)), queries)])
    print_table(["Pairs", *SHAPES, "Median bytes"], rows)
    object_or_poster(kinds["Poster, 5-25° apart"])


if __name__ == "__main__":
    main()
