import csv
import re
from dataclasses import replace
from fractions import Fraction

import matplotlib
import numpy as np
import pytest
import rich.console
import rich.table
from matplotlib.text import Text

from mri_inv.core.example import Trial
from mri_inv.core.figure import ModelFigure
from mri_inv.core.recording import Label, Problem, Speaker
from mri_inv.core.target import CoilTarget, Crop, ImageTarget
from mri_inv.evaluation.comparison import paired_differences
from mri_inv.evaluation.kind import SCORING
from mri_inv.evaluation.metrics import score
from mri_inv.evaluation.tract import TractScores
from mri_inv.viz import image_figures, line_figures
from mri_inv.viz.conclusion import conclusion
from mri_inv.viz.encode import write_video
from mri_inv.viz.figures import save_figure, sweep_figure
from mri_inv.viz.report import HeadPicture, ModelResult, Report, write_report
from mri_inv.viz.stretch import busiest_stretch
from mri_inv.viz.table import save_table
from mri_inv.viz.tables import report_tables, results_table
from tests.browser import chromium, page  # noqa: F401

AWKWARD = r"=<b>$\q_1$ & 50% ʃ語"
IMAGE = ImageTarget(Crop(2, 3, 10, 8), Fraction(23))
COILS = CoilTarget(("UL_x", "UL_y", "T1_x"), Fraction(23))
HEAD = np.random.default_rng(0).uniform(0, 255, (16, 16))
POINTS = np.arange(10.0).reshape(5, 2)


def entry(name, target, noise, count=5):
    """An entry whose error is `noise`, or the training mean without any."""
    mean = np.full(np.prod(target.shape), 100.0)
    labels = (Label(0, 0.2, AWKWARD), Label(0.2, 0.3, ""), Label(0.3, 1, "a"))
    trials = []
    for index in range(count):
        rng = np.random.default_rng(index)
        actual = rng.normal(mean, 30, (12, len(mean)))
        predicted = rng.normal(actual, noise) if noise else np.tile(mean, (12, 1))
        times, mask = target.times(12), np.arange(12) != 5
        trials.append(Trial(f"s{index}", AWKWARD * 9, predicted, actual, times, mask, labels))
    return ModelResult(
        name, score(trials, target, mean), trials, fit_seconds=2, predict_seconds=0.01
    )


def report_of(target, *entries, simulated=False, **rest):
    differences = paired_differences({each.name: each.scores for each in entries if each.scores})
    return Report("f1", simulated, target, entries, differences, **rest)


def texts(figure):
    return {text.get_text() for text in figure.findobj(Text)}


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    video = tmp_path_factory.mktemp("video") / "x.mp4"
    write_video(video, np.zeros((23, 32, 32), np.uint8), IMAGE.fps, None)
    traces = list(np.random.default_rng(0).random((5, 12, 2)))
    model = replace(
        entry("arch2", IMAGE, 15),
        curves={"rbm": {"train": [2.0]}, "tuning": {"train": [3, 2], "valid": [3, 2.5]}, "x": {}},
        figures=[ModelFigure("weights", "Weights", "", lambda axes: axes.imshow(np.eye(3)))],
        video=video,
        tract=TractScores(1.5, "mm", {"lips": 0.5, "velum": np.nan}, traces, traces),
    )
    return report_of(
        IMAGE,
        entry("mean", IMAGE, 0),
        model,
        simulated=True,
        heads=[HeadPicture(AWKWARD, HEAD, POINTS, IMAGE.crop)],
        problems=[Problem(AWKWARD, "is late", "repaired")],
        facts={"Split": AWKWARD},
        settings={"model": {"name": AWKWARD}},
    )


@pytest.fixture(scope="module")
def folder(report, tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("run"), report).parent


def test_figures_and_tables_are_written_in_both_formats(folder):
    figures = {"errors", "heatmaps", "frames", "constrictions", "curves", "weights", "heads"}
    for suffix, signature in ((".png", b"\x89PNG"), (".pdf", b"%PDF")):
        files = list((folder / "figures").glob(f"*{suffix}"))
        assert {file.stem for file in files} == figures
        assert all(file.read_bytes().startswith(signature) for file in files)
    tables = [{file.stem for file in folder.glob(f"tables/*.{kind}")} for kind in ("csv", "tex")]
    assert tables[0] == tables[1] >= {"results", "speech", "differences", "tract", "phones"}


