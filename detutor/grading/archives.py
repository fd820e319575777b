"""Listing and reading the files in a directory or an archive, including nested archives.

At most one file is held in memory. No member is extracted under its own name.
"""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from detutor.errors import InputError

MAX_FILE_BYTES = 50_000_000
MAX_NESTED_ARCHIVE_BYTES = 500_000_000
MAX_ARCHIVE_DEPTH = 3
ARCHIVE_SUFFIX = re.compile(r"(\.tar)?\.(zip|tar|tgz|tbz2|txz|gz|bz2|xz)$", re.IGNORECASE)
_IGNORED_NAME = re.compile(
    r"__MACOSX|__pycache__|site-packages|node_modules|Thumbs\.db|desktop\.ini|\.(?!ipynb$)[^.].*"
)
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_READ_ERRORS = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
)


@dataclass(frozen=True)
class SourceFile:
    path: str  # relative to the source, with each archive as a directory
    size: int
    disk_path: Path
    member_indices: tuple[int, ...] = ()  # one for each enclosing archive
    is_notebook: bool = False  # judged by its suffix or its first bytes
    error: str = ""

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], Any]


class SourceReader:
    """Read the files of `source`, which is a directory, an archive or a single file.

    Parameters
    ----------
    source : Path
    is_excluded : callable
        Takes a path in the directory `source`, and returns True to skip it.
    """

    def __init__(self, source: Path, is_excluded: Callable[[Path], bool] = lambda _: False) -> None:
        self.source, self._is_excluded = source, is_excluded
        # The chain of archives around the last file that was read, outermost first.
        self._open_archives: list[tuple[object, list[_Member], ExitStack]] = []

    def close(self) -> None:
        self._close_archives(0)

    def list_files(self) -> list[SourceFile]:
        """Return every file. An unreadable file or archive is listed with its error."""
        if self.source.is_dir():
            disk_files = self._walk_directory(self.source, "", frozenset())
            return [file for disk_file in disk_files for file in self._expand_file(disk_file)]
        root = SourceFile(_decode_name(self.source.name), self.source.stat().st_size, self.source)
        files = list(self._expand_file(root))
        if files[0].error:
            raise InputError(f"{self.source} was not graded: {files[0].error}")
        if ARCHIVE_SUFFIX.search(root.path):
            return [replace(file, path=file.path.removeprefix(f"{root.path}/")) for file in files]
        return files

    def read_bytes(self, file: SourceFile) -> bytes:
        """Return the content of `file`. Raises InputError if it is unreadable or too large."""
        if file.error:
            raise InputError(file.error)
        if file.size <= MAX_FILE_BYTES:
            try:
                with self._open_file(file) as stream:
                    content = stream.read(MAX_FILE_BYTES + 1)
            except _READ_ERRORS as error:
                raise InputError(f"it cannot be read: {error}") from None
            if len(content) <= MAX_FILE_BYTES:
                return content
        raise InputError(f"it is larger than {MAX_FILE_BYTES // 10**6} MB")

    def _walk_directory(
        self, directory: Path, prefix: str, ancestors: frozenset[Path]
    ) -> Iterator[SourceFile]:
        ancestors |= {directory.resolve()}
        for path in sorted(directory.iterdir()):
            name = prefix + _decode_name(path.name)
            if _IGNORED_NAME.fullmatch(path.name) or self._is_excluded(path):
                continue
            try:
                if path.is_file() or not path.exists():  # stat raises for a broken link
                    yield SourceFile(name, path.stat().st_size, path)
                elif path.is_dir() and path.resolve() not in ancestors:
                    yield from self._walk_directory(path, f"{name}/", ancestors)
            except OSError as error:
                yield SourceFile(name, 0, path, error=f"it cannot be read: {error.strerror}")

    def _expand_file(self, file: SourceFile) -> Iterator[SourceFile]:
        """Yield the files in `file` if it is an archive that has any, and otherwise `file`."""
        if file.error:
            yield file
            return
        has_notebook_suffix = bool(re.search(r"\.ipynb(\.txt|\.json)?$", file.path.lower()))
        try:
            with self._open_file(file) as stream:
                head = stream.read(4096)
            is_notebook = _is_notebook_head(head)
            is_archive = ARCHIVE_SUFFIX.search(file.path) or (
                has_notebook_suffix and head.startswith((b"PK\x03\x04", *_DECOMPRESSORS))
            )
            if is_archive and not is_notebook and len(file.member_indices) < MAX_ARCHIVE_DEPTH:
                members = self._list_members(file.disk_path, file.member_indices, file.path)
            else:
                members = []
        except _READ_ERRORS as error:
            reason = f"it cannot be read: {error}"
            yield replace(file, is_notebook=has_notebook_suffix, error=reason)
            return
        children = [
            SourceFile(
                f"{file.path}/{member.name}",
                member.size,
                file.disk_path,
                (*file.member_indices, index),
            )
            for index, member in enumerate(members)
            if member.name and not any(map(_IGNORED_NAME.fullmatch, member.name.split("/")))
        ]
        for child in children:
            yield from self._expand_file(child)
        if not children:
            yield replace(file, is_notebook=is_notebook or has_notebook_suffix)

    def _open_file(self, file: SourceFile) -> IO[bytes]:
        if not file.member_indices:
            return file.disk_path.open("rb")
        *archive_indices, index = file.member_indices
        return self._list_members(file.disk_path, tuple(archive_indices))[index].open()

    def _list_members(
        self, disk_path: Path, member_indices: tuple[int, ...], path: str = ""
    ) -> list[_Member]:
        """Return the members of an archive, which stays open until another is needed."""
        depth, key = len(member_indices), (disk_path, member_indices)
        if depth < len(self._open_archives) and self._open_archives[depth][0] == key:
            return self._open_archives[depth][1]
        siblings = self._list_members(disk_path, member_indices[:-1]) if depth else []
        self._close_archives(depth)
        with ExitStack() as stack:
            if depth:
                member = siblings[member_indices[-1]]
                stream = _spool_stream(stack.enter_context(member.open()), stack, member.size)
            else:
                stream = stack.enter_context(disk_path.open("rb"))
            members = _open_archive(stream, PurePosixPath(path).stem, stack)
            self._open_archives.append((key, members, stack.pop_all()))
        return members

    def _close_archives(self, depth: int) -> None:
        while len(self._open_archives) > depth:
            self._open_archives.pop()[2].close()


