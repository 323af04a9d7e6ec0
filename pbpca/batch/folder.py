"""Where things are in a results folder."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pbpca.files import TEMPORARY_FILES, write_atomically
from pbpca.records import STAGES, InputError
from pbpca.store import FORMAT_VERSION
from pbpca.survey.ids import file_stem
from pbpca.survey.resolved import Survey

_ABANDONED_AFTER = 3600  # s


@dataclass(frozen=True)
class ResultsFolder:
    path: Path

    def result(self, star: str) -> Path:
        return self.path / f"stars/{file_stem(star)}.h5"

    def failure(self, star: str) -> Path:
        return self.path / f"failures/{file_stem(star)}.json"

    def log(self, star: str) -> Path:
        return self.path / f"logs/{file_stem(star)}.log"

    def lock(self, star: str) -> Path:
        return self.path / f".pbpca/locks/{file_stem(star)}.lock"

    def hashes(self, star: str) -> Path:
        return self.path / f".pbpca/hashes/{file_stem(star)}.json"

    @property
    def survey(self) -> Path:
        return self.path / "survey.json"

    @property
    def catalogue_lock(self) -> Path:
        return self.path / ".pbpca/catalogue.lock"

    @property
    def catalogue_stamp(self) -> Path:
        return self.path / ".pbpca/catalogue.json"

    def store_survey(self, survey: Survey, until: str) -> None:
        """Make the folder, and record what it is meant to hold."""
        content = json.dumps({"format_version": FORMAT_VERSION, "until": until} | survey.to_json()).encode()
        try:
            for name in ("stars", "failures", "logs", ".pbpca/locks", ".pbpca/hashes"):
                (self.path / name).mkdir(parents=True, exist_ok=True)
            if self.survey.exists():
                stored = self.survey.read_bytes()
                if stored == content:
                    return  # a thousand shards need not each write it
                if stored and not stored.startswith(b'{"format_version"'):
                    raise InputError(
                        f"{self.survey} is not pbpca's and would be lost; move it, or choose another folder"
                    )
            write_atomically(self.survey, content)
        except OSError as error:
            raise InputError(f"cannot write to {self.path} ({error.strerror}); choose another folder") from error

    def load_survey(self) -> tuple[Survey, str]:
        """The survey of the latest run, and the stage at which that was to stop."""
        try:
            stored = json.loads(self.survey.read_bytes())
            return Survey.from_json(stored), STAGES[STAGES.index(stored["until"])]
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(f"{self.path} is not a results folder; name the folder given to `pbpca run -o`") from error
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.survey} cannot be read; `pbpca run` writes it again, and refits nothing"
            ) from error

    def remove_abandoned_files(self) -> None:
        """Temporary files outlive a writer that is killed."""
        for folder in (self.path, self.path / "stars", self.path / "failures"):
            for path in folder.glob(TEMPORARY_FILES):
                with suppress(OSError):
                    is_ours = len(path.suffixes) > 1 and len(path.suffixes[-2]) == 33
                    if is_ours and time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                        path.unlink()
