"""Where a description's files are: a folder, a web origin or a zip. Nothing outside that is read."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from ...errors import ToolboothError
from ...policy.fields import is_url, origin_of
from ...policy.sources import UPLOAD
from ...settings import Settings

MAX_FILES = 5000

_VERSION_KEY = re.compile(rb"""(?m)(?:^(?:\xef\xbb\xbf)?'?|")(?:openapi|swagger)["']?\s*:\s*["']?[23]""")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class Files:
    def __init__(self, location: str, read: Callable[[str], bytes], settings: Settings) -> None:
        self._read = read
        self._settings = settings
        self.original = read(location)
        self._zipped = self._unzip() if self.original.startswith(b"PK") else None
        self.root = location if self._zipped is None else _root_of(self._zipped)
        self.contents = {self.root: self.original if self._zipped is None else self._zipped[self.root]}
        self._size = len(self.original)

    def locate(self, reference: str, beside: str) -> str:
        """The file that a reference in the file `beside` names."""
        try:
            if is_url(beside):
                return urljoin(beside, reference)
            if urlsplit(reference).scheme or reference.startswith("//"):
                return reference
        except ValueError:
            return reference
        return posixpath.normpath(posixpath.join(posixpath.dirname(beside), unquote(reference)))

    def read(self, file: str) -> bytes:
        if len(self.contents) >= MAX_FILES:
            raise _too_many()
        if self._zipped is not None:
            if file not in self._zipped:
                raise ToolboothError("the zip has no such file")
            self.contents[file] = self._zipped[file]
        else:
            self._confine(file)
            self.contents[file] = self._read(file)
            self._count(len(self.contents[file]))
        return self.contents[file]

    def shown(self, file: str) -> str:
        if file.startswith(UPLOAD):
            return "The uploaded description"
        if "//" in file:
            return file.partition("?")[0]
        return posixpath.relpath(file or ".", posixpath.dirname(self.root) or ".")

    def _confine(self, file: str) -> None:
        if self.root.startswith(UPLOAD):
            raise ToolboothError("it was not uploaded. Upload all the files in one zip")
        try:
            if is_url(self.root):
                inside = origin_of(file) == origin_of(self.root)
            else:
                folder = Path(self.root).parent.resolve()
                inside = "//" not in file and Path(file).resolve().is_relative_to(folder)
        except (ValueError, OSError, RuntimeError):
            inside = False
        if not inside:
            home = "origin" if is_url(self.root) else "folder"
            raise ToolboothError(f"it is outside the description's {home}")

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > self._settings.max_description_size:
            limit = self._settings.limit("max_description_size")
            raise ToolboothError(f"The description's files are together larger than {limit}.", "too_large")

    def _unzip(self) -> dict[str, bytes]:
        if self.original.count(b"PK\1\2") > 4 * MAX_FILES:  # Listing a zip's entries takes memory too.
            raise _too_many()
        files, self._size = {}, 0
        try:
            with zipfile.ZipFile(io.BytesIO(self.original)) as archive:
                for entry in archive.infolist():
                    name = posixpath.normpath(entry.filename.replace("\\", "/"))
                    if name.lower().endswith((".json", ".yaml", ".yml")) and "__MACOSX" not in name:
                        self._count(entry.file_size)
                        files[name] = _extract(archive, entry)
        except _ZIP_FAULTS as error:
            raise ToolboothError(f"The zip cannot be read: {error}") from None
        return files


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """zipfile keeps to the size that an entry claims only when asked for that size, and only for deflate."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is not compressed in the usual way (deflate).")
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def _too_many() -> ToolboothError:
    return ToolboothError(f"The description has more than {MAX_FILES:,} files.", "too_large")


def _root_of(files: dict[str, bytes]) -> str:
    roots = [
        name
        for name, data in files.items()
        if _VERSION_KEY.search(data.replace(b"\0", b"").lstrip(b"\xfe\xff"))
    ]
    if not roots:
        raise ToolboothError("The zip holds no .json or .yaml file with an `openapi` or `swagger` version.")
    top = min(name.count("/") for name in roots)
    roots = sorted(name for name in roots if name.count("/") == top)
    usual = [name for name in roots if Path(name).stem.lower() in ("openapi", "swagger")]
    if len(roots) > 1 and len(usual) != 1:
        raise ToolboothError(
            f"The zip holds several descriptions: {', '.join(roots[:5])}. Leave only one in it."
        )
    return (usual or roots)[0]
