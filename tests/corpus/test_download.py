"""Against a host on this computer that has the habits of figshare and Zenodo."""

import asyncio
import io
import json
import shutil
import time
import zipfile
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pytest
from aiohttp import web

import mri_inv
from mri_inv.cli import main
from mri_inv.corpus import remote
from mri_inv.corpus.layouts.usc75 import NOTES
from mri_inv.corpus.published import PUBLISHED
from mri_inv.web.server import running

SIZE = 200_000


def video(speaker, number):
    return f"sub00{speaker}/2drt/video/sub00{speaker}_2drt_0{number}_vcv{number}_r1_video.mp4"


RANDOM = np.random.default_rng(0)
VIDEOS = {video(who, n): RANDOM.bytes(SIZE) for who in (1, 2, 3, 4) for n in range(1, 8)}
TASKS = [
    {"prefix": "sub001_2drt_02_vcv2_r1", "notes": "Poor audio quality"},
    {"prefix": "sub001_2drt_03_vcv3_r1", "notes": "audio noise cancellation failure"},
    {"prefix": "sub001_2drt_04_vcv4_r1", "notes": "poor image quality; audio is fine"},
]


def zipped(files, top=""):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            with archive.open(top + name, "w", force_zip64=True) as member:
                member.write(data)
    return content.getvalue()


@dataclass
class Mirror:
    """Each address that it redirects to serves once. `faults` are by the request's number."""

    content: bytes = zipped(VIDEOS, "dataset/")
    notes: bytes = json.dumps({"sub001": {"task": TASKS}}).encode()
    faults: dict = field(default_factory=dict)
    longest: int = 2**30
    """The connection drops after so many bytes."""
    times: list = field(default_factory=list)
    signed: set = field(default_factory=set)
    sent: int = 0

    async def redirect(self, request):
        self.times.append(time.monotonic())
        assert request.headers["User-Agent"].startswith("mri-inv/")
        if isinstance(fault := self.faults.get(number := len(self.times)), int):
            return web.Response(status=fault, headers={"Retry-After": "1"} if fault == 429 else {})
        self.signed |= {number} if fault != "expired" else set()
        raise web.HTTPFound(f"/signed/{number}/{request.match_info['name']}")

    async def serve(self, request):
        if (number := int(request.match_info["number"])) not in self.signed:
            raise web.HTTPForbidden
        self.signed.remove(number)
        if request.match_info["name"] == "notes":
            return web.Response(body=self.notes)
        whole = self.faults.get(number) == "whole"
        body = self.content if whole else self.content[request.http_range]
        answer = web.StreamResponse(status=200 if whole else 206, headers={"Accept-Ranges": "none"})
        answer.content_length = len(body)
        await answer.prepare(request)
        self.sent += len(body)
        await answer.write(body[: self.longest])
        if len(body) > self.longest:
            await asyncio.sleep(0)
            request.transport.abort()
        return answer


@pytest.fixture
def host(monkeypatch):
    """Gives a `Mirror`, which stands for the hosts of both corpora."""
    monkeypatch.setattr(remote, "_WAITS", (0,) * 5)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    mirror, app = Mirror(), web.Application()
    app.router.add_get("/files/{name}", mirror.redirect)
    app.router.add_get("/signed/{number}/{name}", mirror.serve)

    def hosted(interval=0, **changes):
        vars(mirror).update(changes)
        for name, each in PUBLISHED.items():
            notes = each.notes and (NOTES, f"{address}files/notes")
            own = {"address": f"{address}files/zip", "size": len(mirror.content), "notes": notes}
            monkeypatch.setitem(PUBLISHED, name, replace(each, interval=interval, **own))
        return mirror

    with running(app) as address:
        yield hosted


def contents(folder):
    files = (each for each in folder.rglob("[!.]*") if each.is_file() and each.name != NOTES)
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


def of(*speakers):
    return {name: data for name, data in VIDEOS.items() if name.startswith(speakers)}


def test_only_the_named_speakers_are_fetched_in_few_paced_requests(host, tmp_path, capsys):
    mirror = host(interval=0.2)
    main(["download", "usc75", "--speakers", "SUB001, sub003", "--to", str(tmp_path / "é")])
    assert contents(tmp_path / "é") == of("sub001", "sub003")
    assert len(mirror.times) == 4  # the list, the notes, and each speaker
    assert mirror.sent < 14.1 * SIZE + 2**20
    assert np.diff(mirror.times).min() > 0.1
    said = capsys.readouterr().err
    assert all(each in said for each in ("CC BY 4.0", "Lim et al. 2021", "14 (3 MB)"))


