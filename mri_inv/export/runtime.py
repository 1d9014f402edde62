"""ONNX Runtime Web, which a page carries with it. It is fetched once, and known by its checksum."""

import base64
import hashlib
import io
import shutil
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from mri_inv.core.data_folder import data_folder
from mri_inv.core.errors import RunError
from mri_inv.core.files import atomic_write
from mri_inv.core.progress import log

_PACKAGE, _VERSION = "onnxruntime-web", "1.31.1"
_SHA512 = "5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
_FILES = {"runtime": "ort.wasm.bundle.min.mjs", "wasm": "ort-wasm-simd-threaded.wasm"}
_PATIENCE_SECONDS = 600


def archive_path() -> Path:
    return data_folder() / f"{_PACKAGE}-{_VERSION}.tgz"


def runtime_files() -> dict[str, bytes]:
    """Its script and its WebAssembly."""
    if not (path := archive_path()).exists():
        _fetch(path)
    with tarfile.open(fileobj=io.BytesIO(_checked(path, str(path)))) as archive:
        found = {key: archive.extractfile(f"package/dist/{name}") for key, name in _FILES.items()}
        return {key: file.read() for key, file in found.items() if file}


def _fetch(path: Path) -> None:
    needs = f"a page needs the npm package {_PACKAGE} {_VERSION} (35 MB)"
    by_hand = f"or get {path.name} elsewhere and put it in {path.parent}"
    if not (npm := shutil.which("npm")):
        raise RunError(f"{needs}; install Node.js, whose npm then fetches it once, {by_hand}")
    log.info("Fetching %s %s (35 MB) with npm, for this and later pages", _PACKAGE, _VERSION)
    command = [npm, "pack", f"{_PACKAGE}@{_VERSION}", "--prefer-offline", "--fetch-retries=0"]
    with TemporaryDirectory() as folder:
        try:
            subprocess.run(
                command, cwd=folder, capture_output=True, check=True, timeout=_PATIENCE_SECONDS
            )
        except subprocess.SubprocessError as error:
            raise RunError(f"{needs}, which npm could not fetch; go online, {by_hand}") from error
        content = _checked(Path(folder, path.name), "what npm fetched")
    with atomic_write(path) as partial:
        partial.write_bytes(content)


def _checked(path: Path, name: str) -> bytes:
    content = path.read_bytes()
    if hashlib.sha512(content).digest() != base64.b64decode(_SHA512):
        raise RunError(
            f"{name}: its checksum is not that of {_PACKAGE} {_VERSION}; delete it and try again"
        )
    return content
