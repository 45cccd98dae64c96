"""Fetches pinned files into the user's cache. Nothing is returned before its checksum matches."""

import hashlib
import os
from functools import cache
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import platformdirs
import requests
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from harness.data.catalog import BLOB_IDS
from harness.errors import InputError
from harness.files import write_atomically

HOST = "https://raw.githubusercontent.com"
CONNECT_AND_READ_SECONDS = (4, 30)
WAYS_OUT = (
    "Set HARNESS_MIRROR to a folder or URL that holds the files (see docs/datasets.md), "
    "or use --suite demo, which needs no network."
)


def cache_folder() -> Path:
    default = platformdirs.user_cache_dir("heterophily-harness")
    return Path(os.environ.get("HARNESS_CACHE") or default).expanduser()


def fetch(path: str) -> bytes:
    """Return the content of `<owner>/<repo>/<commit>/<file>`."""
    cached = cache_folder() / path
    if cached.is_file() and _intact(path, content := cached.read_bytes()):
        return content
    host = os.environ.get("HARNESS_MIRROR", "").strip() or HOST
    if host.lower().startswith(("http://", "https://")):
        content = _download(host.rstrip("/"), path)
    else:
        folder = url2pathname(urlparse(host).path) if host.startswith("file:") else host
        content = _copy(Path(folder).expanduser(), path)
    try:
        write_atomically(cached, content)
    except OSError as error:
        raise InputError(
            f"cannot write to the cache {cache_folder()}: {error.strerror}; "
            "free some space there, or set HARNESS_CACHE to another folder"
        ) from None
    return content


@cache
def _checksums() -> dict[str, str]:
    lines = Path(__file__).with_name("files.sha256").read_text().splitlines()
    return {path: checksum for checksum, path in (line.split(maxsplit=1) for line in lines)}


def _intact(path: str, content: bytes) -> bool:
    if path in _checksums():
        return hashlib.sha256(content).hexdigest() == _checksums()[path]
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == BLOB_IDS.get(path)


def _copy(mirror: Path, path: str) -> bytes:
    try:
        content = (mirror / path).read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot read {path} in the mirror {mirror}: {error.strerror}. {WAYS_OUT}"
        ) from None
    if not _intact(path, content):
        raise InputError(f"{mirror / path} fails its checksum; replace it with the upstream file")
    return content


class _PassingFault(InputError):
    """A failed download that another attempt may mend."""


@retry(
    retry=retry_if_exception_type(_PassingFault),
    stop=stop_after_attempt(3),
    wait=wait_exponential(0.5),
    reraise=True,
)
def _download(host: str, path: str) -> bytes:
    failure = f"cannot download {host}/{path}"
    try:
        response = requests.get(f"{host}/{path}", timeout=CONNECT_AND_READ_SECONDS)
    except requests.RequestException as error:
        # A host that was never reached will not be a second later; a broken transfer may.
        if isinstance(error, requests.ConnectionError) and hasattr(error.args[0], "reason"):
            raise InputError(f"cannot reach {host} to download the data. {WAYS_OUT}") from None
        raise _PassingFault(f"{failure}: the transfer broke off. {WAYS_OUT}") from None
    if not response.ok:
        kind = InputError if response.status_code in (401, 403, 404) else _PassingFault
        raise kind(f"{failure}: HTTP {response.status_code}. {WAYS_OUT}")
    if not _intact(path, response.content):
        raise _PassingFault(f"{failure}: it fails its checksum. {WAYS_OUT}")
    return response.content
