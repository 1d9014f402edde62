import pytest
import torch

from mri_inv.core.errors import TrainingError
from mri_inv.models.training import Job, Stage
from mri_inv.preprocessing.cache import Cache


def random_walk(job, *, stop_at=None, recipe="walk"):
    place, visited = torch.zeros(3), []

    def epoch(index):
        if index == stop_at:
            raise KeyboardInterrupt
        visited.append(index)
        place.add_(torch.randn(3))
        return {"valid": float((place - 2).norm())}

    job.run(Stage("walk", recipe, {"place": place}, epoch, 12))
    return place, visited


def test_a_resumed_stage_ends_as_an_unbroken_one(tmp_path):
    job = Job(None, checkpoints=Cache(tmp_path), checkpoint_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        random_walk(job, stop_at=7)
    resumed, visited = random_walk(job)
    unbroken = Job(None)
    assert torch.equal(resumed, random_walk(unbroken)[0])
    assert job.curves == unbroken.curves
    assert visited == [7, 8, 9, 10, 11]
    assert random_walk(job)[1] == []
    assert len(random_walk(job, recipe="another")[1]) == 12


def test_the_best_validation_epoch_is_kept_and_patience_stops_early():
    value, errors = torch.zeros(1), [3, 1, 2, 4, 0]
    job = Job(None)
    job.run(Stage("s", None, {"v": value}, lambda i: {"valid": errors[int(value.fill_(i))]}, 5, 2))
    assert value == 1
    assert job.curves["s"]["valid"] == [3, 1, 2, 4]


def test_a_loss_that_is_not_finite_stops_with_the_cause():
    with pytest.raises(TrainingError, match=r"RBM 2 diverged in epoch 1.*learning rate"):
        Job(None).run(Stage("RBM 2", None, {}, lambda _: {"train": float("nan")}, 3))
