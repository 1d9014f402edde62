import numpy as np
import pytest

from mri_inv.preprocessing.cache import Cache


def counter():
    calls = []

    def compute():
        calls.append(1)
        return {"values": np.arange(1000)}

    return calls, compute


def test_each_key_is_computed_once_until_the_cache_is_cleared(tmp_path):
    cache, (calls, compute) = Cache(tmp_path / "cache"), counter()
    for key in ("a", "b", "a"):
        cache.get((key,), compute)
    assert len(calls) == 2
    cache.clear()
    assert cache.size() == 0


@pytest.mark.parametrize(
    "damage", [lambda b: b[:500], lambda b: b"", lambda b: b[:4000] + b"\xff" + b[4001:]]
)
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    cache, (calls, compute) = Cache(tmp_path), counter()
    cache.get(("a",), compute)
    (entry,) = tmp_path.glob("*.npz")
    entry.write_bytes(damage(entry.read_bytes()))
    np.testing.assert_array_equal(cache.get(("a",), compute)["values"], np.arange(1000))
    assert len(calls) == 2