def test_the_speakers_are_listed_with_their_sizes(host, tmp_path, capsys):
    host()
    main(["download", "usc75", "--list"])
    assert capsys.readouterr().out.split()[:6] == ["sub001", "1", "MB", "sub002", "1", "MB"]
    with pytest.raises(mri_inv.MriInvError, match="no speaker sub099; --list"):
        mri_inv.download("usc75", ["sub001", "sub099"], tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("fault", [202, 403, 503, "expired", "whole"])
def test_a_passing_fault_changes_nothing(host, fault, tmp_path):
    host(faults={1: fault, 2: fault, 4: fault, 6: fault})
    assert contents(mri_inv.download("usc75", "sub002", tmp_path)) == of("sub002")
    assert json.loads((tmp_path / NOTES).read_bytes())


def test_a_host_that_asks_for_a_pause_gets_it(host):
    mirror = host(faults={1: 429})
    assert len(mri_inv.remote_speakers("usc75")) == 4
    assert mirror.times[1] - mirror.times[0] > 0.9


def test_a_connection_that_keeps_dropping_is_asked_for_less(host, tmp_path):
    host(longest=SIZE)
    assert contents(mri_inv.download("usc75", "all", tmp_path)) == VIDEOS


@pytest.mark.parametrize(
    ("fault", "cause", "tries"),
    [(202, "empty answer", 6), (403, "403", 6), ("whole", "only the whole", 6), (404, "404", 1)],
)
def test_a_lasting_fault_is_named(host, fault, cause, tries, tmp_path):
    mirror = host(faults=dict.fromkeys(range(99), fault))
    with pytest.raises(mri_inv.MriInvError, match=rf"{cause}.*in a browser"):
        mri_inv.download("usc75", "sub001", tmp_path)
    assert len(mirror.times) == tries


def test_a_download_resumes_and_keeps_a_file_that_was_changed(host, tmp_path, monkeypatch):
    mirror = host(faults={4: 404})
    with pytest.raises(mri_inv.MriInvError):
        mri_inv.download("usc75", ["sub001", "sub003"], tmp_path)
    assert contents(tmp_path) == of("sub001")
    (tmp_path / video(1, 1)).write_bytes(b"mine")
    mirror.sent = 0
    monkeypatch.setenv("MRI_INV_CORPUS", str(tmp_path))
    mri_inv.download("usc75", ["sub001", "sub003"], tmp_path)
    assert contents(tmp_path) == of("sub001", "sub003") | {video(1, 1): b"mine"}
    assert mirror.sent < 7.1 * SIZE + 2**20


def test_a_damaged_file_is_not_kept(host, tmp_path):
    content = bytearray(Mirror.content)
    content[SIZE + 5000] ^= 1
    host(content=bytes(content))
    with pytest.raises(mri_inv.MriInvError, match=r"vcv2_r1_video.mp4: it arrived damaged"):
        mri_inv.download("usc75", "sub001", tmp_path)
    assert list(contents(tmp_path)) == [video(1, 1)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"content": bytes(SIZE)}, "the same zip"),
        ({"notes": b"<html>"}, "it is not meta"),
    ],
)
def test_other_content_than_the_corpus_is_refused(host, change, message, tmp_path):
    host(**change)
    with pytest.raises(mri_inv.MriInvError, match=message):
        mri_inv.download("usc75", "sub001", tmp_path)


def test_too_little_room_is_found_before_any_file_is_fetched(host, tmp_path, monkeypatch):
    mirror = host()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=SIZE))
    with pytest.raises(mri_inv.MriInvError, match="take 6 MB"):
        mri_inv.download("usc75", "all", tmp_path)
    assert len(mirror.times) == 1


def test_nothing_is_written_outside_the_folder(host, tmp_path):
    names = ["../../" + video(1, 1), "/" + video(1, 2), "sub001/2drt/video/../../../../x.mp4"]
    names += ["sub001/2drt/video/..\\..\\x.mp4", "__MACOSX/sub001/2drt/video/._x.mp4", video(2, 1)]
    host(content=zipped(dict.fromkeys(names, b"x")))
    folder = mri_inv.download("usc75", "sub001", tmp_path / "a" / "b")
    assert set(contents(tmp_path)) == {f"a/b/{video(1, n)}" for n in (1, 2)}
    (tmp_path / "elsewhere").mkdir()
    (folder / "sub002").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(mri_inv.MriInvError, match="sub002: it is not as mri-inv wrote it"):
        mri_inv.download("usc75", "sub002", folder)
    assert not any((tmp_path / "elsewhere").iterdir())


def test_recordings_with_poor_audio_are_left_out_with_a_note(host, tmp_path):
    host()
    folder = mri_inv.download("usc75", "sub001", tmp_path)
    for corpus in (folder, folder / "sub001" / "2drt" / "video"):
        speaker = mri_inv.open_speaker(corpus, "sub001")
        assert [each.name[12:14] for each in speaker.recordings] == ["01", "04", "05", "06", "07"]
        assert [each.recording for each in speaker.problems] == [e["prefix"] for e in TASKS[:2]]
    with pytest.raises(mri_inv.MriInvError, match="poor audio in it, as in all"):
        mri_inv.open_speaker(folder, "sub001", exclude=["*vcv1*", *(f"*v{n}*" for n in "4567")])


def test_usc_timit_arrives_whole_and_is_protected(host, corpus, builtin, speech, tmp_path):
    files = contents(corpus)
    first, second = (name for name in sorted(files) if name.endswith(".avi"))
    for name in (first, second):
        files[name.replace("/avi/", "/avi_withaudio/").replace(".avi", "_withaudio.avi")] = b"x"
    del files[second]
    host(content=zipped(files, "USC-TIMIT/"))
    folder = mri_inv.download("usc-timit", "f1", tmp_path / "corpus")
    for kind, suffixes in (("mri", ["005.avi", "dio.avi"]), ("ema", ["005.mat", "010.mat"])):
        recordings = mri_inv.open_speaker(folder, "f1", kind=kind).recordings
        assert [each.movement.name[-7:] for each in recordings] == suffixes
        assert all(each.audio and each.labels for each in recordings)
    assert len(list(folder.rglob("*_withaudio.avi"))) == 1
    with pytest.raises(mri_inv.MriInvError, match="nothing is written among the recordings"):
        builtin.predict(speech).save(folder / "x.npz")
