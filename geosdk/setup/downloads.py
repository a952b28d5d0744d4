"""The pretrained backbones, fetched at pinned revisions and checked by hash."""

import json
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from geosdk.errors import BundleError
from geosdk.storage.manifest import sha256_of

CHECKPOINT = "model.safetensors"
# An interrupted download loses at most one request of this size.
RANGE_BYTES = 2**24
TIMEOUT_S = 300
HEADER_SIZE_BYTES = 8


@dataclass(frozen=True)
class Tower:
    """The adjacent tensors whose names have this ``prefix``, and the SHA-256 of them as a file of their own."""

    prefix: str
    sha256: str


@dataclass(frozen=True)
class Backbone:
    repository: str
    revision: str
    licence: str
    sha256: dict[str, str]
    tower: Tower | None = None

    @property
    def source(self) -> str:
        return f"{self.repository}@{self.revision}"

    def fetch(self, name: str) -> Path:
        """Return a file from the Hugging Face cache, downloading it if it is absent or damaged."""
        from huggingface_hub import hf_hub_download

        for force in (False, True):
            try:
                path = Path(hf_hub_download(self.repository, name, revision=self.revision, force_download=force))
            except Exception as error:  # the hub's client lets its transport's errors through
                raise self._not_downloaded(name, error) from error
            if sha256_of(path) == self.sha256[name]:
                return path
        raise self._not_pinned(name)

    def fetch_weights(self) -> Path:
        """The checkpoint, or only its ``tower`` unless the cache has it whole."""
        from huggingface_hub import cached_assets_path, try_to_load_from_cache

        if not self.tower:
            return self.fetch(CHECKPOINT)
        whole = try_to_load_from_cache(self.repository, CHECKPOINT, revision=self.revision)
        if isinstance(whole, str) and sha256_of(Path(whole)) == self.sha256[CHECKPOINT]:
            return Path(whole)
        try:
            path = Path(cached_assets_path("geosdk", self.repository, self.revision), f"{self.tower.prefix}safetensors")
            with FileLock(path.with_suffix(".lock")):
                if path.exists() and sha256_of(path) == self.tower.sha256:
                    return path
                for _ in range(2):  # what an earlier run left may be damaged
                    self._download_tower(self.tower.prefix, path)
                    if sha256_of(path) == self.tower.sha256:
                        return path
                    path.unlink()
        except RangeNotServedError:
            return self.fetch(CHECKPOINT)
        except Exception as error:  # as above
            raise self._not_downloaded(CHECKPOINT, error) from error
        raise self._not_pinned(CHECKPOINT)

    def _download_tower(self, prefix: str, path: Path) -> None:
        """Write these tensors as a safetensors file, going on from what ``path`` holds."""
        header_bytes = int.from_bytes(self._range(0, HEADER_SIZE_BYTES), "little")
        listed = json.loads(self._range(HEADER_SIZE_BYTES, min(header_bytes, RANGE_BYTES)))
        tensors = {name: tensor for name, tensor in listed.items() if name.startswith(prefix)}
        offsets = [offset for tensor in tensors.values() for offset in tensor["data_offsets"]]
        first, size = min(offsets), max(offsets) - min(offsets)
        for tensor in tensors.values():
            tensor["data_offsets"] = [offset - first for offset in tensor["data_offsets"]]
        header = json.dumps(tensors, sort_keys=True).encode()
        header += b" " * (-len(header) % HEADER_SIZE_BYTES)
        opening = len(header).to_bytes(HEADER_SIZE_BYTES, "little") + header
        if not path.exists() or path.stat().st_size < len(opening):
            path.write_bytes(opening)
        start, held = HEADER_SIZE_BYTES + header_bytes + first, path.stat().st_size - len(opening)
        bar = tqdm(desc=self.repository, total=size, initial=held, unit="B", unit_scale=True, disable=None)
        with path.open("ab") as file, bar:
            for done in range(held, size, RANGE_BYTES):
                bar.update(file.write(self._range(start + done, min(RANGE_BYTES, size - done))))

    def _range(self, start: int, size: int) -> bytes:
        from huggingface_hub import hf_hub_url
        from huggingface_hub.utils import build_hf_headers, http_backoff  # type: ignore[attr-defined]

        headers = build_hf_headers() | {"Range": f"bytes={start}-{start + size - 1}", "Accept-Encoding": "identity"}
        url = hf_hub_url(self.repository, CHECKPOINT, revision=self.revision)
        response = http_backoff("GET", url, headers=headers, timeout=TIMEOUT_S, max_retries=2)
        response.raise_for_status()
        if len(response.content) != size:
            raise RangeNotServedError
        return bytes(response.content)

    def _not_downloaded(self, name: str, error: Exception) -> BundleError:
        return BundleError(
            f"{name} of {self.repository} could not be downloaded ({type(error).__name__}); check the "
            "network and the free space and run `geosdk setup` again, or copy a bundle and pass --bundle."
        )

    def _not_pinned(self, name: str) -> BundleError:
        return BundleError(f"{name} of {self.source} does not match its hash; check any proxy or HF_ENDPOINT mirror.")


class RangeNotServedError(Exception):
    """A mirror answered with other bytes than were asked for."""


DETR = Backbone(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "Apache-2.0",
    {"model.safetensors": "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"},
)
MINILM = Backbone(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "Apache-2.0",
    {
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
)
