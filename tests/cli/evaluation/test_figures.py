from pathlib import Path

from bestfirst_cli.evaluation.figures import Share, figures_of
from bestfirst_cli.evaluation.labelled_set import LabelledSet, Question
from bestfirst_cli.evaluation.memory_catalog import SearchResult
from bestfirst_cli.evaluation.trial import Plan, Trial
from bestfirst_common.scoring.verdict import Ranking


def saying(answer, size=100):
    return SearchResult(Ranking([2], [9.0]), ["c"], answer, [], size)


def test_figures_of_a_case_worked_by_hand():
    def question(name, relevant):
        return Question("photos" if relevant else "strangers", (Path(name),), frozenset(relevant))

    trials = [
        Trial(question("1", "ab"), "auto", saying("b", 300), [("b", 500)], [1, 3], saying("d")),
        Trial(question("2", "a"), "auto", saying("c", 900), [("c", 510)], [2], saying(None)),
        Trial(question("3", "a"), "auto", saying(None, 400), [(None, 490)], [], saying(None)),
        Trial(question("4", ""), "auto", saying("a")),
        Trial(question("5", ""), "auto", saying(None)),
    ]
    labelled = LabelledSet(Path(), {name: [Path(name)] for name in "abcd"})
    own = figures_of(trials, labelled, Plan(["auto"], [512], "tree", "normal")).photos["auto"]

    assert (own.recall[0].mean_bytes, own.recall[0].recall) == (500, Share(1, 3))
    assert own.mean_best_rank == (1 + 2 + 4) / 3
    assert own.relevant_retrieved == [1 / 3, 2 / 3, 1, 1]
    assert (own.right, own.wrong, own.missed) == (Share(1, 3),) * 3
    assert own.median_bytes == 400
    assert (own.false_accepts, own.look_alike_accepts) == (Share(1, 2), Share(1, 3))
    assert [(f.photos[0], f.fault, f.taken_for) for f in own.failures] == [
        ("1", "look_alike", "d"),
        ("2", "wrong", "c"),
        ("3", "missed", "c"),
        ("4", "false_accept", "a"),
    ]
