import pytest

from mri_inv.core.errors import RunError
from mri_inv.core.outputs import MARK, OutputFile, OutputFolder
from tests.killing import leave_drafts


def nowhere(path):
    return None


def export(path, text="ours", kind="export"):
    with OutputFile(path, kind, nowhere, overwrite=True).writing() as draft:
        draft.write_text(text)


def report(path, *names):
    folder = OutputFolder(path, "report")
    with folder.held(nowhere), folder.writing(afresh=True) as drafts:
        for name in names:
            (drafts / name).parent.mkdir(exist_ok=True)
            (drafts / name).write_text(" ".join(names))


def listing(folder):
    return sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*"))


def test_a_file_is_replaced_only_while_it_is_as_we_wrote_it(tmp_path):
    (path := tmp_path / "x.csv").touch()
    for text in ("first", "second"):
        export(path, text)
    with pytest.raises(RunError, match="no unchanged page"):
        export(path, kind="page")
    path.write_text("second, edited")
    with pytest.raises(RunError, match="no unchanged export"):
        export(path)
    assert (listing(tmp_path), path.read_text()) == (["x.csv"], "second, edited")


def test_neither_a_copy_of_our_file_nor_a_link_is_ours(tmp_path):
    export(tmp_path / "x.csv")
    (tmp_path / "copy.csv").write_text("ours")
    (tmp_path / "link.csv").symlink_to("x.csv")
    (tmp_path / "broken.csv").symlink_to("gone.csv")
    for name in ("copy.csv", "link.csv", "broken.csv"):
        with pytest.raises(RunError, match="already there"):
            export(tmp_path / name)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    def write_both():
        with OutputFile(tmp_path / "x.csv", "export", nowhere).writing() as draft:
            draft.write_text("ours")
            (tmp_path / "x.csv").write_text("mine")

    with pytest.raises(RunError, match="already there"):
        write_both()
    assert (tmp_path / "x.csv").read_text() == "mine"


def test_a_data_folder_that_cannot_be_written_stops_nothing(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("MRI_INV_DATA", str(tmp_path / "home" / "data"))
    for text in ("first", "second"):
        export(tmp_path / "x.csv", text)
    monkeypatch.setenv("MRI_INV_CACHE", str(tmp_path / "home" / "cache"))
    export(tmp_path / "y.csv")
    assert [(tmp_path / name).read_text() for name in ("x.csv", "y.csv")] == ["second", "ours"]


def test_the_next_write_clears_a_killed_ones_draft_but_not_a_live_ones(tmp_path):
    with OutputFile(tmp_path / "slow.csv", "export", nowhere).writing() as draft:
        draft.write_text("ours")
        leave_drafts(tmp_path)
        export(tmp_path / "x.csv")
    assert listing(tmp_path) == ["slow.csv", "x.csv"]


def test_a_detour_makes_no_folder(tmp_path):
    export(tmp_path / "new/../x.csv")
    report(tmp_path / "new/../report", "page")
    assert not (tmp_path / "new").exists()


def test_writing_afresh_removes_our_old_files_and_none_of_the_users(tmp_path):
    report(tmp_path, "page", "tables/old", "figures/old")
    (tmp_path / "tables/mine").write_text("mine")
    report(tmp_path, "page")
    assert listing(tmp_path) == [MARK, "page", "tables", "tables/mine"]


@pytest.mark.parametrize("name", ["page", "tables/old", "tables/new"])
def test_a_users_file_in_the_way_leaves_the_folder_as_it_was(tmp_path, name):
    report(tmp_path, "page", "tables/old")
    (tmp_path / name).write_text("mine")
    before = {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()}
    with pytest.raises(RunError, match="not as mri-inv wrote it"):
        report(tmp_path, "page", "tables/new")
    assert {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()} == before


def test_nothing_is_written_through_a_link_in_our_folder(tmp_path):
    report(tmp_path / "report", "page")
    (tmp_path / "mine").mkdir()
    (tmp_path / "report/tables").symlink_to(tmp_path / "mine")
    with pytest.raises(RunError, match="tables: it is not as mri-inv wrote it"):
        report(tmp_path / "report", "tables/new")
    assert listing(tmp_path / "mine") == []
