"""Inject stars like one target into its sampling and noise, and run the pipeline on each."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from pbpca import pipeline
from pbpca.basics import PPM_DENSITY, VELOCITY_DENSITY, Array, InputError
from pbpca.batch.completeness.noise import conditions_of, point_scatter
from pbpca.batch.completeness.record import OWN, Injections, Point, Trial
from pbpca.batch.fingerprints import digest, stage_settings
from pbpca.binning import coherent_resolution
from pbpca.data.cadence import at_one_cadence
from pbpca.data.load import read_target
from pbpca.data.periodogram import close_long_gaps
from pbpca.data.stretches import within
from pbpca.instruments import KEPLER, observable_of
from pbpca.output.like_stars import PLACING_TERMS, UNLIKE, LikeStars, like_stars
from pbpca.output.rows import power_unit
from pbpca.output.stored import StoredStar
from pbpca.parameters import INDEX
from pbpca.physics.comb import granulation, hump, radial_power
from pbpca.physics.sampling import folded
from pbpca.prior.build import by_name
from pbpca.prior.neighbours import usable_colour
from pbpca.prior.table import load_table
from pbpca.records.observations import LightCurve, Measured, Spectrum, Target
from pbpca.records.results import StarResult
from pbpca.simulate import SimulatedStar, draw_star, kind_at
from pbpca.simulate.injection import Conditions, as_lightcurve, as_spectrum
from pbpca.simulate.population import NUMAX_LIMITS
from pbpca.stages.identify.combs import DNU_WINDOW
from pbpca.stages.identify.given import Term, given_terms
from pbpca.survey.settings import Settings

log = logging.getLogger(__name__)

# What the prior knows of real stars. The simulator adds the rest: mixed modes, rotation and glitches.
OF_THE_PATTERN = ("teff", "bp_rp", "dnu", "epsilon", "alpha", "d02", "env_width", "mode_width", "width_slope")
OF_THE_POWER = (
    "dipole_power", "quadrupole_power", "octupole_power",
    "gran_power", "gran1_nu", "gran1_exp", "gran2_nu", "gran2_exp",
)  # fmt: skip
AT_NUMAX = 0.01  # dex: how near the numax of a like star lies to one that is asked for
TYPICAL_STARS = 40  # which stand for all the like stars, where the noise and the contrast are found
MOST_REDRAWS = 20  # of a star from the prior's far tails, whose modes cannot be laid out
NO_NUMAX = "nothing says where its oscillations would lie; give its `teff` and `radius`, or use a grid with --numax"
NO_SCALE = "its power is in `{}`, so its noise cannot be set beside a star's; give data in ppm or m/s"
NO_LIKE_STAR = "no oscillator with a numax of 5 to 5000 uHz has its values; check them, or use a grid with --numax"

Observer = Callable[[SimulatedStar, np.random.Generator], LightCurve | Spectrum]


class Placed(NamedTuple):
    stars: LikeStars
    numax_from: str  # empty where nothing places the target, and the stars are of every numax


def inject(stored: StoredStar, settings: Settings, done: Injections, wanted: Mapping[str, int]) -> Injections:
    """Add trials until there are as many as `wanted`, at each numax or at the target's `OWN`."""
    result = stored.read(arrays=("spectrum", "identify"))
    if (unit := power_unit(result)) not in (PPM_DENSITY, VELOCITY_DENSITY):
        return done.with_reason(wanted, NO_SCALE.format(unit))
    if result.labels.get("treatment") == "flattened":
        return done.with_reason(wanted, NO_SCALE.format("snr"))
    injector = _Injector(result, settings)
    for point, trials in wanted.items():
        if point == OWN and (reason := injector.reason_against_own()):
            done = done.with_reason([OWN], reason)
            continue
        done = done.with_more(point, injector.point(point, range(len(done.trials(point)), trials)))
    return done


