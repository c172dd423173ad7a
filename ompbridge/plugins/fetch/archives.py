"""Sources that arrive as one file: a catalogue, an archive or an npm package."""

import base64
import http.client
import io
import ipaddress
import os
import stat
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import Any
from urllib.parse import unquote, urlsplit

from ompbridge import __version__
from ompbridge.discovery.integrity import MAX_BYTES, FileMode
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief
from ompbridge.plugins import sources
from ompbridge.plugins.fetch import file_trees
from ompbridge.plugins.fetch.subprocesses import Failed, Programs
from ompbridge.plugins.sources import Source

_SILENT_SECONDS = 60


class _SecureRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        _refuse_plain_http(newurl)
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def _refuse_plain_http(url: str) -> None:
    parts = urlsplit(url)
    try:
        is_loopback = ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        is_loopback = parts.hostname == "localhost"
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback):
        raise UserError(f"{without_credentials(url)} is not https, so anyone on the way could change it. Use https.")


def download(source: Source, limit: int = MAX_BYTES) -> bytes:
    try:
        _refuse_plain_http(source.url)
        with urllib.request.build_opener(_SecureRedirects).open(_request(source.url), timeout=_SILENT_SECONDS) as reply:
            announced = reply.length or 0
            data: bytes = b"" if announced > limit else reply.read(limit + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        why = brief(without_credentials(str(error)))
        raise UserError(f"{source.shown} cannot be fetched ({why}). Check the address and the connection.") from None
    if max(announced, len(data)) > limit:
        raise UserError(f"{source.shown} is larger than the limit of {limit // 1_000_000} MB. Check the address.")
    if source.sha256 and sha256(data).hexdigest() != source.sha256:
        raise UserError(
            f"{source.shown} does not have the sha256 hash that its entry names. Tell the marketplace's owner."
        )
    return data


def _request(url: str) -> urllib.request.Request:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    headers = {"User-Agent": f"ompbridge/{__version__}"}
    request = urllib.request.Request(parts._replace(netloc=host).geturl(), headers=headers)
    if login:
        pair = unquote(login if ":" in login else f"{login}:")
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")
    return request


def npm_package(source: Source, folder: str, programs: Programs) -> bytes:
    """With the user's npm, which knows their registries and tokens. It runs no script for a registry's package."""
    argv = [programs.find("npm"), "pack", "--ignore-scripts", "--no-update-notifier", "--fetch-retries=0"]
    argv += [f"--prefix={folder}", f"--cache={folder}/cache", "--loglevel=error"]
    if source.registry:
        scope, _, _ = source.address.rpartition("/")
        argv.append(f"--{scope + ':' if scope else ''}registry={sources.with_credentials(source.registry)}")
    try:
        programs.run([*argv, "--", f"{source.address}@{source.ref or 'latest'}"], folder, downloads=True)
    except Failed as failure:
        raise UserError(f"{source.shown} cannot be fetched ({failure.line}). Check its name and version.") from None
    packed = next(name for name in files.names_in(folder) if name.endswith(".tgz"))
    return files.read_bytes(f"{folder}/{packed}", MAX_BYTES)


class ArchiveTree(file_trees.ListedTree):
    """A zip or tar file, read in memory. Nothing is extracted, so no member can land outside."""

    def __init__(self, data: bytes) -> None:
        super().__init__()
        self._contents: dict[str, bytes] = {}
        self._size = 0
        try:
            (self._read_zip if data.startswith(b"PK") else self._read_tar)(io.BytesIO(data))
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, KeyError) as error:
            why = brief(str(error).partition("\n")[0])
            raise UserError(
                f"what arrived is no zip or tar file that can be read ({why}). Check the address."
            ) from None

    @property
    def top(self) -> str:
        """The plugin lies at the top, or in the only folder there."""
        names = [name for name in self.names("") if name != "__MACOSX"]
        is_wrapped = len(names) == 1 and not self.mode(names[0])
        return (
            names[0]
            if is_wrapped and names[0] not in ("skills", "commands", "agents", "hooks", ".claude-plugin")
            else ""
        )

    def _read_zip(self, file: io.BytesIO) -> None:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                bits = member.external_attr >> 16
                mode = file_trees.mode_of(bits if stat.S_IFMT(bits) else bits | stat.S_IFREG)
                if mode and not member.is_dir():
                    self._take(member.filename, mode, member.file_size, archive.open(member).read)

    def _read_tar(self, file: io.BytesIO) -> None:
        with tarfile.open(fileobj=file) as archive:
            for number, member in enumerate(archive):
                if number > file_trees.MAX_FILES * 2:
                    raise file_trees.too_many_files()
                if member.issym():
                    self._take(
                        member.name,
                        FileMode.LINK,
                        len(member.linkname) * 4,
                        io.BytesIO(member.linkname.encode(errors="replace")).read,
                    )
                elif member.isfile() or member.islnk():
                    content = archive.extractfile(member) or io.BytesIO()
                    size = content.seek(0, io.SEEK_END) if member.islnk() else member.size
                    content.seek(0)
                    self._take(
                        member.name,
                        FileMode.EXECUTABLE if member.mode & stat.S_IXUSR else FileMode.FILE,
                        size,
                        content.read,
                    )

    def _take(self, name: str, mode: FileMode, size: int, read: Callable[[int], bytes]) -> None:
        self._size += size
        if self._size > MAX_BYTES:
            raise file_trees.too_large()
        if len(self._contents) >= file_trees.MAX_FILES:
            raise file_trees.too_many_files()
        path = sources.inner_path(name.replace("\\", "/"))  # as Windows' own zip writes it
        self.enter(path, mode)
        self._contents[path] = read(size)

    def unpack(self, folder: str) -> None:
        """A link becomes a plain file, so nothing leads out of the folder."""
        for path, data in self._contents.items():
            mode = 0o700 if self.mode(path) is FileMode.EXECUTABLE else 0o600
            os.makedirs(os.path.dirname(f"{folder}/{path}"), exist_ok=True)
            files.write_atomic(f"{folder}/{path}", data, mode, sync=False)

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            yield path, self._contents[path]