def test_the_page_works_alone_and_its_video_plays(folder, page, tmp_path):  # noqa: F811
    alone = tmp_path / "alone.html"
    alone.write_bytes((folder / "report.html").read_bytes())
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto(alone.as_uri())
    page.eval_on_selector("video", "video => { video.muted = true; return video.play() }")
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 7
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.locator("b").count() == 0
    assert page.get_by_text(AWKWARD, exact=True).count() == 4
    assert page.get_by_text("Simulated speaker.").is_visible()


def test_labels_stay_text_in_csv_and_latex(folder):
    assert read_csv(folder / "tables/phones.csv")[0]["Phone"] == f"'{AWKWARD}"
    escaped = r"=\textless{}b\textgreater{}\$\textbackslash{}q\_1\$ \& 50\% \textipa{S}語 & "
    assert escaped in (folder / "tables/phones.tex").read_text("utf-8")


def test_simulated_data_is_marked_in_every_table_and_figure(folder, report):
    for path in folder.glob("tables/*.csv"):
        assert {row["Data"] for row in read_csv(path)} == {"simulated"}
        assert "(simulated)" in path.with_suffix(".tex").read_text("utf-8")
    for draw in (
        image_figures.heads_figure,
        image_figures.heatmap_figure,
        image_figures.frames_figure,
        line_figures.constriction_figure,
        line_figures.curves_figure,
        line_figures.errors_figure,
    ):
        assert draw(report).get_suptitle() == "Simulated speaker"
    real = replace(report, simulated=False)
    assert image_figures.heads_figure(real).get_suptitle() == ""
    assert "simulated" not in results_table(real).title


def test_published_figures_stand_beside_pixel_rmse_and_are_marked(report, tmp_path):
    table = results_table(replace(report, published=SCORING["mri"].published))
    assert table.header[1:5] == ["Pixel RMSE", "Low", "High", "Published"]
    assert [row[4] for row in table.rows] == ["", "17.74"]
    assert table.rows[1][1] == f"{report.entries[1].scores.error:.2f}"
    assert re.search("pauses included.*Li et al. 2015.*not this one", " ".join(table.notes))
    save_table(table, tmp_path / "results", simulated=False)
    sources = [row["Published in"][:14] for row in read_csv(tmp_path / "results.csv")]
    assert sources == ["", "Li et al. 2015"]


@pytest.mark.parametrize(
    ("name", "kind", "layout", "simulated", "quoted"),
    [
        ("F1", "mri", "usc-timit", False, True),
        ("F1", "mri", "usc-timit", True, False),
        ("F1", "ema", "usc-timit", False, False),
        ("M1", "mri", "usc-timit", False, False),
        ("f1", "mri", "folder", False, False),
        ("s1", "ema", "mngu0", False, True),
    ],
)
def test_a_paper_is_quoted_only_for_its_own_speaker(name, kind, layout, simulated, quoted):
    speaker = Speaker(name, kind, layout, (), simulated=simulated)
    assert SCORING[kind].published.used(speaker) == quoted


def test_another_speakers_report_quotes_no_paper(folder):
    for path in (folder / "report.html", *folder.glob("tables/*")):
        assert "Published" not in path.read_text("utf-8")


def test_columns_without_values_are_left_out():
    table = results_table(report_of(IMAGE, entry("sequence", IMAGE, 15, count=2)))
    assert not {"Low", "Published"} & set(table.header)
    assert re.search("need at least 5 trials; .*--folds 5", " ".join(table.notes))


@pytest.mark.parametrize("target", [IMAGE, COILS])
def test_the_results_table_fits_a_terminal(target):
    entries = [entry(name, target, 15) for name in ("gmm", "pretrained")]
    table = results_table(report_of(target, *entries, published=SCORING[target.kind].published))
    shown = rich.table.Table(*table.header)
    for row in table.rows:
        shown.add_row(*row)
    assert rich.console.Console(width=200).measure(shown).maximum <= 100


def test_heatmaps_share_one_scale(report):
    images = [axes.images[0] for axes in image_figures.heatmap_figure(report).axes]
    assert {image.get_clim() for image in images} == {(0, report.scores["mean"].rmse_map.max())}


def test_predicted_frames_lie_above_the_actual_ones(report):
    mosaic = image_figures.frames_figure(report).axes[0].images[0].get_array().filled(0)
    trials = report.entries[1].trials
    index, frames = busiest_stretch(trials, 8)
    assert mosaic[:8, :10].ravel() == pytest.approx(trials[index].predicted[frames][0])
    assert mosaic[-8:, -10:].ravel() == pytest.approx(trials[index].actual[frames][-1])


