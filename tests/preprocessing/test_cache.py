import os

import numpy as np
import pytest

from mri_inv import MriInvError
from mri_inv.preprocessing import cache as cache_module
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


def test_past_its_limit_it_drops_what_was_used_longest_ago(tmp_path):
    (calls, compute), cache = counter(), Cache(tmp_path, limit=50_000)
    (tmp_path / "mine.npz").write_bytes(bytes(100_000))
    for key in range(20):
        cache.get(("often",), compute)
        cache.get((key,), compute)
        assert cache.size() <= cache.limit
        for entry in tmp_path.glob("*.npz"):  # a minute passes
            os.utime(entry, (entry.stat().st_mtime - 60,) * 2)
    assert len(calls) == 21
    cache.get((19,), compute)
    assert len(calls) == 21
    cache.get((0,), compute)
    assert len(calls) == 22
    assert (tmp_path / "mine.npz").exists()


def test_the_limit_is_read_from_the_environment(monkeypatch):
    monkeypatch.setenv("MRI_INV_CACHE_GB", "2.5")
    assert Cache().limit == 2.5e9
    monkeypatch.setenv("MRI_INV_CACHE_GB", "plenty")
    with pytest.raises(MriInvError, match="MRI_INV_CACHE_GB"):
        Cache()


def test_another_version_of_a_library_gets_no_old_entry(tmp_path, monkeypatch):
    calls, compute = counter()
    Cache(tmp_path).get(("a",), compute)
    monkeypatch.setattr(cache_module, "_code_digest", cache_module._code_digest.__wrapped__)
    Cache(tmp_path).get(("a",), compute)
    assert len(calls) == 1
    version = cache_module.metadata.version
    monkeypatch.setattr(
        cache_module.metadata, "version", lambda name: "99" if name == "av" else version(name)
    )
    Cache(tmp_path).get(("a",), compute)
    assert len(calls) == 2
