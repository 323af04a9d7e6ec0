"""One star's HDF5 file. docs/formats.md describes the layout."""

import io
import json
import os
from collections.abc import Collection, Iterator, Mapping, Sized
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self, get_type_hints

import h5py
import numpy as np

from pbpca.basics import Array, InputError
from pbpca.files import write_atomically
from pbpca.records.diagnostics import Diagnostics, Finding
from pbpca.records.dipoles import Dipoles
from pbpca.records.identification import Identification
from pbpca.records.mode_table import SOURCES, ModeTable
from pbpca.records.observations import STAGES, LightCurve, Spectrum
from pbpca.records.results import Fit, Posterior, StarResult
from pbpca.survey.target_fields import record_of, target_from_record

FORMAT_VERSION = 3

Provenance = dict[str, dict[str, Any]]  # by stage: how it was made

_RECORDS: dict[str, type] = {"identify": Identification, "dipoles": Dipoles}
_DIAGNOSTICS = frozenset(each.name for each in fields(Diagnostics))
_COMPRESSED_FROM, _BY_COLUMN = 400, ("posterior", "prior_samples")  # the first is in bytes
_COLUMNS = "columns"
_MODE_ROW = np.dtype([(column.name, float) for column in fields(ModeTable)])
_MODE_ROW_TYPE = h5py.h5t.py_create(_MODE_ROW)


class UnreadableResult(InputError):
    """A result file is damaged, or is not one of ours."""


@dataclass(frozen=True, kw_only=True)
class StoredDiagnostics(Diagnostics):
    """A file's diagnostics. Those that today's record does not declare are kept in `retired`, and judge nothing."""

    retired: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        declared = {name: value for name, value in stored.items() if name in _DIAGNOSTICS}
        return cls(**declared, retired={name: value for name, value in stored.items() if name not in declared})

    def known(self) -> dict[str, float]:
        return Diagnostics(**{name: getattr(self, name) for name in _DIAGNOSTICS}).known()


class Stored(NamedTuple):
    result: StarResult
    provenance: Provenance


def write_star(path: Path | str, result: StarResult, provenance: Mapping[str, Mapping[str, Any]] | None = None) -> None:
    """A stage that has a provenance and no fit was skipped, and gets a group without results."""
    provenance = provenance or {}
    image = io.BytesIO()  # HDF5 never meets a full disk, from which it does not recover
    with h5py.File(image, "w", libver=("v110", "v110")) as file:  # this version has checksums on its metadata
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["id"] = result.target.id
        _write_json(file, "star", {"target": record_of(result.target), "cpu_s": dict(result.cpu_s)})
        for stage in STAGES:
            record = getattr(result, stage)
            if record is None and stage not in provenance:
                continue
            group = file.create_group(stage)
            _write_json(group, "provenance", dict(provenance.get(stage, {})))
            if isinstance(record, Fit):
                _write_fit(group, record)
            elif record is not None:
                _write_series(group, record)
        if result.lightcurve is not None:
            _write_series(file["spectrum"].create_group("lightcurve"), result.lightcurve)
    write_atomically(Path(path), image.getvalue())
    if (seal := _seal(provenance)) > 0:
        with suppress(OSError):
            os.utime(path, (seal, seal))


def read_star(path: Path | str) -> StarResult:
    return read_stored(Path(path)).result


def read_provenance(path: Path) -> Provenance:
    with _opened(path) as file:
        return _read_provenance(file)


def read_checked(path: Path) -> Stored | None:
    """None if there is no file. One that has been touched since it was written has every checksum tested."""
    try:
        modified = path.stat().st_mtime
    except (FileNotFoundError, NotADirectoryError):
        return None
    stored = read_stored(path, arrays=False)
    return stored if modified == _seal(stored.provenance) else read_stored(path)


def is_result(path: Path) -> bool:
    try:
        with _opened(path) as file:
            return _read_json(file, ".", "star") is not None
    except UnreadableResult:
        return False


