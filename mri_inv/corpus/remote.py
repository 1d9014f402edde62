"""Reading from a public host, at its pace and through its passing failures."""

import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from itertools import pairwise
from urllib.parse import urlsplit

import aiohttp
from fsspec.implementations.http import HTTPFile, HTTPFileSystem

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log

_BLOCK = 2**23
"""The most bytes that one request asks for."""
_LEAST_BLOCK = 2**16
_NEAR_BYTES = 2**20
"""Reading through a gap of this size costs less than another request."""
_WAITS = (2, 4, 8, 16, 32)
_LONGEST_WAIT = 3600
_SILENT_SECONDS = 60
_BY_HAND = "fetch the whole zip in a browser, and give it to --corpus"


class _NoAnswerError(Exception):
    """An answer without the bytes that were asked for."""


class Host:
    """It is asked at most once in `interval` seconds. Each request follows any redirect anew."""

    def __init__(self, interval: float) -> None:
        self._interval, self._due, self._block = interval, 0.0, _BLOCK
        timeout = aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
        headers = {"User-Agent": f"mri-inv/{version('mri-inv')}", "Accept-Encoding": "identity"}
        client = {"timeout": timeout, "headers": headers, "trust_env": True}
        self._files = HTTPFileSystem(
            client_kwargs=client | {"raise_for_status": _refuse_empty},
            retries=0,  # Its own would ignore the host's pace.
            skip_instance_cache=True,
        )

    def read(self, address: str) -> bytes:
        """A small file, whole."""
        return self._patiently(address, lambda: self._files.cat_file(address))

    def zip_file(self, address: str, size: int) -> RemoteZip:
        file = self._files.open(address, size=size, cache_type="readahead", block_size=_BLOCK)
        file.cache.fetcher = partial(self._range, address, file.cache.fetcher)
        # One request then brings the end of the zip, which is read backwards in small steps.
        file.seek(max(size - _NEAR_BYTES, 0))
        file.read(1)
        try:
            return RemoteZip(file)
        except zipfile.BadZipFile as error:
            raise InputError(f"{address}: it is no longer the same zip; {_BY_HAND}") from error

    def _range(
        self, address: str, fetch: Callable[[int, int], bytes], start: int, end: int
    ) -> bytes:
        content = bytearray()

        def next_block() -> bytes:
            return fetch(at := start + len(content), min(at + self._block, end))

        while start + len(content) < end:
            content += self._patiently(address, next_block)
        return bytes(content)

    def _patiently(self, address: str, ask: Callable[[], bytes]) -> bytes:
        waits = iter(_WAITS)
        while True:
            time.sleep(max(self._due - time.monotonic(), 0))
            self._due = time.monotonic() + self._interval
            try:
                if not (content := ask()):
                    raise _NoAnswerError
                return content
            except (aiohttp.ClientError, OSError, ValueError, _NoAnswerError) as error:
                cause, wait = _cause(error), next(waits, None)
                if wait is None or _is_lasting(error):
                    raise InputError(
                        f"{address}: {cause}; repeat the command later to resume, or {_BY_HAND}"
                    ) from error
                if isinstance(error, aiohttp.ClientPayloadError):
                    self._block = max(self._block // 4, _LEAST_BLOCK)
                wait = max(wait, _asked_wait(error))
                log.info("%s: %s; trying again in %d s", urlsplit(address).hostname, cause, wait)
                self._due = max(self._due, time.monotonic() + wait)


class RemoteZip(zipfile.ZipFile):
    fp: HTTPFile

    def in_order(self, members: Sequence[zipfile.ZipInfo]) -> Iterator[zipfile.ZipInfo]:
        """Each member when it may be read. Neighbours share their requests."""
        offsets = sorted({each.header_offset for each in self.infolist()} | {self.start_dir})
        ends = dict(pairwise(offsets))
        runs: list[list[zipfile.ZipInfo]] = []
        for each in sorted(members, key=lambda each: each.header_offset):
            if not runs or each.header_offset - ends[runs[-1][-1].header_offset] > _NEAR_BYTES:
                runs.append([])
            runs[-1].append(each)
        for run in runs:
            self.fp.cache.size = ends[run[-1].header_offset]  # so that it reads no further ahead
            yield from run


async def _refuse_empty(response: aiohttp.ClientResponse) -> None:
    """Otherwise a host that turns robots away in this manner would seem to have broken off."""
    if response.ok and response.content_length == 0:
        raise _NoAnswerError


def _cause(error: Exception) -> str:
    match error:
        case aiohttp.ClientResponseError(status=429):
            return "the host has had too many requests"
        case aiohttp.ClientResponseError(status=status):
            return f"the host answered {status}"
        case FileNotFoundError():
            return "the host answered 404"
        case aiohttp.ClientConnectorError():
            return f"the host cannot be reached ({error.strerror or error.os_error})"
        case _NoAnswerError():
            return "the host gave an empty answer"
        case ValueError():
            return "the host would send only the whole file"
    return "the connection broke off"


def _is_lasting(error: Exception) -> bool:
    gone = isinstance(error, aiohttp.ClientResponseError) and error.status in (404, 410)
    return gone or isinstance(error, FileNotFoundError | aiohttp.ClientSSLError)


def _asked_wait(error: Exception) -> int:
    headers = error.headers if isinstance(error, aiohttp.ClientResponseError) else None
    seconds = headers.get("Retry-After", "") if headers else ""
    return min(int(seconds), _LONGEST_WAIT) if seconds.isdecimal() else 0
