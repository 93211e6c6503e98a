"""Extracting each photo once and running every trial, on all cores and with a progress bar."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.progress import track

from bestfirst.query_features import QueryFeatures
from bestfirst_cli.evaluation.labelled_set import LabelledSet, Question
from bestfirst_cli.evaluation.memory_catalog import Indexed, StoredObject
from bestfirst_cli.evaluation.trial import INDEXES, Plan, Trial, run_trial
from bestfirst_common.catalog.workers import Workers
from bestfirst_common.features.query import read_query_photo
from bestfirst_common.imaging.photo import Photo
from bestfirst_common.imaging.stored_photo import shrink_for_storing
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.errors import PhotoError, RequestError


@dataclass(frozen=True)
class Evaluation:
    """An unreadable photo is reported in the set's `errors`, and the rest go on without it."""

    labelled: LabelledSet
    plan: Plan

    def run(self) -> list[Trial]:
        catalog = self._index()
        batches = _sharing_photos(self._answerable(catalog))
        done = _on_all_cores("Searching", lambda batch: self._ask(catalog, batch), batches)
        trials = [trial for batch in done for trial in batch]
        if all(trial.question.kind == "strangers" for trial in trials):
            raise RequestError(f"No query in {self.labelled.directory} could be read and asked.")
        return trials

    def _index(self) -> Indexed:
        catalog = self.labelled.catalog
        built = _on_all_cores("Reading the catalog", self._model, list(catalog.values()))
        models = {name: model for name, model in zip(catalog, built, strict=True) if model}
        self.labelled.catalog = {name: catalog[name] for name in models}
        return Indexed.of(models, INDEXES[self.plan.index])

    def _model(self, paths: list[Path]) -> ObjectModel | None:
        """As `add` would make it. The unreadable photos leave `paths`."""
        stored = []
        for path in list(paths):
            try:
                stored.append(shrink_for_storing(path, self.plan.detail))
            except PhotoError as error:
                self.labelled.errors.append(str(error))
                paths.remove(path)
        return StoredObject.of(stored, self.plan.detail) if stored else None

    def _answerable(self, catalog: Indexed) -> Iterable[Question]:
        known = frozenset(catalog.names)
        for question in self.labelled.questions:
            if known and (question.kind == "strangers" or question.relevant & known):
                yield replace(question, relevant=question.relevant & known)
            elif question.kind == "photos":
                self.labelled.errors.append(
                    f"{question.photos[0]} was left out, as its object has no readable photo."
                )

    def _ask(self, catalog: Indexed, questions: Sequence[Question]) -> list[Trial]:
        read, trials = cache(self._read), []
        for question in questions:
            photos = [photo for path in question.photos if (photo := read(path))]
            if len(photos) == len(question.photos):
                features = QueryFeatures.of(photos)
                for method in self.plan.methods_for(question.kind):
                    trials.append(run_trial(catalog, question, features, method, self.plan))
        return trials

    def _read(self, path: Path) -> Photo | None:
        try:
            return read_query_photo(path)
        except PhotoError as error:
            self.labelled.errors.append(str(error))
            return None


def _sharing_photos(questions: Iterable[Question]) -> list[list[Question]]:
    """Batches with no photo in common. A pair's photos lie in one folder."""
    questions = list(questions)
    paired = {question.photos[0].parent for question in questions if question.kind == "pairs"}
    batches = defaultdict(list)
    for question in questions:
        photo = question.photos[0]
        batches[photo.parent if photo.parent in paired else photo].append(question)
    return list(batches.values())


def _on_all_cores[Job, T](title: str, work: Callable[[Job], T], jobs: Sequence[Job]) -> list[T]:
    pool = ThreadPoolExecutor(Workers.count)
    try:
        return list(track(pool.map(work, jobs), title, len(jobs), console=Console(stderr=True)))
    finally:
        pool.shutdown(cancel_futures=True)
