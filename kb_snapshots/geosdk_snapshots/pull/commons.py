"""Thumbnails from Wikimedia Commons, one request at a time."""

import hashlib
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

import requests

from geosdk.errors import DownloadError, InputError

from .transfer import CHUNK_BYTES, SILENCE_S, Client, _retried

DEFAULT_URL = "https://commons.wikimedia.org"
# Only a few widths are served. This one is the first above twice the encoder's input.
WIDTH_PX = 500
LARGEST_BYTES = 20_000_000
# A file that the thumbnailer has failed on answers 429 from then on, as a client that is too fast is answered.
_FAILING_IMAGE = "too many thumbnail requests for failing image"
# Gone, or not to be had at this width.
_OF_THE_FILE = {400, 404, 410, 415, 422}
_JPEG_START = b"\xff\xd8\xff"
# Newer dumps link to the file's page, and older ones into the upload server.
_LINK = re.compile(
    r"https?://(?:commons\.wikimedia\.org/wiki/Special:FilePath/([^/]+?)(?:\?width=\d+)?"
    r"|upload\.wikimedia\.org/wikipedia/commons/(?:thumb/)?\w/\w\w/([^/]+)(?:/[^/]+)?)"
)


class RefusedError(DownloadError):
    """No further file can be had for now."""


class BadImageError(DownloadError):
    """This file cannot be had, which says nothing of the others."""


def file_name(link: str) -> str | None:
    """The name on Commons of the file that a ``dbo:thumbnail`` shows. The link itself is never followed."""
    match = _LINK.fullmatch(link)
    return unquote(match[1] or match[2]).replace(" ", "_") if match else None


class Commons(Client):
    """``contact`` is an e-mail or web address, which Wikimedia asks of every client."""

    def __init__(self, contact: str | None, url: str | None = None) -> None:
        contact = (contact or os.environ.get("GEOSDK_CONTACT", "")).strip()
        if not re.fullmatch(r"[!-~]+@[!-~]+|https?://[!-~]+", contact):
            raise InputError("Wikimedia asks who is downloading; give your e-mail or web address with --contact.")
        super().__init__()
        self._session.headers["User-Agent"] = f"geosdk (index pull; {contact})"
        self._url = (url or os.environ.get("GEOSDK_COMMONS_URL") or DEFAULT_URL).rstrip("/")

    def thumbnail(self, name: str, folder: Path) -> Path:
        """Download a JPEG, unless ``folder`` has it."""
        path = folder / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.jpg"
        if path.exists():
            return path
        content = self._fetch(f"{self._url}/wiki/Special:FilePath/{quote(name, safe='')}?width={WIDTH_PX}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (partial := path.with_suffix(f".{os.getpid()}.partial")).write_bytes(content)
            return partial.replace(path)
        except OSError as error:
            raise RefusedError(
                f"{folder} cannot be written ({error.strerror}); free some space, or choose another --downloads."
            ) from error

    def _fetch(self, url: str) -> bytes:
        try:
            return _retried(url, lambda: self._read(url))
        except DownloadError as error:
            if not isinstance(error.__cause__, requests.RequestException):
                raise
            response = error.__cause__.response
            status = None if response is None else response.status_code
            cause = f"HTTP {status}" if status else type(error.__cause__).__name__
            if status in _OF_THE_FILE:
                raise BadImageError(f"{url} has no thumbnail ({cause}).") from error
            is_refused = status in (requests.codes.forbidden, requests.codes.too_many_requests)
            raise (RefusedError if is_refused else DownloadError)(
                f"{url} could not be fetched ({cause}); pull again later to resume."
            ) from error

    def _read(self, url: str) -> bytes:
        content = bytearray()
        with self._session.get(url, stream=True, timeout=SILENCE_S) as response:
            for chunk in response.iter_content(CHUNK_BYTES):
                content += chunk
                if len(content) > LARGEST_BYTES:
                    break
        if not response.ok and _FAILING_IMAGE in f"{response.reason} {content.decode(errors='replace')}".lower():
            raise BadImageError(f"{url} has no thumbnail: Commons cannot render the file.")
        response.raise_for_status()
        if content.startswith(_JPEG_START) and len(content) <= LARGEST_BYTES:
            return bytes(content)
        if response.headers.get("Content-Type", "").startswith("image/"):
            raise BadImageError(f"{url} is not a small JPEG.")
        raise DownloadError(f"{url} did not answer with a thumbnail; check the address and any proxy.")
