"""Work that is shared among processes on this machine, or among a Dask cluster's."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import joblib
from joblib.externals.loky import ProcessPoolExecutor, get_reusable_executor

from mri_inv.core.errors import RunError, SettingsError

if TYPE_CHECKING:
    import distributed

ONE_AT_A_TIME = threading.Lock()
"""A process has one random generator, so fits on a worker's threads take turns."""

_MOST_PROCESSES = 8


def cluster(scheduler: str) -> distributed.Client:
    try:
        import distributed
    except ImportError:
        raise SettingsError('--scheduler needs Dask: pip install ".[cluster]"') from None
    try:
        return distributed.Client(scheduler, timeout=15)
    except OSError, ValueError:
        raise SettingsError(
            f"no Dask scheduler answers at {scheduler}; check the address"
        ) from None


def each_done[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], scheduler: str | None, device: str
) -> Iterator[Result]:
    """The results in order. Each core takes an item, but a GPU takes one at a time."""
    if not scheduler:
        count = min(len(items), joblib.cpu_count(), _MOST_PROCESSES) if device == "cpu" else 1
        yield from _on_cores(work, items, count)
        return
    with cluster(scheduler) as client:
        from distributed import KilledWorker

        try:
            for future in [client.submit(_in_turn, work, item, pure=False) for item in items]:
                yield future.result()
        except KilledWorker as error:
            raise RunError("the cluster's workers died; repeat the command to resume") from error


def done_apart[Result](work: Callable[[], Result]) -> Result:
    """In a process of its own, since a process seldom gives freed memory back."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(work).result()


def _on_cores[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[Result]:
    # joblib renews a process whose memory has grown, and would warn of that.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        yield from joblib.Parallel(count, return_as="generator")(map(joblib.delayed(work), items))
    get_reusable_executor(reuse=True).shutdown()  # Idle, each would keep a gigabyte.


def _in_turn[Item, Result](work: Callable[[Item], Result], item: Item) -> Result:
    with ONE_AT_A_TIME:
        return work(item)
