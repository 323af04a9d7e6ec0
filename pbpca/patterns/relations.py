"""Two models of the dipoles' frequencies and their derivatives: the asymptotic relation, and coupled p and g modes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pbpca.basics import Array, Number
from pbpca.patterns.radial import RadialModes
from pbpca.physics import mixed as physics
from pbpca.physics.mixed import MEGA
from pbpca.prior import mixed_modes as hyper
from pbpca.prior.mixed_modes import CorePrior, LogNormal, Normal

Values = dict[str, Array]  # the parameters by name; each is a vector
TABLE_POINTS = 80  # in each radial order
FREE_DPI1, FREE_PHASE = 0.1, 0.4  # the sigmas, relative and in turns, that stand for flat priors during a fit
BEYOND = 2  # orders of pure modes that are coupled on each side of those that are fitted
FURTHEST_BEND = 1.6  # a ratio of periods
SHORTEST_PERIOD = 0.75  # in dpi1: of a pure g mode


class VectorPrior(NamedTuple):
    """A vector with normal priors. With a `looseness`, the ln of their common scale is itself normal, and is fitted."""

    sigma: Number
    mean: float = 0.0
    looseness: float = 0.0

    @classmethod
    def scaled(cls, scale: LogNormal, shape: Number) -> "VectorPrior":
        return cls(scale.median * np.asarray(shape), 0.0, scale.sigma)


class Prediction(NamedTuple):
    """The modes. `n` counts them, and differs from n_p - n_g by a whole number that is the same for all."""

    nu: Array
    n: Array
    m: Array
    zeta: Array
    g_spacing: Array
    derivatives: Values  # of nu, as modes x the length of the parameter


@dataclass(frozen=True, kw_only=True)
class Relation(ABC):
    """What both models share: pure p modes between the radial ones, and the strength of the coupling."""

    radial: RadialModes
    core: CorePrior
    pivot: float  # the frequency at which g equals the parameter `phase`
    span: tuple[float, float]  # the frequencies between which modes are predicted
    is_split: bool = False
    has_field: bool = False
    # Of coupled modes alone: the phases of the g modes, as the frequency rises; and the second-order term of their
    # periods, which goes as 1 / n_g, less its tangent at the pivot.
    g: Array = field(default_factory=lambda: np.empty(0))
    bend: Array = field(default_factory=lambda: np.empty(0))

    @property
    def is_coupled(self) -> bool:
        return self.g.size > 0

    @property
    @abstractmethod
    def residual(self) -> LogNormal:
        """The scatter of single modes about the relation, in g-mode spacings."""

    @abstractmethod
    def predict(self, values: Values) -> Prediction: ...

    @property
    def field_priors(self) -> dict[str, Normal]:
        """The priors on the magnetic shifts."""
        return hyper.MAGNETIC_FIELD if self.has_field else hyper.NO_FIELD

    @cached_property
    def orders(self) -> Array:
        """Of the pure p modes that have an offset of their own."""
        n = self.radial.star.radial.n
        return np.arange(n[0] - 1, n[-1] + 1)

    def parameters(self, dpi1: float, phase: float) -> dict[str, VectorPrior]:
        radial, core = self.radial, self.core
        # A pure p mode is placed between two radial modes, and shares their errors.
        anchor = np.interp(self.orders + 0.5, radial.star.radial.n, radial.nu_err) / radial.star.dnu / np.sqrt(2)
        return {
            "dpi1": VectorPrior(FREE_DPI1 * dpi1, dpi1),
            "phase": VectorPrior(FREE_PHASE, phase),
            "ln_q": VectorPrior(core.q.sigma, core.q.ln.mean),
            "q_slope": VectorPrior(core.q_slope),
            "d01": VectorPrior(core.d01.sigma, core.d01.mean),
            "d01_slope": VectorPrior(core.d01_slope),
            "p_offsets": VectorPrior.scaled(core.p_scatter, np.hypot(1, anchor / core.p_scatter.median)),
        }

    def p(self, values: Values, nu: Array) -> Array:
        order, star = self.radial.order(nu) - 0.5, self.radial.star
        offset = np.interp(order, self.orders, values["p_offsets"])
        return order + values["d01"] + values["d01_slope"] * (nu - star.numax) / star.dnu + offset

    def q(self, values: Values, nu: Array) -> Array:
        return np.minimum(np.exp(values["ln_q"]) * (nu / self.radial.star.numax) ** values["q_slope"], 1)

    def _by_p(self, nu: Array) -> Values:
        """The derivatives of p."""
        star, order = self.radial.star, np.clip(self.radial.order(nu) - 0.5, self.orders[0], self.orders[-1])
        return {
            "d01": np.ones((nu.size, 1)),
            "d01_slope": (nu[:, None] - star.numax) / star.dnu,
            "p_offsets": np.maximum(1 - abs(order[:, None] - self.orders), 0),
        }

    def _by_ln_q(self, nu: Array) -> Values:
        return {"ln_q": np.ones((nu.size, 1)), "q_slope": np.log(nu[:, None] / self.radial.star.numax)}

    def _even_g(self, values: Values, nu: Array) -> Array:
        eps_g = physics.g_phase(self.pivot, values["dpi1"], values["phase"])
        return physics.g_phase(nu, values["dpi1"], eps_g)

    def _by_even_g(self, values: Values, nu: Array) -> Values:
        by_dpi1 = (values["phase"] - self._even_g(values, nu)) / values["dpi1"]
        return {"dpi1": by_dpi1[:, None], "phase": np.ones((nu.size, 1))}

    @cached_property
    def _table(self) -> Array:
        """Frequencies across the fitted orders, close enough to interpolate u in."""
        first, last = self.radial.order(np.array(self.span))
        return self.radial.frequency(np.arange(first, last, 1 / TABLE_POINTS))


@dataclass(frozen=True, kw_only=True)
class AsymptoticRelation(Relation):
    """The modes lie where u = stretched_phase(p, q) - g is whole. Rotation moves the pure modes before they couple."""

    @property
    def residual(self) -> LogNormal:
        return self.core.g_scatter

    def parameters(self, dpi1: float, phase: float) -> dict[str, VectorPrior]:
        spectrum = 1 / np.hypot(hyper.GLITCH_KNEE, self._harmonics)
        glitch = VectorPrior.scaled(self.core.glitch, spectrum * np.sqrt(2 / np.sum(spectrum**2)))
        rotation = {
            "ln_core": VectorPrior(self.core.core.sigma, self.core.core.ln.mean),
            "envelope": VectorPrior(hyper.ENVELOPE_SPLITTING.sigma, hyper.ENVELOPE_SPLITTING.mean),
        }
        magnetic = {name: VectorPrior(prior.sigma, prior.mean) for name, prior in self.field_priors.items()}
        return super().parameters(dpi1, phase) | {"glitch": glitch} | magnetic | (rotation if self.is_split else {})

    def predict(self, values: Values) -> Prediction:
        star, table, found = self.radial.star, self._table, []
        glitch = self._table_cosines @ values["glitch"]
        for ridge in (-1, 0, 1) if self.is_split else (0,):
            u = np.maximum.accumulate(self._phases(values, table, ridge, glitch)[0])
            whole = np.arange(np.ceil(u[0]), u[-1])
            found.append((np.interp(whole, u, table), whole, np.full(whole.size, ridge)))
        nu, n, m = (np.concatenate(column) for column in zip(*found, strict=True))

        u, p, q, nu_g = self._phases(values, nu, m, glitch)
        spacing, rate = physics.g_spacing(nu_g, values["dpi1"]), physics.stretch_rate(p, q)
        zeta = physics.mixing_fraction(p, q, star.dnu / spacing)
        by_g, by_p = zeta * spacing, (zeta - 1) * star.dnu  # the derivatives of nu
        by_ln_q = by_g * rate * np.sin(2 * np.pi * p) / (2 * np.pi)
        of_g = self._by_even_g(values, nu_g) | {"glitch": self._cosines(nu_g)}
        chained = (by_g, of_g), (by_p, self._by_p(nu)), (by_ln_q, self._by_ln_q(nu))
        derivatives = {name: outer[:, None] * inner for outer, inners in chained for name, inner in inners.items()}
        for name, unit in zip(hyper.NO_FIELD, np.eye(2), strict=True):
            derivatives[name] = (zeta * physics.g_mode_shift(m, nu / star.numax, 0, *unit))[:, None]
        if self.is_split:
            derivatives["ln_core"] = (m * zeta * np.exp(values["ln_core"]))[:, None]
            derivatives["envelope"] = (m * (1 - zeta))[:, None]
        return Prediction(nu - (u - n) * by_g, n, m, zeta, spacing, derivatives)  # after one step of Newton's

    def glitch_terms(self, nu: Array, glitch: Array, weight: Array) -> Array:
        """The cosines that follow these departures of g. The ridge keeps them small where nothing is known."""
        design = self._cosines(nu).T * weight * (self.span[0] < nu) * (nu < self.span[1])
        return np.linalg.solve(
            design @ self._cosines(nu) + np.diag(self._harmonics / hyper.GLITCH_TERMS), design @ glitch
        )

    def _phases(self, values: Values, nu: Array, m: Number, glitch: Array) -> tuple[Array, Array, Array, Array]:
        """u, p and q, and the frequency that the g modes would have without rotation or a field."""
        core, envelope = (np.exp(values["ln_core"]), values["envelope"]) if self.is_split else (0.0, 0.0)
        shifts = values["asymmetry"], values["magnetic_shift"]
        nu_p, nu_g = nu - m * envelope, nu - physics.g_mode_shift(m, nu / self.radial.star.numax, core, *shifts)
        p, q = self.p(values, nu_p), self.q(values, nu)
        g = self._even_g(values, nu_g) + np.interp(nu_g, self._table, glitch)
        return physics.stretched_phase(p, q) - g, p, q, nu_g

    @property
    def _harmonics(self) -> Array:
        """The first would only mimic a change in dpi1."""
        return np.arange(2, 2 + hyper.GLITCH_TERMS)

    def _cosines(self, nu: Array) -> Array:
        """Of the period, from one end of the table to the other."""
        longest, shortest = 1 / self._table[[0, -1]]
        angles = np.outer(np.pi * (1 / nu - shortest) / (longest - shortest), self._harmonics)
        return np.cos(angles, dtype=np.float32).astype(float)  # numpy vectorises only single precision

    @cached_property
    def _table_cosines(self) -> Array:
        return self._cosines(self._table)


@dataclass(frozen=True, kw_only=True)
class CoupledModes(Relation):
    """A finite set of p and g modes, in which each g mode has a frequency and a coupling of its own."""

    @classmethod
    def about(cls, even: AsymptoticRelation, dpi1: float, phase: float) -> "CoupledModes":
        """With the g modes that have about this period spacing, and this phase at the pivot."""
        radial, eps_g = even.radial, float(physics.g_phase(even.pivot, dpi1, phase))
        ends = np.maximum(even.span + BEYOND * radial.star.dnu * np.array([-1, 1]), even.span[0] / 2)
        last, first = physics.g_phase(ends, dpi1, eps_g)
        g = np.arange(np.ceil(last - 0.5), np.floor(first - 0.5) - 1, -1) + 0.5
        g = g[g + eps_g > SHORTEST_PERIOD]
        ratio = np.clip((g + eps_g) / (phase + eps_g), 1 / FURTHEST_BEND, FURTHEST_BEND)
        return cls(radial=radial, core=even.core, pivot=even.pivot, span=even.span, g=g, bend=ratio + 1 / ratio - 2)

    @property
    def residual(self) -> LogNormal:
        return hyper.COUPLED_RESIDUAL

    def parameters(self, dpi1: float, phase: float) -> dict[str, VectorPrior]:
        own = {"g_offsets": hyper.G_MODE_OFFSET, "ln_couplings": hyper.COUPLING_SCATTER}
        each = {name: VectorPrior.scaled(scale, np.ones(self.g.size)) for name, scale in own.items()}
        return super().parameters(dpi1, phase) | each | {"g_bend": VectorPrior(hyper.G_MODE_BEND)}

    def predict(self, values: Values) -> Prediction:
        radial, dnu, dpi1 = self.radial, self.radial.star.dnu, values["dpi1"]
        n_p = np.arange(self.orders[0] - BEYOND, self.orders[-1] + BEYOND + 1)
        n_p = n_p[radial.frequency(n_p) > dnu]
        nu_p = radial.frequency(n_p + 0.5)
        nu_p -= (self.p(values, nu_p) - n_p) * dnu
        g = np.r_[self.g - values["g_offsets"] - values["g_bend"] * self.bend, self.g[0] + 0.5, self.g[-1] - 0.5]
        periods = np.maximum(MEGA / self.pivot + (g - values["phase"]) * dpi1, (SHORTEST_PERIOD - 0.5) * dpi1)
        nu_g, g_range = MEGA / periods[:-2], MEGA / periods[-2:]
        spacing, q = physics.g_spacing(nu_g, dpi1), self.q(values, nu_g)
        alpha = physics.coupling_strength(q, dnu, spacing) * np.exp(values["ln_couplings"])
        shift_p = physics.distant_mode_shift(nu_p, self.q(values, nu_p), dnu, *g_range)
        shift_g = physics.distant_mode_shift(nu_g, q, spacing, nu_p[0] - dnu / 2, nu_p[-1] + dnu / 2)
        nu, in_p, in_g = physics.coupled_modes(nu_p + shift_p, nu_g + shift_g, alpha)

        # Hellmann and Feynman: the derivatives of nu by each pure frequency, and by the ln of each coupling.
        n, inside = n_p[0] - self.g[0] - 0.5 + np.arange(nu.size), (nu > self._table[0]) & (nu < self._table[-1])
        nu, in_p, in_g = nu[inside, None], in_p.T[inside], in_g.T[inside]
        by_nu_p, by_nu_g = in_p**2 * nu_p / nu, in_g**2 * nu_g / nu
        by_ln_alpha = 2 * (in_p @ np.sqrt(nu_p))[:, None] * in_g * alpha * np.sqrt(nu_g) / nu
        by_g = by_nu_g * spacing + by_ln_alpha * spacing / nu_g
        derivatives = {name: by_g @ inner for name, inner in self._by_even_g(values, nu_g).items()}
        derivatives["dpi1"] += (by_ln_alpha.sum(axis=1) / 2 + by_nu_g @ shift_g)[:, None] / dpi1
        derivatives |= {name: -dnu * by_nu_p @ inner for name, inner in self._by_p(nu_p).items()}
        of_p, of_g = self._by_ln_q(nu_p), self._by_ln_q(nu_g)
        by_ln_q_g = by_ln_alpha / 2 + by_nu_g * shift_g
        derivatives |= {name: by_ln_q_g @ of_g[name] + (by_nu_p * shift_p) @ of_p[name] for name in of_g}
        derivatives |= {"g_offsets": by_g, "g_bend": by_g @ self.bend[:, None], "ln_couplings": by_ln_alpha}
        nu, zeta = nu[:, 0], np.sum(in_g**2, axis=1)
        return Prediction(nu, n[inside], np.zeros(nu.size), zeta, physics.g_spacing(nu, dpi1), derivatives)
