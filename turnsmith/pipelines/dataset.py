"""The dataset's folder: what is published in it, and how a new version replaces the old."""

import io
import json
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from turnsmith.errors import InputError
from turnsmith.exports.card import MARK, render_card
from turnsmith.exports.configs import CONFIGS, Row
from turnsmith.pipelines.store import Folder
from turnsmith.schemas.reports import FORMAT_VERSION, Manifest, Shard

_SHARD = re.compile(r"\w+-\d{5,}-[0-9a-f]{12}\.parquet")


class Dataset:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.store = folder / ".turnsmith"
        """Working state, which is never published."""
        self.staging = self.store / "staging"
        """Where shards wait until the whole new version is ready."""

    def manifest(self) -> Manifest | None:
        if (data := self.folder.read("manifest.json")) is None:
            return None
        try:
            if (version := json.loads(data)["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{self.folder.url} has format {version}. Upgrade turnsmith.")
            return Manifest.model_validate_json(data)
        except InputError:
            raise
        except (ValidationError, ValueError, LookupError, TypeError):
            raise InputError(
                f"{self.folder.url}/manifest.json is damaged, or is not turnsmith's. "
                "Move it away, or choose another folder."
            ) from None

    def claim(self) -> None:
        """Refuse a folder in which publishing would overwrite somebody else's files."""
        try:
            card = self.folder.read("README.md")
            if self.manifest() is None and card is not None and MARK.encode() not in card:
                raise InputError(
                    f"{self.folder.url} has a README.md of its own. Choose another folder."
                )
            self.store.write(".gitignore", "*\n")
        except OSError as error:
            raise InputError(
                f"{self.folder.url}: cannot be written ({error}). Choose another folder."
            ) from None

    def publish(self, manifest: Manifest) -> None:
        """New shards go in first and old ones out last, so that no card names a missing file."""
        present = {
            f"{config}/{name}" for config in CONFIGS for name in (self.folder / config).names()
        }
        wanted = {shard.path for shard in manifest.shards}
        for path in sorted(wanted):
            if path not in present or self.staging.read(path) not in (None, self.folder.read(path)):
                self.staging.move(path, self.folder)
        self.folder.write("manifest.json", manifest.model_dump_json(indent=1) + "\n")
        self.folder.write("README.md", render_card(manifest))
        for path in present - wanted:
            if _SHARD.fullmatch(path.partition("/")[2]):
                self.folder.remove(path)
        self.store.remove("staging")

    def rows(self, shard: Shard) -> Iterator[Row]:
        try:
            data = self.folder.read(shard.path) or b""
            yield from pq.read_table(io.BytesIO(data)).to_pylist()
        except (pa.ArrowException, OSError):
            raise InputError(
                f"{self.folder.url}/{shard.path} is missing or damaged. Run the recipe again."
            ) from None
