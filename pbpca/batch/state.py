"""Judge what a results folder holds for a target against what the survey asks for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pbpca import __version__, pipeline
from pbpca.batch.failure import Failure
from pbpca.batch.fingerprints import Fingerprinter, Recipe, digest
from pbpca.batch.folder import ResultsFolder
from pbpca.batch.inputs import FileRecord, hash_files, input_paths, stamp
from pbpca.records import STAGES
from pbpca.results import StarResult
from pbpca.store import Provenance, Stored, UnreadableResult, read_stored
from pbpca.survey.resolved import Entry


@dataclass(frozen=True, kw_only=True)
class StarState:
    entry: Entry
    state: Literal["done", "failed", "stale", "waiting"]
    reason: str = ""
    stored: Stored | None = None  # without its arrays
    current: int = 0  # how many stages, from the first, are up to date
    failure: Failure | None = None
    unreadable: bool = False
    on_trust: bool = False  # an input was out of reach

    @property
    def result(self) -> StarResult | None:
        """The stages that may be published, with the survey's present rv and verdicts."""
        if self.stored is None or not (self.state == "done" or (self.state == "waiting" and self.current > 1)):
            return None
        return current_part(self.stored.result, self.entry, self.current)

    @property
    def finished(self) -> float:
        """When the star was last worked on, in Unix time."""
        stages = self.stored.provenance.values() if self.stored else ()
        return max([self.failure.finished if self.failure else 0.0, *(stage.get("finished", 0.0) for stage in stages)])


def current_part(result: StarResult, entry: Entry, stages: int) -> StarResult:
    dropped: dict[str, Any] = dict.fromkeys(STAGES[stages:])
    cpu_s = {stage: seconds for stage, seconds in result.cpu_s.items() if stage not in dropped}
    return replace(result, target=entry.target, cpu_s=cpu_s, **dropped)


def count_current(provenance: Provenance, recipe: Recipe) -> int:
    matches = [provenance.get(stage, {}).get("fingerprint") == recipe[stage]["fingerprint"] for stage in STAGES]
    return [*matches, False].index(False)


class Judge:
    """With `trust_absent`, inputs that cannot be reached count as unchanged, as in a folder copied to a laptop."""

    def __init__(self, folder: ResultsFolder, until: str, *, trust_absent: bool = False, remember: bool = True) -> None:
        self.folder, self.until, self.trust_absent, self.remember = folder, until, trust_absent, remember
        self.needed = STAGES.index(until) + 1
        self.fingerprinter = Fingerprinter()

    def inputs(self, entry: Entry, provenance: Provenance) -> list[FileRecord] | None:
        paths, known = input_paths(entry), provenance.get("spectrum", {}).get("inputs") or []
        cache = self.folder.hashes(entry.id) if self.remember and known else None
        return None if paths is None else hash_files(paths, known, cache)

    def recipe(self, entry: Entry, inputs: list[FileRecord] | None) -> Recipe:
        return self.fingerprinter.recipe(entry, inputs, self.fingerprinter.prior(entry.settings))

    def signature(self, entry: Entry) -> str:
        """Changes whenever the judgement could, and opens no result."""
        paths, settings = input_paths(entry), entry.settings
        files = (self.folder.result(entry.id), self.folder.failure(entry.id), *map(Path, paths or ()))
        method = (__version__, pipeline.method_digests(), self.until, self.fingerprinter.prior(settings))
        asked = (entry.record, paths, settings.seed, self.fingerprinter.settings_hashes(settings))
        return digest([method, asked, [stamp(path) for path in files]])

    def __call__(self, entry: Entry) -> StarState:
        path = self.folder.result(entry.id)
        stored, found = None, StarState(entry=entry, state="waiting", reason="new")
        try:
            stored = read_stored(path, arrays=False) if path.exists() else None
        except UnreadableResult:
            found = StarState(entry=entry, state="stale", reason="its result file will not open", unreadable=True)
        provenance = stored.provenance if stored else {}
        failure = Failure.read(self.folder.failure(entry.id))
        if stored is None and failure is None:
            return found
        inputs = self.inputs(entry, provenance)
        recipe = self.recipe(entry, inputs)
        if stored:
            found = self._compare(entry, stored, recipe)
        if found.state == "done":
            return found
        in_reach = failure and failure.stage in STAGES[: self.needed]
        if failure and in_reach and failure.fingerprint == recipe[failure.stage]["fingerprint"]:
            return replace(found, state="failed", reason=failure.message, failure=failure)
        if stored is None:
            return found if found.unreadable else replace(found, reason="changed since it failed")
        if self.trust_absent:
            trusted = self._compare(entry, stored, self._trusting_recipe(entry, inputs, provenance))
            return replace(trusted, on_trust=True)
        return found

    def _compare(self, entry: Entry, stored: Stored, recipe: Recipe) -> StarState:
        current = count_current(stored.provenance, recipe)
        if current >= self.needed:
            if 1 < current < len(STAGES) and stored.result.peakbag:  # its modes are stale, so the earlier ones are due
                stored = read_stored(self.folder.result(entry.id))
            return StarState(entry=entry, state="done", stored=stored, current=current)
        stage = STAGES[current]
        if stage not in stored.provenance:
            reason = f"`{stage}` has not been run"
            return StarState(entry=entry, state="waiting", reason=reason, stored=stored, current=current)
        before = stored.provenance[stage].get("depends_on", {})
        changed = [name for name, value in recipe[stage]["depends_on"].items() if before.get(name) != value]
        reason = f"the {' and '.join(changed or ['name'])} of `{stage}` changed"
        return StarState(entry=entry, state="stale", reason=reason, stored=stored, current=current)

    def _trusting_recipe(self, entry: Entry, inputs: list[FileRecord] | None, provenance: Provenance) -> Recipe:
        first, identify = provenance.get("spectrum", {}), provenance.get("identify", {})
        known = {file["path"]: file["sha256"] for file in first.get("inputs") or []}
        if inputs is not None:
            inputs = [file | {"sha256": file["sha256"] or known.get(file["path"])} for file in inputs]
        elif first.get("request") == self.recipe(entry, None)["spectrum"]["fingerprint"]:
            inputs = first["inputs"]  # the archive's cache is gone, and the same data are asked for
        prior = self.fingerprinter.prior(entry.settings)
        if prior is None and identify.get("prior") == str(entry.settings.prior):
            prior = identify["depends_on"]["prior table"]
        return self.fingerprinter.recipe(entry, inputs, prior)
