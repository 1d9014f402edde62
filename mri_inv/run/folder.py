"""Claiming a folder for a run: never a finished one, and never one that another process holds."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from mri_inv.core.errors import RunError
from mri_inv.core.outputs import OutputFolder, Protected, keep_out
from mri_inv.core.progress import log
from mri_inv.preprocessing.cache import Cache
from mri_inv.run.manifest import Plan, read_record, write_record

RUNS = Path("runs")
UNFINISHED = "unfinished"
"""Holds the plan and the checkpoints. They go once the folder's last file is written."""


_PLAN = f"{UNFINISHED}/plan.json"


def file_stem(*names: object) -> str:
    """Such as `f1-arch2`, with nothing in it that a file system minds."""
    return re.sub(r"\W+", "-", "-".join(map(str, names)).lower())


def numbered(path: Path) -> Iterator[Path]:
    """`runs/f1`, `runs/f1-2` and so on: the default names, of which the first free one is taken."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def first_free[Taken](path: Path, take: Callable[[Path], Taken]) -> Taken:
    """What `take` gives for the first of the `numbered` names that it does not refuse."""
    for each in numbered(path):
        try:
            return take(each)
        except RunError:
            if not (each.exists() or each.is_symlink()):  # no other number would fare better
                raise
    raise AssertionError


def check_folders(
    out: OutputFolder | None, protected: Protected, names: Collection[str] = ()
) -> None:
    """Refuse, before any long work, a folder or a cache that may not be written."""
    check_cache(protected)
    if out:
        out.check(protected, names)
    else:
        keep_out(RUNS, protected, "give --out a folder outside it")


def check_cache(protected: Protected) -> None:
    keep_out(Cache().folder, protected, "set MRI_INV_CACHE to a folder outside it")


@contextmanager
def taking[Taken](
    out: Path | None, default: Path, hold: Callable[[Path], AbstractContextManager[Taken]]
) -> Iterator[Taken]:
    """Hold `out` or, without one, the first folder from `default` on that `hold` accepts."""
    with ExitStack() as stack:

        def take(path: Path) -> Taken:
            return stack.enter_context(hold(path))

        yield take(out) if out else first_free(default, take)


@contextmanager
def claim(
    out: Path | None,
    plan: Plan,
    kind: Callable[[Path], OutputFolder],
    protected: Protected,
    names: Collection[str],
) -> Iterator[OutputFolder]:
    """Hold `out` while the block writes `names` there.

    Without `out`, take the first folder under `runs/` that is free or has the same plan unfinished.
    """

    @contextmanager
    def hold(path: Path) -> Iterator[OutputFolder]:
        with (folder := kind(path)).held(protected, names):
            _adopt(folder, plan)
            yield folder

    with taking(out, RUNS / file_stem(plan.speaker, plan.model), hold) as folder:
        yield folder
        remove_checkpoints(checkpoints_of(folder))
        folder.remove(UNFINISHED)


def checkpoints_of(folder: OutputFolder) -> Path:
    return folder.path / UNFINISHED / "stages"


def remove_checkpoints(stages: Path) -> None:
    for each in stages.glob("*"):
        Cache(each).clear()
    with suppress(OSError):
        stages.rmdir()


def _adopt(folder: OutputFolder, plan: Plan) -> None:
    if not (folder.path / _PLAN).exists():
        with folder.writing() as drafts:
            write_record(drafts / _PLAN, plan)
    elif changes := plan.changes_from(read_record(folder.path / _PLAN, Plan)):
        raise RunError(
            f"{folder.path}: the unfinished run there differs in {', '.join(changes[:4])}; "
            "repeat its command, delete it, or give another --out"
        )
    else:
        log.info("Resuming the unfinished run in %s", folder.path)