def is_foreign(path: Path) -> bool:
    """Whether it is a sound HDF5 file of some other kind or of a later format, and so no damaged result."""
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            return bool(file.attrs.get("format_version", np.inf) > FORMAT_VERSION) or "star" not in list(file.attrs)
    except (OSError, KeyError, RuntimeError, TypeError):
        return False


def _seal(provenance: Mapping[str, Mapping[str, Any]]) -> int:
    """The time that a file is given. It lies in the past, so any later write changes it."""
    return int(max((stage.get("finished", 0) for stage in provenance.values()), default=0)) - 1


def read_stored(path: Path, *, arrays: bool | Collection[str] = True) -> Stored:
    """`arrays` names the stages that are read whole, or is true for all.

    Of the others, only what the catalogue needs is read: values, lines, shifts, the last modes and their covariance.
    """
    whole = (STAGES if arrays else ()) if isinstance(arrays, bool) else arrays
    with _opened(path) as file:
        if (star := _read_json(file, ".", "star")) is None:
            raise UnreadableResult(f"{path} is not the result of one star; those are in the folder `stars`")
        provenance = _read_provenance(file)
        summaries = {stage: _read_json(file, stage, "results") for stage in provenance if stage != "spectrum"}
        final = "peakbag" if summaries.get("peakbag") else "identify"
        fits: dict[str, Any] = {
            stage: _read_fit(file, stage, summary, modes=stage in (*whole, final), arrays=stage in whole)
            for stage, summary in summaries.items()
            if summary
        }
        if _version(file) == 1:
            fits = _with_sources(fits)
        has_lightcurve = arrays is True and b"spectrum/lightcurve" in file
        result = StarResult(
            target=target_from_record(star["target"]),
            spectrum=Spectrum(**_read_series(file, "spectrum", "spectrum" in whole)),
            lightcurve=LightCurve(**_read_series(file, "spectrum/lightcurve", True)) if has_lightcurve else None,
            cpu_s=star["cpu_s"],
            **fits,
        )
        return Stored(result, provenance)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Reading goes through h5py's low-level calls, which are several times faster on 100,000 small files."""
    try:
        access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
        access.set_fclose_degree(h5py.h5f.CLOSE_STRONG)
        # Through a Python file: no locks, which cluster disks may lack, and no clash with a user's own handle.
        with path.open("rb") as stream:
            access.set_fileobj_driver(h5py.h5fd.fileobj_driver, stream)
            file = h5py.h5f.open(repr(stream).encode(errors="replace"), h5py.h5f.ACC_RDONLY, access)
            try:
                if not 1 <= (version := _version(file)) <= FORMAT_VERSION:
                    raise ValueError(f"its format is version {version}, and this release reads 1 to {FORMAT_VERSION}")
                yield file
            finally:
                file.close()
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise UnreadableResult(f"{path} is not a readable result ({error}); `pbpca run` makes it again") from error


def _version(file: Any) -> int:
    version = np.empty((), int)
    h5py.h5a.open(file, b"format_version").read(version)
    return int(version)


def _write_json(node: Any, name: str, content: Any) -> None:
    node.attrs[name] = np.bytes_(json.dumps(content, default=lambda number: number.item()))


def _read_json(file: Any, group: str, name: str) -> Any:
    if not h5py.h5a.exists(file, name.encode(), obj_name=group.encode()):
        return None
    attribute = h5py.h5a.open(file, name.encode(), obj_name=group.encode())
    text_type = attribute.get_type()
    text = np.empty((), f"S{text_type.get_size()}")
    attribute.read(text, text_type)
    return json.loads(text.item())


def _read_provenance(file: Any) -> Provenance:
    return {stage: _read_json(file, stage, "provenance") for stage in STAGES if file.links.exists(stage.encode())}


