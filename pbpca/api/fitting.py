"""Fit data that are in memory."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from pbpca import pipeline
from pbpca.api.star import Star
from pbpca.basics import InputError
from pbpca.batch.fingerprints import Fingerprinter
from pbpca.batch.provenance import stage_provenance
from pbpca.output.scaling import with_solar
from pbpca.records.observations import STAGES, LightCurve, Spectrum, Target
from pbpca.survey.given_modes import ModeFields
from pbpca.survey.load import written_out
from pbpca.survey.problems import describe
from pbpca.survey.resolved import Entry
from pbpca.survey.settings import Settings
from pbpca.survey.target_fields import TargetFields, record_of, target_from_record

if TYPE_CHECKING:
    import lightkurve
    from astropy.table import Table


Given = float | tuple[float, float] | None

_GIVEN_UNITS = {"numax": "uHz", "dnu": "uHz", "teff": "K", "bp_rp": "mag", "radius": "solRad", "rv": "km/s", "logg": ""}
_GIVEN_UNITS |= {"feh": "dex", "contamination": "", "radial": "uHz"}


class FitOptions(TypedDict, total=False):
    """What is known of the star, as a value or (value, sigma) in the survey file's units, and how to fit it."""

    id: str  # it seeds the fit, and keeps the star's own row out of its prior
    numax: Given
    dnu: Given
    teff: Given
    bp_rp: Given
    radius: Given
    logg: Given
    rv: Given
    contamination: float
    feh: Given
    radial: float | None  # the frequency of a radial mode
    modes: "Sequence[Mapping[str, Any]] | Table | str | Path"  # to fit, each with `l` and `nu`
    settings: Mapping[str, Any] | None  # as under `settings:` in a survey file
    until: str  # the last stage


def fit(data: "lightkurve.LightCurve | lightkurve.periodogram.Periodogram", **options: Unpack[FitOptions]) -> Star:
    """Fit a lightkurve object. Without `id`, its label names the star."""
    from pbpca.data.objects import from_lightkurve

    if "id" not in options and (label := getattr(data, "label", None)):
        options["id"] = str(label)
    return _fitted(lambda settings, numax: from_lightkurve(data, settings, numax=numax), options)


def fit_lightcurve(time: ArrayLike, flux: ArrayLike, **options: Unpack[FitOptions]) -> Star:
    """Fit a time series. Arrays may carry astropy units; if not, they are read as a file's columns would be."""
    from pbpca.data.objects import lightcurve_from

    return _fitted(lambda settings, _: lightcurve_from(time, flux, settings), options)


def fit_spectrum(frequency: ArrayLike, power: ArrayLike, **options: Unpack[FitOptions]) -> Star:
    """Fit a power spectrum. Arrays may carry astropy units; if not, they are read as a file's columns would be."""
    from pbpca.data.objects import spectrum_from

    return _fitted(lambda settings, numax: spectrum_from(frequency, power, settings, numax), options)


def _fitted(read: Callable[[Settings, float | None], LightCurve | Spectrum], options: FitOptions) -> Star:
    if unknown := sorted(set(options) - set(FitOptions.__annotations__)):
        raise InputError(f"unknown option `{unknown[0]}`; choose from {', '.join(FitOptions.__annotations__)}")
    until = options.get("until", STAGES[-1])
    if until not in STAGES:
        raise InputError(f"`until` is {until!r}; choose from {', '.join(STAGES)}")
    try:
        settings = Settings.model_validate(written_out(options.get("settings") or {}))
        target = _target(options)
    except ValidationError as error:
        raise InputError(describe(error, on_target=False)) from None
    data = read(settings, target.numax.value if target.numax else None)
    result = with_solar(pipeline.analyse(target, settings, data, until=until), settings.solar)
    entry, fingerprinter = Entry(record_of(result.target), settings), Fingerprinter()
    recipe = fingerprinter.recipe(entry, [], fingerprinter.prior(settings))
    return Star(result, {stage: stage_provenance(entry, recipe, stage) for stage in STAGES[: STAGES.index(until) + 1]})


def _target(options: Mapping[str, Any]) -> Target:
    def plain(name: str, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [plain(name, part) for part in given]
        if hasattr(given, "to_value"):
            if not given.unit.is_equivalent(_GIVEN_UNITS[name]):
                raise InputError(f"`{name}` is in {given.unit}; give it in {_GIVEN_UNITS[name] or 'dex'}")
            given = given.to_value(_GIVEN_UNITS[name])
        return given.tolist() if hasattr(given, "tolist") else given

    def cells(mode: Any) -> Any:
        """A table's row has more columns than a mode has keys, and NaN for what it lacks."""
        if not hasattr(mode, "colnames"):
            return mode
        row = {name: mode[name] for name in ModeFields.model_fields if name in mode.colnames}
        row["nu"] = Quantity(row["nu"], mode.table["nu"].unit or "uHz").to_value("uHz") if "nu" in row else None
        return {
            name: np.asarray(cell).item() for name, cell in row.items() if cell is not np.ma.masked and cell == cell
        }

    known = {name: plain(name, options[name]) for name in _GIVEN_UNITS if name in options}
    if (modes := options.get("modes")) is not None:
        from astropy.units import Quantity

        known["modes"] = modes if isinstance(modes, str | Path) else list(map(cells, modes))
    return target_from_record(TargetFields.model_validate(known | {"id": options.get("id", "star")}).record())
