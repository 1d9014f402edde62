from unittest import mock

import pytest

from mri_inv import MriInvError
from mri_inv.features.hardware import choose_device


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
