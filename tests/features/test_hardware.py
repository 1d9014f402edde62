import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import pytest
import torch

from mri_inv import MriInvError
from mri_inv.features.hardware import choose_device, side_by_side


@pytest.mark.parametrize("name", ["mps", "mps:0"])
def test_an_apple_gpu_is_refused_for_its_lack_of_float64(name):
    with pytest.raises(MriInvError, match=r"float64; use --device cpu"):
        choose_device(name)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta", ""])
def test_a_device_that_cannot_compute_is_refused(name):
    with pytest.raises(MriInvError, match=r"not available here; use --device cpu"):
        choose_device(name)


def test_the_cpu_is_used_when_named_or_when_there_is_no_cuda():
    with mock.patch("torch.cuda.is_available", return_value=False):
        assert choose_device("auto") == choose_device("cpu") == "cpu"


@pytest.mark.parametrize(("tasks", "most", "at_once"), [(8, 9, 4), (2, 9, 2), (8, 2, 2), (3, 0, 1)])
def test_tasks_side_by_side_share_the_cores_and_keep_their_order(cores, tasks, most, at_once):
    cores(4)
    together = threading.Barrier(at_once, timeout=30)

    def task(number):
        together.wait()
        return number, torch.get_num_threads()

    results = side_by_side([partial(task, number) for number in range(tasks)], most)
    assert list(results) == [(number, 4 // at_once) for number in range(tasks)]


def test_a_failed_task_ends_the_rest_and_gives_the_cores_back(cores):
    cores(2)
    done = []
    with pytest.raises(ZeroDivisionError):
        list(side_by_side([lambda: 1 / 0, *[partial(done.append, 1)] * 99], 2))
    assert len(done) < 9
    with ThreadPoolExecutor() as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2
