"""What the catalogue was last made from, so that no command opens a result that has not changed since."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from pbpca.batch.fingerprints import digest
from pbpca.batch.folder import ResultsFolder
from pbpca.batch.state import StarState
from pbpca.files import write_atomically
from pbpca.output.catalogue_writer import Layout
from pbpca.output.rows import status_of
from pbpca.records.observations import STAGES

WITH_A_RESULT = ("ok", "no_detection")


class Listing(NamedTuple):
    """What is known of a star without opening its result."""

    state: str  # as in `StarState`
    status: str  # as in the catalogue
    stage: str  # the last that may be shown; empty for none
    edition: str  # differs whenever a figure of the star would
    flags: str
    cpu_s: float
    finished: float
    on_trust: bool
    outdated: bool

    @classmethod
    def of(cls, found: StarState) -> Self:
        result, doubts = found.result, (found.on_trust, found.outdated)
        if result is None:
            return cls(found.state, found.state, "", "", "", 0.0, found.finished, False, False)
        target = result.target
        shown = [
            found.finished,
            found.current,
            target.rv,
            target.feh,
            target.contamination,
            found.entry.settings.solar.model_dump(),  # the summary shows the mass
            target.accept,
            target.accept_modes,
            target.reject,
            result.flags,
            result.findings,
        ]
        summary = (";".join(result.flags), sum(result.cpu_s.values()), found.finished)
        return cls(found.state, status_of(result), STAGES[found.current - 1], digest(shown), *summary, *doubts)

    @property
    def is_settled(self) -> bool:
        """Whether `run` has nothing to do."""
        return self.state == "done" and not self.on_trust and not self.outdated


@dataclass(frozen=True)
class Index:
    """A signature and a listing for each row of the catalogue's stars."""

    signatures: list[str] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    layout: Layout | None = None

    def rows(self) -> dict[str, int]:
        return {signature: row for row, signature in enumerate(self.signatures)}

    def settled(self) -> frozenset[str]:
        return frozenset(
            each for each, listing in zip(self.signatures, self.listings, strict=True) if listing.is_settled
        )

    def write(self, folder: ResultsFolder) -> None:
        assert self.layout
        columns = list(zip(*self.listings, strict=True))
        write_atomically(folder.index, json.dumps([self.signatures, columns, self.layout]).encode())

    @classmethod
    def read(cls, folder: ResultsFolder) -> Self:
        """Empty where it is missing or damaged, since it is only a cache."""
        try:
            signatures, columns, layout = json.loads(folder.index.read_bytes())
            return cls(signatures, list(map(Listing._make, zip(*columns, strict=True))), Layout(*layout))
        except (OSError, ValueError, TypeError):
            return cls()