class _Injector:
    def __init__(self, result: StarResult, settings: Settings) -> None:
        self.result, self.settings, self.table = result, settings, load_table(settings.prior)
        self.is_velocity = result.spectrum.unit == VELOCITY_DENSITY
        self.observable = KEPLER if self.is_velocity else observable_of(result.spectrum, settings.visibilities)
        self.target = replace(result.target, bp_rp=usable_colour(result.target, self.table))
        self.terms = given_terms(self.target)
        self.measured = result.values["numax"] if result.status == "ok" else None
        self.own = self._placed()
        self.data = (
            result.spectrum if self.target.spectrum else within(read_target(self.target, settings), settings.time_range)
        )

    def reason_against_own(self) -> str:
        stars, (low, high) = self.own.stars, (NUMAX_LIMITS["RGB"][0], NUMAX_LIMITS["dwarf"][1])
        if not self.own.numax_from:
            return NO_NUMAX
        return NO_LIKE_STAR if stars.distance > UNLIKE or not low <= stars.numax_at(0.5) <= high else ""

    def point(self, point: str, numbers: range) -> Point:
        """A trial depends on the seed, the target, the point and its own number alone."""
        numax = None if point == OWN else float(point)
        stars = self._at(numax) if numax else self.own.stars
        conditions = self._conditions(stars.numax_at(0.5))
        observe = self._observer(conditions, stars.numax_at(0.5))
        seed = pipeline.stage_seed(self.settings.seed, self.target.id, f"completeness {point}")
        start, trials = np.random.default_rng(seed).random(), []
        for number in numbers:
            rng = np.random.default_rng([seed, number + 1])
            row = int(stars.rows(np.array(number), start))
            for redraws in count():
                theta = stars.theta[row].copy()
                theta[INDEX.numax] = np.log10(numax) if numax else theta[INDEX.numax]
                try:
                    star = _simulated(by_name(theta), bool(stars.burns_helium[row]), rng, velocity=self.is_velocity)
                    data = observe(star, rng)
                    break
                except InputError:
                    if redraws == MOST_REDRAWS:
                        raise
                    row = rng.choice(stars.weight.size, p=stars.weight)
            trials.append(self._tried(star, data, _as_given(self.target, self.terms, theta, rng)))
        numax_from = "grid" if numax else self.own.numax_from
        return Point(trials, numax_from, self._kind(), self._features(stars, conditions))

    def _kind(self) -> str:
        spectrum, settings = self.result.spectrum, stage_settings(self.settings)
        sampling = (spectrum.mission, spectrum.unit, f"{spectrum.nyquist:.3g}", isinstance(self.data, Spectrum))
        covered = None if spectrum.window.size else [round(np.log1p(end), 1) for end in spectrum.frequency[[0, -1]]]
        return digest(
            [settings["identify"], self.settings.mask, self.settings.prior, list(self.terms), sampling, covered]
        )

    def _features(self, stars: LikeStars, conditions: Conditions) -> list[float]:
        """What the chance of a detection depends on, as in `pooling.SCALES`."""
        spectrum, p = self.result.spectrum, self._columns(stars, stars.rows(np.arange(TYPICAL_STARS), 0.5))
        seen_at, gain = (
            abs(folded(p["numax"], spectrum.nyquist)),
            conditions.light**2 * spectrum.attenuation(p["numax"]),
        )
        noise = conditions.noise(seen_at.ravel())[:, None]
        contrast = gain * hump(p["numax"], p, 0) / (gain * granulation(p["numax"], p) + noise)
        duty_cycle = float(np.nan_to_num(spectrum.coverage, nan=1.0))
        run = [duty_cycle / spectrum.resolution, duty_cycle, coherent_resolution(spectrum)]
        helium = stars.weight @ stars.burns_helium
        features = [
            stars.weight @ stars.theta[:, INDEX.numax],
            helium,
            np.log10(contrast + 1e-9).mean(),
            *np.log10(run),
        ]
        return [round(float(each), 4) for each in features]

    def _columns(self, stars: LikeStars, rows: Array) -> dict[str, Array]:
        columns = by_name(stars.theta[rows, None])
        return _in_velocity(columns) if self.is_velocity else columns

    def _placed(self) -> Placed:
        """Given values come first, so that a star's probability does not depend on whether it was itself found."""
        is_doubted = any(f"{name}_conflict" in self.result.flags for name in self.terms)
        if self.terms.keys() & PLACING_TERMS and not is_doubted:
            given = like_stars(self.terms, self.table, self.observable)
            if given.distance <= UNLIKE or not self.measured:
                return Placed(given, "given")
        if not self.measured:
            return Placed(like_stars({}, self.table, self.observable), "")
        kept = {name: term for name, term in self.terms.items() if name not in PLACING_TERMS and not is_doubted}
        warm = self._at(self.measured, kept)
        return Placed(warm if warm.distance <= UNLIKE else self._at(self.measured), "measured")

    def _at(self, numax: float, terms: Mapping[str, Term] | None = None) -> LikeStars:
        at_numax = Term({"numax": 1}, np.log10(numax), AT_NUMAX, span=0)
        return like_stars({**(terms or {}), "numax": at_numax}, self.table, self.observable)

    def _conditions(self, numax: float) -> Conditions:
        itself = self._at(self.measured) if self.measured else self.own.stars
        if self.measured or self.own.numax_from:
            rows = itself.rows(np.arange(TYPICAL_STARS), 0.5)
        else:
            rows = np.linspace(0, len(itself.theta) - 1, 10 * TYPICAL_STARS).astype(int)
        return conditions_of(self.result, self._columns(itself, rows), numax)

    def _observer(self, conditions: Conditions, numax: float) -> Observer:
        if isinstance(self.data, Spectrum):
            spectrum = self.data
            return lambda star, rng: as_spectrum(star, spectrum, conditions, rng)
        # The noise is known only at the cadence that the target's own spectrum was made from.
        series, cadence = at_one_cadence(self.data, self.target.numax.value if self.target.numax else self.measured)
        scatter = point_scatter(series, cadence, numax, is_velocity=self.is_velocity)
        closed = replace(series, time=close_long_gaps(series.time, cadence)[0])
        return lambda star, rng: replace(
            as_lightcurve(star, closed, cadence, scatter, conditions, rng), time=series.time
        )

    def _tried(self, star: SimulatedStar, data: LightCurve | Spectrum, target: Target) -> Trial:
        """`identify` decides both questions, so the later stages are not run."""
        try:
            found = pipeline.analyse(target, self.settings, data, until="identify")
        except InputError as error:  # such as a numax beyond the data's reach: the catalogue would lack this star too
            log.debug("%s: an injected star was refused: %s", target.id, error)
            return Trial(star.numax, False, False, False)
        dnu = found.values.get("dnu", np.nan)
        return Trial(star.numax, found.status == "ok", bool(dnu > 0), bool(abs(dnu / star.dnu - 1) < DNU_WINDOW))


