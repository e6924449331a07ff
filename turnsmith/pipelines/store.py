"""A folder on any fsspec file system, in which a file appears whole or not at all."""

import os
import posixpath
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import fsspec

from turnsmith.errors import InputError


@dataclass(frozen=True)
class Folder:
    url: str

    @classmethod
    def at(cls, place: str | os.PathLike[str]) -> "Folder":
        url = os.fspath(place).removeprefix("file://")
        return cls(url.rstrip("/") if "://" in url else str(Path(url).expanduser().absolute()))

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url}/{name}")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Folder, (self.url,)

    @property
    def local(self) -> bool:
        return "://" not in self.url

    @property
    def pulse(self) -> float:
        """Seconds between two looks at a file that somebody else writes."""
        return 0.1 if self.local else 0.3

    @cached_property
    def fs(self) -> Any:
        try:
            return fsspec.core.url_to_fs(self.url, use_listings_cache=False)[0]
        except ImportError as error:
            extra = "pip install '.[s3]'" if self.url.startswith("s3") else error
            raise InputError(f"{self.url} needs another package. {extra}") from None
        except ValueError as error:
            raise InputError(f"{self.url}: {error}.") from None

    def read(self, name: str) -> bytes | None:
        try:
            if self.local:
                return Path(self.url, name).read_bytes()
            return bytes(self.fs.cat_file(f"{self.url}/{name}"))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, data: bytes | str) -> None:
        data = data.encode() if isinstance(data, str) else data
        if not self.local:
            self.fs.pipe_file(f"{self.url}/{name}", data)  # an object store's put is atomic
            return
        target = Path(self.url, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def names(self) -> list[str]:
        try:
            found = [posixpath.basename(path) for path in self.fs.ls(self.url, detail=False)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(name for name in found if name and not name.endswith(".draft"))

    def move(self, name: str, to: "Folder") -> None:
        """Move a file to the same name in another folder."""
        if self.local:
            Path(to.url, name).parent.mkdir(parents=True, exist_ok=True)
            Path(self.url, name).replace(Path(to.url, name))
        else:
            self.fs.mv(f"{self.url}/{name}", f"{to.url}/{name}")

    def remove(self, *names: str) -> None:
        """Files, or folders with all that is in them."""
        for name in names:
            with suppress(FileNotFoundError):
                if self.local:  # fsspec would read a bracket in the path as a pattern
                    path = Path(self.url, name)
                    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
                else:
                    self.fs.rm(f"{self.url}/{name}", recursive=True)

    def keep_only(self, *names: str) -> None:
        self.remove(*(name for name in self.names() if name not in names))
