"""Downloads that retry, resume and are checked."""

import hashlib
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial as bind
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

import requests
from filelock import FileLock
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from geosdk.errors import DownloadError

ATTEMPTS = 5
FIRST_PAUSE_S = 1.0
# Wikimedia asks for ten minutes. A service that asks for more than this is not asked again.
LONGEST_PAUSE_S = 3600.0
SILENCE_S = 60.0
CHUNK_BYTES = 1 << 16
_PASSING = {408, 429, 500, 502, 503, 504}
T = TypeVar("T")


@dataclass(frozen=True)
class Remote:
    """A file, with the ``md5`` or ``sha256`` that its publisher states. ``listed_as`` is an address that led to it."""

    url: str
    algorithm: str
    checksum: str
    listed_as: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(rf"[0-9a-f]{{{2 * hashlib.new(self.algorithm).digest_size}}}", self.checksum):
            raise DownloadError(f"{self.url} comes with no usable checksum; download it yourself and add the file.")

    @property
    def name(self) -> str:
        name = unquote(urlsplit(self.listed_as or self.url).path).rpartition("/")[2]
        return re.sub(r"[^\w.=-]", "_", name).lstrip(".") or "file"


class MissingError(DownloadError):
    """The service says that there is no such thing."""


class Client:
    def __init__(self) -> None:
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "geosdk (kb pull)"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._session.close()

    def text(self, url: str) -> str:
        return _retried(url, lambda: self._get(url, {}).text)

    def json(self, url: str, accept: str = "application/json") -> dict[str, Any]:
        response = _retried(url, lambda: self._get(url, {"Accept": accept}))
        try:
            document = response.json()
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise DownloadError(f"{url} did not answer in JSON; check the address and any proxy.")
        return document

    def redirected(self, url: str) -> str:
        """Where an address leads in one step. None of the file is read."""

        def ask() -> str:
            with self._session.get(url, stream=True, allow_redirects=False, timeout=SILENCE_S) as response:
                response.raise_for_status()
                return urljoin(url, response.headers["Location"]) if response.is_redirect else url

        return _retried(url, ask)

    def download(self, remote: Remote, folder: Path, look_up: Callable[[], Remote] | None = None) -> Path:
        """``look_up`` finds the file anew, for one whose checksum may be replaced before or after it."""
        try:
            for _ in range(2):
                path = _place_of(remote, folder)
                with FileLock(path.parent / ".lock"):
                    if path.exists() and _digest(path, remote) == remote.checksum:
                        return path
                    partial = path.with_name(f"{path.name}.partial")
                    _retried(remote.url, bind(self._continue, remote, partial), bind(_size, partial))
                    digest = _digest(partial, remote)
                    if digest != remote.checksum and look_up:
                        remote = _settled(remote, digest, look_up)
                    if digest == remote.checksum:
                        return partial.replace(_place_of(remote, folder))
                    partial.unlink()
        except OSError as error:
            raise DownloadError(
                f"{folder} cannot be written ({error.strerror}); free some space, or choose another --downloads."
            ) from error
        raise DownloadError(
            f"{remote.url} twice did not match its checksum; it may be mid-update, so pull again later."
        )

    def _continue(self, remote: Remote, partial: Path) -> None:
        held = _size(partial)
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        with self._get(remote.url, headers, stream=True) as response:
            if response.status_code == requests.codes.range_not_satisfiable:
                return
            held *= response.status_code == requests.codes.partial_content
            length = response.headers.get("Content-Length", "")
            total = held + int(length) if length.isdecimal() else None
            with (
                partial.open("ab" if held else "wb") as file,
                tqdm(desc=remote.name, initial=held, total=total, unit="B", unit_scale=True, mininterval=1) as bar,
            ):
                for chunk in response.iter_content(CHUNK_BYTES):
                    bar.update(file.write(chunk))

    def _get(self, url: str, headers: dict[str, str], *, stream: bool = False) -> requests.Response:
        response = self._session.get(url, headers=headers, stream=stream, timeout=SILENCE_S)
        if not ("Range" in headers and response.status_code == requests.codes.range_not_satisfiable):
            response.raise_for_status()
        return response


def _retried(url: str, attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
    """Try again after a passing fault. An attempt that got further than any before does not count."""
    failures, furthest = 0, progress()
    while True:
        try:
            return attempt()
        except requests.RequestException as error:
            status = None if error.response is None else error.response.status_code
            cause = f"HTTP {status}" if status else type(error).__name__
            failures = 1 if progress() > furthest else failures + 1
            furthest = max(furthest, progress())
            if failures == ATTEMPTS or isinstance(error, ValueError) or (status and status not in _PASSING):
                raise (MissingError if status in (404, 410) else DownloadError)(
                    f"{url} could not be fetched ({cause}); pull again to resume, "
                    "or download the files yourself and use `geosdk kb add-osm` and `add-dbpedia`."
                ) from error
            pause_s = max(_asked_pause_s(error.response), FIRST_PAUSE_S * 2 ** (failures - 1))
            if pause_s > LONGEST_PAUSE_S:
                raise DownloadError(
                    f"{url} could not be fetched ({cause}), and asks for a pause of {pause_s / 3600:.1f} hours; "
                    "pull again then to resume."
                ) from error
            print(f"{url}: {cause}; trying again in {pause_s:g} s", file=sys.stderr)
            time.sleep(pause_s)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _asked_pause_s(response: requests.Response | None) -> float:
    """``Retry-After`` is a number of seconds or a date."""
    try:
        return 0 if response is None else Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _settled(remote: Remote, digest: str, look_up: Callable[[], Remote]) -> Remote:
    """Give a checksum time to follow its file, which is cheaper than fetching the file again."""
    for attempt in range(ATTEMPTS):
        latest = look_up()
        if latest.checksum == digest or latest != remote:
            return latest
        time.sleep(FIRST_PAUSE_S * 2**attempt)
    return remote


def _place_of(remote: Remote, folder: Path) -> Path:
    """A file is kept under its checksum, so a part of an older edition is never continued."""
    path = folder / remote.checksum[:16] / remote.name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _digest(path: Path, remote: Remote) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, remote.algorithm).hexdigest()
