import pytest

from mri_inv.phantom.simulate import simulate
from mri_inv.phantom.take import simulate_take


@pytest.fixture(scope="session")
def take():
    return simulate_take()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("phantom") / "a corpus", sentences=6)
