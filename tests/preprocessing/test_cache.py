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


def test_clearing_keeps_what_the_user_put_there_or_edited(tmp_path):
    cache, (_, compute) = Cache(tmp_path), counter()
    mine = [tmp_path / f"{'0' * 32}.npz", tmp_path / "mine.lock"]
    for key in "ab":
        cache.get((key,), compute)
    mine.append(next(tmp_path.glob("*.npz")))
    for path in mine:
        path.write_text("mine")
    cache.clear()
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(mine, "mine")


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
