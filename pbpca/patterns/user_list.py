"""What a user says of a star's modes, put into the list that its pattern made."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pbpca.identification import Identification
from pbpca.modes import ModeList
from pbpca.patterns.p_modes import radial_amplitude
from pbpca.prior import p_modes as hyper
from pbpca.records import Array, GivenMode, InputError, Spectrum, Target
from pbpca.survey.fit_settings import Range
from pbpca.survey.settings import Settings

LABELS = ("n", "n_p", "n_g", "m", "zeta")
HIGHEST_MULTIPLET = 3


def with_user_choices(
    modes: ModeList, target: Target, spectrum: Spectrum, star: Identification, settings: Settings
) -> ModeList:
    if width := settings.identify.priors.get("mode_width"):
        modes = with_width_prior(modes, star, width)
    if not target.modes:
        return modes
    modes = with_given_modes(modes, target.modes, spectrum, star)
    return modes[np.isin(modes.source, ("user", "unresolved"))] if settings.peakbag.given_only else modes


def with_width_prior(modes: ModeList, star: Identification, prior: tuple[float, float] | Range) -> ModeList:
    """The prior is on the width at numax. It holds for every p mode, scaled by the identified power law."""
    radial, rows = star.radial, modes.source == "p_mode"
    slope = np.polyfit(np.log(radial.nu), np.log(radial.width), 1, w=radial.amplitude)[0] if len(radial) > 2 else 0
    shape = (modes.nu[rows] / star.numax) ** slope
    modes = _untied(modes, rows, "width").changed(rows, width_start=np.nan)
    if isinstance(prior, Range):
        low, high = prior.min * shape, prior.max * shape
        return modes.changed(rows, width=np.sqrt(low * high), width_sigma=np.inf, width_min=low, width_max=high)
    return modes.changed(rows, width=prior[0] * shape, width_sigma=prior[1] / prior[0])


def with_given_modes(modes: ModeList, given: Sequence[GivenMode], spectrum: Spectrum, star: Identification) -> ModeList:
    """Each given mode takes over the automatic one that it stands for, and removes any other at its place."""
    nu, l = np.array([mode.nu for mode in given]), np.array([mode.l for mode in given])
    _check_in_range(nu, spectrum, star)
    place = np.where(np.isnan(modes.nu_start), modes.nu, modes.nu_start)
    distance, is_mode = abs(nu[:, None] - place), modes.source != "unresolved"
    is_inside = (nu[:, None] > modes.nu_min) & (nu[:, None] < modes.nu_max)
    is_flat = np.isinf(modes.nu_sigma)
    doubt = np.where(np.isnan(modes.nu_start) & ~is_flat, 2 * modes.nu_sigma, 0)
    at_place = is_mode & ((distance < np.hypot(modes.width / 2 + spectrum.resolution, doubt)) | (is_flat & is_inside))
    is_pure = np.array([mode.n_g is None and not mode.m for mode in given])
    same_order = (modes.source == "p_mode") & is_inside & is_pure[:, None]
    taken = _one_to_one(np.where((l[:, None] == modes.l) & (at_place | same_order), distance, np.inf))

    # A new mode borrows its priors from the nearest one of its degree or, failing that, of any degree above 0.
    unlike = 2.0 * ~is_mode + (l[:, None] != modes.l) * (1 + (modes.l == 0))
    rows = modes[np.where(taken >= 0, taken, np.argmin(distance + unlike * np.ptp(np.r_[nu, place]), axis=1))]
    is_new, is_regular = taken < 0, rows.source == "p_mode"
    order = np.round(star.order(nu) - l / 2)
    rows = rows.changed(is_new, **dict.fromkeys(LABELS, np.nan), width_start=np.nan, amplitude_start=np.nan)
    rows = rows.changed(is_new & (l == 1), n_p=order[is_new & (l == 1)])
    has_order = np.any(same_order & (l[:, None] == modes.l), axis=1)
    is_numbered = is_new & is_regular & is_pure & (rows.l == l) & ~has_order  # in an order beyond the list's
    rows = rows.changed(is_numbered, n=order[is_numbered])
    rows = rows.changed(is_new, amplitude=(rows.amplitude * _amplitude_ratio(star, nu, rows.nu))[is_new])
    is_loose = is_new | ~is_regular
    rows = rows.changed(
        is_loose,
        width_sigma=np.maximum(rows.width_sigma, hyper.GIVEN_WIDTH_SIGMA)[is_loose],
        amplitude_sigma=np.maximum(rows.amplitude_sigma, hyper.GIVEN_AMPLITUDE_SIGMA)[is_loose],
    )
    for name in ("n", "m", "n_g"):
        labels = np.array([getattr(mode, name) for mode in given], float)
        rows = rows.changed(np.isfinite(labels), **{name: labels[np.isfinite(labels)]})
    sigma = np.maximum(np.maximum(rows.width, spectrum.resolution), hyper.GIVEN_NU_SIGMA * star.dnu)
    rows = _untied(rows, slice(None), "nu").changed(
        l=l,
        source="user",
        p_degree=1,
        listed_from=0,
        ln_odds=0,
        precedence=np.maximum(rows.precedence, hyper.GIVEN_PRECEDENCE),
        multiplet=(rows.multiplet > 0) & np.isnan(rows.m) & (l > 0) & (l <= HIGHEST_MULTIPLET),
        nu=nu,
        nu_sigma=sigma,
        nu_min=nu - hyper.GIVEN_REACH * sigma,
        nu_max=nu + hyper.GIVEN_REACH * sigma,
        nu_start=nu,
        present_start=1,
    )
    return modes[~(at_place.any(axis=0) | np.isin(np.arange(len(modes)), taken))] + rows


def _check_in_range(nu: Array, spectrum: Spectrum, star: Identification) -> None:
    seen_at, (low, high) = np.minimum(nu, 2 * spectrum.nyquist - nu), spectrum.frequency[[0, -1]]
    if (outside := nu[(seen_at < low) | (seen_at > high)]).size:
        raise InputError(f"the given mode at {outside[0]:g} uHz is outside the spectrum, {low:.4g} to {high:.4g} uHz")
    if (above := nu[nu > star.cutoff]).size:
        raise InputError(
            f"the given mode at {above[0]:g} uHz is above the acoustic cut-off, {star.cutoff:.4g} uHz: "
            "correct it, or give the star's numax"
        )


def _one_to_one(distance: Array) -> Array:
    """For each row its column, the nearest pairs first; or -1."""
    taken = np.full(len(distance), -1)
    for row, column in sorted(np.argwhere(np.isfinite(distance)).tolist(), key=lambda pair: distance[*pair]):
        if taken[row] < 0 and column not in taken:
            taken[row] = column
    return taken


def _amplitude_ratio(star: Identification, nu: Array, other: Array) -> Array:
    return radial_amplitude(star, nu) / radial_amplitude(star, other)


def _untied(modes: ModeList, rows: Array | slice, parameter: str) -> ModeList:
    shared, is_row = modes.shared.copy(), np.zeros(len(modes), bool)
    is_row[rows] = True
    shared[np.ix_(is_row, np.char.startswith(modes.shared_names, f"{parameter}:"))] = 0
    return replace(modes, shared=shared)
