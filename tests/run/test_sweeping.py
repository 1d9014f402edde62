import csv
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from mri_inv import Grid, MriInvError, sweep
from mri_inv.models import rbm
from mri_inv.run.grid import read_grid

FIXED = {"width": 32, "rbm.epochs": 4, "tuning.epochs": 4, "sync": "none"}
GRID = Grid(("f1",), ("arch2", "mean"), {"top_width": [0, 8, 16]}, settings=FIXED)


@pytest.fixture(scope="module")
def local(corpus, tmp_path_factory):
    started, run_steps = [], rbm.run_steps
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rbm, "run_steps", lambda *step: started.append(run_steps(*step)))
        return sweep(corpus, GRID, out=tmp_path_factory.mktemp("sweep")), len(started)


def test_a_sweep_ends_in_one_table_chosen_on_validation(local):
    result, _ = local
    best = min(result.outcomes[:3], key=lambda outcome: outcome.validation)
    rows = (result.folder / "results.csv").read_text().splitlines()
    assert [row for row in rows if "arch2" in row and ",yes," in row] == [
        r for r in rows if best.run in r
    ]
    assert len(result.outcomes) == 4
    assert {"errors.png", "curves.pdf"} < {path.name for path in result.folder.iterdir()}


def test_identical_rbm_layers_are_trained_once(local):
    assert local[1] == 4 * (2 + 2)


def test_finished_cells_are_skipped_and_a_failed_one_stops_nothing(local, corpus):
    result, _ = local
    saved = {path: path.stat().st_mtime_ns for path in result.folder.rglob("*.safetensors")}
    wider = replace(GRID, vary={"top_width": [0, 8, 16], "crop": ["60,60,40,40", "none"]})
    again = sweep(corpus, wider, out=result.folder)
    assert len(again.failed) == 4
    assert "does not lie inside" in again.table()
    assert {p: p.stat().st_mtime_ns for p in result.folder.rglob("*.safetensors")} == saved


def test_another_sweep_never_takes_the_first_ones_table(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = Grid(("f1",), ("linear",), settings={"penalties": 1e12, "sync": "none"})
    other = replace(first, seeds=(1,))
    folders = [sweep(corpus, grid).folder for grid in (first, other, first)]
    assert folders[0] == folders[2] != folders[1]
    table = (folders[0] / "results.csv").read_text()
    with pytest.raises(MriInvError, match="the table of another sweep is there"):
        sweep(corpus, other, out=folders[0])
    assert (folders[0] / "results.csv").read_text() == table
    assert next(csv.DictReader(table.splitlines()))["Beats mean"] == "no"

    (folders[0] / "stages").mkdir()
    (folders[0] / "stages/notes.txt").write_text("mine")
    assert "no better than the mean" in sweep(corpus, first).table()
    assert (folders[0] / "stages/notes.txt").read_text() == "mine"


def test_a_cluster_that_loses_a_worker_gives_the_same_table(local, corpus, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, scheduler_kwargs={"dashboard": False}) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        finished = threading.Event()

        def kill_one_midway():
            while not finished.is_set():
                if len(list(tmp_path.glob("cells/*/unfinished"))) == 2:
                    return workers[0].kill()
                time.sleep(0.01)
            return None

        try:
            with distributed.Client(cluster) as client:
                client.wait_for_workers(2, timeout=120)
            threading.Thread(target=kill_one_midway).start()
            result = sweep(corpus, GRID, out=tmp_path, scheduler=cluster.scheduler_address)
            assert workers[0].poll() is not None
        finally:
            finished.set()
            for worker in workers:
                worker.kill()
                worker.wait()
    assert result.table() == local[0].table()


def test_recipes_and_grid_files_are_read(tmp_path):
    assert read_grid("wu-table6").vary == {"width": [100, 200, 300, 400, 500]}
    assert set(read_grid("li-fig3").vary) == {"width", "depth"}
    (tmp_path / "grid.toml").write_text('speakers = ["f1"]\n[vary]\nrbm.epochs = [1, 2]\n')
    assert read_grid(tmp_path / "grid.toml") == Grid(("f1",), vary={"rbm.epochs": [1, 2]})
    (tmp_path / "grid.toml").write_text('speaker = ["f1"]\n')
    with pytest.raises(MriInvError, match="did you mean speakers"):
        read_grid(tmp_path / "grid.toml")
