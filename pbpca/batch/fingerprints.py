"""What each stage's result depends on, as a chain of hashes."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pbpca import pipeline
from pbpca.batch.inputs import FileRecord, content_hash
from pbpca.prior.table import SHIPPED
from pbpca.records import STAGES
from pbpca.survey.data_settings import DataSettings
from pbpca.survey.resolved import Entry
from pbpca.survey.settings import Settings

# rv and the verdicts act on the catalogue alone.
_GIVEN = ("id", "archive_id", "numax", "dnu", "teff", "bp_rp", "radius", "logg")

Recipe = dict[str, dict[str, Any]]  # by stage: `fingerprint`, and `depends_on` with a hash of each ingredient


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:16]


def stage_settings(settings: Settings) -> dict[str, Any]:
    """The settings that affect each stage."""
    dumped = settings.model_dump(mode="json")
    spectrum = json.loads(json.dumps(settings.affecting_spectrum(), default=str))
    return {"spectrum": spectrum} | {stage: dumped[stage] for stage in STAGES[1:]}


class Fingerprinter:
    """Hashes each distinct set of settings, and each prior table, once."""

    def __init__(self) -> None:
        self._settings: dict[int, tuple[Settings, dict[str, str]]] = {}
        self._priors: dict[Path, str | None] = {}

    def prior(self, settings: Settings) -> str | None:
        """None where the table cannot be read."""
        path = settings.prior or SHIPPED
        if path not in self._priors:
            self._priors[path] = content_hash(path)
        return self._priors[path]

    def settings_hashes(self, settings: Settings) -> dict[str, str]:
        if id(settings) not in self._settings:
            hashes = {stage: digest(block) for stage, block in stage_settings(settings).items()}
            self._settings[id(settings)] = settings, hashes
        return self._settings[id(settings)][1]

    def recipe(self, entry: Entry, inputs: list[FileRecord] | None, prior: str | None) -> Recipe:
        record, settings = entry.record, entry.settings
        given = digest([record.get(name) for name in _GIVEN])
        if inputs is None:
            data: Any = [record.get("archive_id"), settings.model_dump(include=set(DataSettings.model_fields))]
        else:
            data = ["spectrum" in record, [file["sha256"] or file["path"] for file in inputs]]
        particular: dict[str, dict[str, Any]] = {
            # Without numax the filter is set by a search, which uses all that is given.
            "spectrum": {"data": digest(data), "given values": record["numax"][0] if "numax" in record else given},
            "identify": {"given values": given, "seed": settings.seed, "prior table": prior},
        }
        recipe: Recipe = {}
        chain = record["id"]
        for stage, settings_hash in self.settings_hashes(settings).items():
            parts = {"method": pipeline.method_digests()[stage], "settings": settings_hash} | particular.get(stage, {})
            chain = digest([chain, parts])
            recipe[stage] = {"fingerprint": chain, "depends_on": parts}
        return recipe