def _write_array(group: Any, name: str, values: Array) -> Any:
    values = np.char.encode(values, "utf-8") if np.asarray(values).dtype.kind == "U" else np.asarray(values)
    layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    layout.set_obj_track_times(False)
    if values.nbytes < _COMPRESSED_FROM:  # in the dataset's header, which has a checksum too
        layout.set_layout(h5py.h5d.COMPACT)
    else:  # a parameter's samples compress best on their own, and anything else in one chunk
        layout.set_chunk((len(values), 1) if name in _BY_COLUMN else values.shape)
        layout.set_shuffle()
        layout.set_deflate(4)
        layout.set_fletcher32()
    space = h5py.h5s.create_simple(values.shape)
    dataset = h5py.h5d.create(group.id, name.encode(), _stored_type(values.dtype), space, layout)
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(values))
    return dataset


@lru_cache(maxsize=64)
def _stored_type(dtype: np.dtype) -> Any:
    return h5py.h5t.py_create(dtype, logical=True)


def _read_array(dataset: Any) -> Array:
    values = np.asarray(dataset[()])
    return np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values


def _write_series(group: Any, record: Spectrum | LightCurve) -> None:
    content = {column.name: getattr(record, column.name) for column in fields(record)}
    arrays = [name for name, value in content.items() if isinstance(value, np.ndarray) and value.ndim]
    for name in arrays:
        _write_array(group, name, content.pop(name))
    _write_json(group, "results", {"values": content, "arrays": arrays})


def _read_series(file: Any, name: str, arrays: bool) -> dict[str, Any]:
    summary = _read_json(file, name, "results")
    values = {key: tuple(value) if isinstance(value, list) else value for key, value in summary["values"].items()}
    if not arrays:
        return values | dict.fromkeys(summary["arrays"], np.empty(0))
    group = h5py.Group(h5py.h5g.open(file, name.encode()))
    return values | {column: _read_array(group[column]) for column in summary["arrays"]}


def _write_fit(group: Any, fit: Fit) -> None:
    summary = {"values": dict(fit.values), "labels": dict(fit.labels), "flags": fit.flags, "arrays": list(fit.arrays)}
    retired = fit.diagnostics.retired if isinstance(fit.diagnostics, StoredDiagnostics) else {}
    summary |= {"diagnostics": {**fit.diagnostics.known(), **retired}, "findings": fit.findings}
    _write_json(group, "results", summary)
    if fit.record is not None:
        _write_record(group.create_group("record"), fit.record)
    rows = np.empty(len(fit.modes), _MODE_ROW)
    for name, values in fit.modes.columns().items():
        rows[name] = values
    _write_array(group, "modes", rows)
    _write_json(h5py.Dataset(_write_array(group, "posterior", fit.posterior.samples)), "names", fit.posterior.names)
    folder = group.create_group("arrays")
    for name, values in fit.arrays.items():
        _write_array(folder, name, values)


def _read_fit(file: Any, stage: str, summary: dict[str, Any], *, modes: bool, arrays: bool) -> Fit:
    content = {"values": summary["values"], "labels": summary["labels"], "flags": tuple(summary["flags"])}
    content["diagnostics"] = StoredDiagnostics.of(summary.get("diagnostics", {}))
    content["findings"] = tuple(Finding(*finding) for finding in summary.get("findings", ()))
    rows = np.empty(0, _MODE_ROW)
    if modes:
        dataset = h5py.h5d.open(file, f"{stage}/modes".encode())
        rows = np.full(dataset.shape, np.nan, _MODE_ROW)  # columns that an older file lacks stay empty
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, rows, _MODE_ROW_TYPE)
    columns = rows.view(float).reshape(-1, len(_MODE_ROW.names or ())).T.copy()
    content["modes"] = ModeTable(**dict(zip(_MODE_ROW.names or (), columns, strict=True)))
    if arrays:
        group = h5py.Group(h5py.h5g.open(file, stage.encode()))
        names = tuple(_read_json(file, f"{stage}/posterior", "names"))
        content["posterior"] = Posterior(names=names, samples=_read_array(group["posterior"]))
        content["arrays"] = {name: _read_array(group["arrays"][name]) for name in summary["arrays"]}
    if (arrays or summary["values"].get("n_lines")) and f"{stage}/record".encode() in file:
        content["record"] = _read_record(h5py.Group(h5py.h5g.open(file, f"{stage}/record".encode())), _RECORDS[stage])
    if stage == "peakbag" and modes and len(rows):
        content["arrays"] = _with_covariance(file, summary, content)
    if "shifts" in summary["arrays"] and not arrays:
        shifts = _read_array(h5py.Dataset(h5py.h5d.open(file, b"peakbag/arrays/shifts")))
        content["arrays"] = content.get("arrays", {}) | {"shifts": shifts}
    return Fit(**content)