def test_the_stretch_drawn_is_one_of_real_unmasked_movement():
    still = replace(entry("x", COILS, 1).trials[0], actual=np.zeros((12, 3), np.uint8))
    glitch, moving = still.actual.copy(), still.actual.copy()
    glitch[5], moving[9] = 200, 10
    trials = [replace(still, actual=each) for each in (glitch, moving, still.actual)]
    assert busiest_stretch(trials, 2) == (1, slice(9, 11, 1))


def test_a_coil_report_has_channels_times_and_trajectories(tmp_path):
    report = report_of(
        COILS, entry("mean", COILS, 0), entry("dnn", COILS, 2), published=SCORING["ema"].published
    )
    tables = report_tables(report)
    assert tables["channels"].header == ["Channel", "mean mm", "dnn mm", "dnn r"]
    assert [row[0] for row in tables["channels"].rows] == list(COILS.channels)
    assert tables["times"].rows == [["dnn", "2.0", "0.0100", "0.024"]]
    actual = line_figures.trajectory_figure(report, COILS.channels).axes[0].lines[0]
    assert np.flatnonzero(np.isnan(actual.get_ydata())).tolist() == [5]
    assert "figure-trajectories" in write_report(tmp_path, report).read_text("utf-8")


@pytest.mark.parametrize("target", [IMAGE, COILS])
def test_a_run_without_test_data_reports_what_there_is(target, tmp_path):
    report = report_of(
        target, ModelResult("linear", fit_seconds=1), facts={"Split": "no test part"}
    )
    text = write_report(tmp_path, report).read_text("utf-8")
    assert all(part in text for part in ("no scores", "no test part", "Computing time"))
    assert results_table(report).rows == []


def test_a_sweep_orders_settings_and_ignores_global_plot_settings(tmp_path):
    series = {"_deep": ([512, 64, 128], [3, 1, 2]), "$wide": ([128], [5])}
    with matplotlib.rc_context({"text.usetex": True}):
        figure = sweep_figure(series, "Units", "RMSE", simulated=True)
        save_figure(figure, tmp_path / "rate 0.1")
        assert matplotlib.rcParams["text.usetex"]
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["64", "128", "512"]
    assert [line.get_xydata().tolist() for line in axes.lines] == [
        [[0, 1], [1, 2], [2, 3]],
        [[1, 5]],
    ]
    assert {"_deep", "$wide", "Simulated speaker"} <= texts(figure)
    assert {path.name for path in tmp_path.iterdir()} == {"rate 0.1.png", "rate 0.1.pdf"}


def test_a_sweep_over_epochs_keeps_their_scale():
    epochs = [2**power for power in range(14)]
    (axes,) = sweep_figure({"dnn": (epochs, epochs)}, "Epoch", "RMSE", simulated=False).axes
    assert axes.lines[0].get_xdata().tolist() == epochs


@pytest.mark.parametrize(
    ("noises", "count", "words"),
    [
        ({"a": 5, "b": 15}, 5, r"^a has .*; it is clearly better than b and the mean image\.$"),
        ({"a": 15, "b": 15}, 5, r"than the mean image, but cannot be told apart from b\.$"),
        ({"a": 5, "b": 15}, 3, "3 test trials are too few .*--folds 5"),
        ({"a": 90}, 5, "^No model does better than the mean image"),
    ],
)
def test_the_conclusion_claims_only_what_the_intervals_show(noises, count, words):
    entries = (entry(name, IMAGE, each, count) for name, each in ({"mean": 0} | noises).items())
    assert re.search(words, conclusion(report_of(IMAGE, *entries)))


def test_every_table_and_figure_can_be_downloaded_from_the_page_alone(folder, page):  # noqa: F811
    page.goto((folder / "report.html").as_uri())
    offered = page.eval_on_selector_all("a[download]", "links => links.map(link => link.download)")
    assert sorted(offered) == sorted(path.name for path in folder.glob("*/*.*"))
    with page.expect_download() as download:
        page.click("a[download='results.csv']")
    assert download.value.path().read_bytes() == (folder / "tables/results.csv").read_bytes()
    row = read_csv(folder / "tables/results.csv")[1]
    assert float(row["Low (grey levels)"]) < float(row["High (grey levels)"])


def test_a_report_says_why_it_has_no_vocal_tract(tmp_path):
    page_file = write_report(tmp_path, report_of(IMAGE, entry("gmm", IMAGE, 15)))
    assert "No moving tongue was found" in page_file.read_text("utf-8")
