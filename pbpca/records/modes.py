"""The modes and priors that a pattern hands to `peakbag`, and the samples that come back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NamedTuple, Self, get_origin

import numpy as np
from numpy.typing import ArrayLike

from pbpca.basics import Array
from pbpca.records.mode_table import ModeTable

PARAMETERS = ("nu", "width", "amplitude", "splitting")
LOGARITHMIC = ("width", "amplitude")  # their normal priors, and their shared terms, are in ln
REQUIRED = None  # in place of a column's default


@dataclass(frozen=True, kw_only=True)
class ModeList:
    """A row a mode, in uHz and in the spectrum's unit of amplitude. `of` builds one, with the annotated defaults.

    Each parameter x of a mode that is present has the prior

        x = centre + sum_k shared[row, k] z_k + sigma e,    z_k and e being standard normal,

    cut at its bounds. A sigma of 0 holds x at its centre, and one of infinity makes it flat between the bounds.
    For the frequency of a mode on a `ridge`, e has heavy tails and a scale that is fitted.
    """

    l: Annotated[Array, REQUIRED]
    n: Annotated[Array, np.nan]
    n_p: Annotated[Array, np.nan]
    n_g: Annotated[Array, np.nan]
    m: Annotated[Array, np.nan]  # of a single component, whose `nu` includes its own rotational shift
    zeta: Annotated[Array, np.nan]  # the share of its inertia that is in the g-mode cavity
    source: Annotated[Array, "candidate"]  # one of mode_table.SOURCES
    p_degree: Annotated[Array, 1.0]  # that `l` is right, if the mode is there
    listed_from: Annotated[Array, 0.5]  # the p_detect from which it is reported: 0 for always, infinity for never

    ln_odds: Annotated[Array, 0.0]  # that it is present, before the data
    # Where two modes lie on one another, the lesser one alone has its ln odds lowered by the difference in this.
    precedence: Annotated[Array, 0.0]

    nu: Annotated[Array, REQUIRED]
    nu_sigma: Annotated[Array, REQUIRED]
    nu_min: Annotated[Array, -np.inf]
    nu_max: Annotated[Array, np.inf]
    width: Annotated[Array, REQUIRED]
    width_sigma: Annotated[Array, REQUIRED]
    width_min: Annotated[Array, 0.0]
    width_max: Annotated[Array, np.inf]
    amplitude: Annotated[Array, REQUIRED]  # of all the components of a whole multiplet together
    amplitude_sigma: Annotated[Array, REQUIRED]

    # A whole multiplet has 2l + 1 components at the star's inclination, split by |splitting + splitting_share S|.
    # The star's common splitting S lies from 0 to the largest `splitting_max`.
    multiplet: Annotated[Array, 0.0]
    splitting: Annotated[Array, 0.0]
    splitting_sigma: Annotated[Array, 0.0]
    splitting_share: Annotated[Array, 0.0]
    splitting_max: Annotated[Array, 0.0]
    asymmetry_sigma: Annotated[Array, 0.0]  # the lines' asymmetry is this times one standard normal; 0 holds it

    # Where the chain starts, if not at the centre of the prior.
    nu_start: Annotated[Array, np.nan]
    width_start: Annotated[Array, np.nan]
    amplitude_start: Annotated[Array, np.nan]
    present_start: Annotated[Array, 0.0]

    shared: Array  # rows x terms
    shared_names: Array  # "nu:core", "width:level": the parameter, and a name that joins the terms of two lists

    @classmethod
    def of(cls, shared: Mapping[str, ArrayLike] | None = None, **columns: ArrayLike) -> Self:
        """A list of the given columns, the others having their defaults. One value serves for every row."""
        count, shared = np.size(columns.get("nu", ())), shared or {}
        given = {name: default for name, default in _DEFAULTS.items() if default is not None or not count} | columns
        for name in shared:
            if name.partition(":")[0] not in PARAMETERS:
                raise ValueError(f"the shared term {name} does not start with one of {', '.join(PARAMETERS)}")
        return cls(
            **{name: np.full(count, values, _TEXT if name == "source" else float) for name, values in given.items()},
            shared=np.array([np.full(count, values, float) for values in shared.values()])
            .reshape(len(shared), count)
            .T,
            shared_names=np.array(list(shared), str),
        )

    def columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in _DEFAULTS}

    def terms(self) -> dict[str, Array]:
        return dict(zip(self.shared_names.tolist(), self.shared.T, strict=True))

    def loadings(self, parameter: str) -> Array:
        """The shared terms of one parameter."""
        return self.shared[:, [name.partition(":")[0] == parameter for name in self.shared_names]]

    @property
    def ridge(self) -> Array:
        """The degree of each mode whose frequency has a shared term, and so lies on a ridge; or else -1."""
        is_tied = self.loadings("nu").any(axis=1) & (self.nu_sigma > 0) & np.isfinite(self.nu_sigma)
        return np.where(is_tied, self.l, -1).astype(int)

    @property
    def source_names(self) -> Array:
        return self.source

    def changed(self, rows: Array | slice = slice(None), **columns: ArrayLike) -> Self:
        """A copy in which `rows` have these values."""
        copies = {name: getattr(self, name).astype(_TEXT if name == "source" else float) for name in columns}
        for name, values in columns.items():
            copies[name][rows] = values
        return replace(self, **copies)

    def __len__(self) -> int:
        return self.nu.size

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, shared=self.shared[rows], **{name: part[rows] for name, part in self.columns().items()})

    def __add__(self, other: Self) -> Self:
        names = list(dict.fromkeys([*self.shared_names.tolist(), *other.shared_names.tolist()]))
        shared = np.zeros((len(self) + len(other), len(names)))
        shared[: len(self), : self.shared_names.size] = self.shared
        shared[len(self) :, [names.index(name) for name in other.shared_names]] = other.shared
        columns = {name: np.concatenate([part, getattr(other, name)]) for name, part in self.columns().items()}
        return type(self)(**columns, shared=shared, shared_names=np.array(names, str))


_TEXT = "U16"
_DEFAULTS = {
    name: kind.__metadata__[0] for name, kind in ModeList.__annotations__.items() if get_origin(kind) is Annotated
}


@dataclass(frozen=True, kw_only=True)
class ModeSamples:
    """Every sweep of the chain, as sweeps x rows. Where a mode is absent, its values are a draw from its prior."""

    modes: ModeList
    present: Array
    nu: Array
    width: Array
    amplitude: Array
    splitting: Array  # NaN but for whole multiplets
    # By row.
    origin: Array  # the row of the chain that it is, or is derived from
    nu_allowance: Array  # an error that the model leaves out, to be added in quadrature to that of the samples
    star: Mapping[str, Array]  # by sweep: each free parameter of the whole star, named as in the catalogue

    @property
    def p_detect(self) -> Array:
        return self.present.mean(axis=0)

    def median(self, parameter: str) -> Array:
        """Of each row, over the sweeps that have it; or over its prior, where none has."""
        used = self.present | ~self.present.any(axis=0)
        ranked = np.sort(np.where(used, getattr(self, parameter), np.inf), axis=0)
        return ranked[used.sum(axis=0) // 2, np.arange(len(self.modes))]

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, modes=self.modes[rows], **{name: getattr(self, name)[..., rows] for name in _BY_ROW})

    def __add__(self, other: Self) -> Self:
        """The rows of both, from the same sweeps."""
        joined: dict[str, Any] = {name: np.hstack([getattr(self, name), getattr(other, name)]) for name in _BY_ROW}
        return replace(self, modes=self.modes + other.modes, **joined)


_BY_ROW = ("present", *PARAMETERS, "origin", "nu_allowance")


@dataclass(frozen=True, kw_only=True)
class Interpretation:
    """What a pattern makes of the fitted samples: rows relabelled or derived, and values for the catalogue."""

    samples: ModeSamples
    values: Mapping[str, float] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    arrays: Mapping[str, Array] = field(default_factory=dict)


class FittedModes(NamedTuple):
    """A fit as the chain had it, and as the catalogue lists it."""

    chain: ModeSamples
    listed: ModeSamples
    table: ModeTable  # a row for each of `listed`


class Revisable(NamedTuple):
    """A list that is fitted twice. From the first fit, `revise` gives the final list, and says what it changed."""

    modes: ModeList
    revise: Callable[[FittedModes], tuple[ModeList, str]]