def _with_covariance(file: Any, summary: dict[str, Any], fit: dict[str, Any]) -> dict[str, Array]:
    arrays = fit.get("arrays", {})
    if "nu_covariance" in arrays:
        return arrays
    if "nu_covariance" in summary["arrays"]:
        dataset = h5py.h5d.open(file, b"peakbag/arrays/nu_covariance")
        covariance = np.empty(dataset.shape)
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, covariance)
        return {"nu_covariance": covariance}
    # Format 1 has only the samples, which give the correlations.
    column_of = {name: column for column, name in enumerate(_read_json(file, "peakbag/posterior", "names"))}
    columns = [column_of.get(f"nu_{row}", -1) for row in range(len(fit["modes"]))]
    if -1 in columns:
        return arrays
    samples = _read_array(h5py.Dataset(h5py.h5d.open(file, b"peakbag/posterior")))[:, columns].astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.nan_to_num(np.atleast_2d(np.corrcoef(samples.T)))
    np.fill_diagonal(correlation, 1)
    return arrays | {"nu_covariance": correlation * np.outer(fit["modes"].nu_err, fit["modes"].nu_err)}


def _with_sources(fits: dict[str, Fit]) -> dict[str, Fit]:
    """Format 1 has no `source`. There only the star's model says that its l=1 modes are mixed."""
    if "peakbag" not in fits or any(fit.labels.get("dipole_model") == "asymptotic" for fit in fits.values()):
        return fits
    modes = fits["peakbag"].modes
    source = np.where(np.isfinite(modes.n), SOURCES.index("mixed"), SOURCES.index("candidate"))
    modes = replace(modes, source=np.where(modes.l == 1, source, np.nan))
    return fits | {"peakbag": replace(fits["peakbag"], modes=modes)}


def _write_record(group: Any, record: Any) -> None:
    """Any dataclass of numbers, text, arrays and other such dataclasses.

    A dataset's header outweighs a short column, so the numeric columns of a table share one.
    """
    scalars, columns, length = {}, {}, len(record) if isinstance(record, Sized) else None
    for name, value in vars(record).items():
        if is_dataclass(value):
            _write_record(group.create_group(name), value)
        elif not isinstance(value, np.ndarray):
            scalars[name] = value
        elif value.shape == (length,) and value.dtype == float:
            columns[name] = value
        else:
            _write_array(group, name, value)
    if columns:
        row = np.dtype([(name, float) for name in columns])
        _write_array(group, _COLUMNS, np.rec.fromarrays(list(columns.values()), row))
    _write_json(group, "values", scalars)


def _read_record(group: Any, kind: Any) -> Any:
    kinds, content = get_type_hints(kind), json.loads(group.attrs["values"])
    for name, node in group.items():
        content[name] = _read_record(node, kinds[name]) if isinstance(node, h5py.Group) else _read_array(node)
    if (rows := content.pop(_COLUMNS, None)) is not None:
        content |= {name: rows[name].copy() for name in rows.dtype.names}
    return kind(**content)