def _open_archive(stream: IO[bytes], stem: str, stack: ExitStack) -> list[_Member]:
    """The format is recognized by content, since students rename archives."""
    magic = stream.read(8)
    module = next((each for key, each in _DECOMPRESSORS.items() if magic.startswith(key)), None)
    stream.seek(0)
    if module:
        stream = _spool_stream(stack.enter_context(module.open(stream)), stack)
    header = stream.read(262)
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    if header.endswith(b"ustar"):
        tar = stack.enter_context(tarfile.TarFile(fileobj=stream))
        return [
            _Member(_normalize_path(entry.name), entry.size, partial(tar.extractfile, entry))
            for entry in tar
            if entry.isfile()
        ]
    if module:  # one compressed file, as in answers.ipynb.gz
        stream.seek(0)
        return [_Member(stem, size, partial(_reopen_stream, stream))]
    archive = stack.enter_context(ZipFile(stream))
    return [
        _Member(_normalize_path(entry.filename), entry.file_size, partial(archive.open, entry))
        for entry in archive.infolist()
        if not entry.filename.endswith(("/", "\\"))
    ]


def _spool_stream(stream: IO[bytes], stack: ExitStack, declared_size: int = 0) -> IO[bytes]:
    """Copy `stream` to a temporary file, where seeking needs no decompression."""
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    while max(declared_size, copy.tell()) <= MAX_NESTED_ARCHIVE_BYTES:
        if not copy.write(stream.read(2**20)):
            copy.seek(0)
            return copy
    raise InputError(f"it unpacks to more than {MAX_NESTED_ARCHIVE_BYTES // 10**6} MB")


def _reopen_stream(stream: IO[bytes]) -> IO[bytes]:
    """Return a reader at the start of `stream`. Closing it leaves `stream` open."""
    os.lseek(stream.fileno(), 0, os.SEEK_SET)
    return open(stream.fileno(), "rb", closefd=False)


def _is_notebook_head(head: bytes) -> bool:
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")  # also in UTF-16
    return text.startswith(b"{") and bool(re.search(rb'"(cells|nbformat|kernelspec)"\s*:', text))


def _normalize_path(name: str) -> str:
    parts = re.split(r"[/\\]", _decode_name(name))
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _decode_name(name: str) -> str:
    """Replace the surrogates that stand for undecodable bytes, which cannot be stored."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