def _simulated(
    p: Mapping[str, Array], burns_helium: bool, rng: np.random.Generator, *, velocity: bool
) -> SimulatedStar:
    """The prior's powers are those of photometry, so in velocity the simulator's own stand."""
    numax, (low, high) = round(float(p["numax"]), 9), NUMAX_LIMITS["CHeB"]
    kind = "CHeB" if burns_helium and low <= numax <= high else kind_at(numax)
    known: dict[str, Any] = {name: float(p[name]) for name in OF_THE_PATTERN}
    known["d01"] = (0.5 - float(p["dipole_offset"])) * known["dnu"]
    if not velocity:
        known |= {name: float(p[name]) for name in OF_THE_POWER}
        known["amplitude"] = float(np.sqrt(radial_power(numax, p, 0)))
    return draw_star(kind, numax, rng, realistic=True, velocity=velocity, inst_power=0.0, **known)


def _in_velocity(columns: dict[str, Array]) -> dict[str, Array]:
    """Photometric stars with the granulation and the amplitudes that the simulator gives them in velocity."""
    rng, numax = np.random.default_rng(0), columns["numax"].clip(NUMAX_LIMITS["RGB"][0], NUMAX_LIMITS["dwarf"][1])
    stars = [draw_star(kind_at(each), each, rng, velocity=True) for each in numax.ravel()]
    names = (*OF_THE_POWER, "amplitude")
    columns = columns | {name: np.array([[getattr(star, name)] for star in stars]) for name in names}
    excess = columns["amplitude"] ** 2 / radial_power(columns["numax"], columns, 0)
    return columns | {"env_height": columns["env_height"] * excess}


def _as_given(target: Target, terms: Mapping[str, Term], theta: Array, rng: np.random.Generator) -> Target:
    """The injected star's values, known as well as the target's own are. Its corrections do not carry over."""
    given = {}
    for name, term in terms.items():
        (value, sigma), shift = getattr(target, name), theta @ term.row + rng.normal(0, term.sigma) - term.value
        is_linear = name in ("bp_rp", "logg")
        given[name] = (
            Measured(value + shift, sigma) if is_linear else Measured(value * 10**shift, sigma and sigma * 10**shift)
        )
    return replace(target, radial=None, modes=(), **given)  # type: ignore[arg-type]
