"""The table of modes that a stage reports."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pbpca.records import Array


@dataclass(frozen=True, kw_only=True)
class ModeTable:
    """A row a mode, in the observer's frame. Every column is float64, and NaN means empty.

    Amplitudes are rms. Heights and amplitudes are corrected for the exposure. Widths are FWHM.
    """

    n: Array
    l: Array
    nu: Array
    nu_err: Array
    height: Array
    height_err: Array
    width: Array
    width_err: Array
    amplitude: Array
    amplitude_err: Array
    p_detect: Array
    n_p: Array
    n_g: Array
    m: Array

    @classmethod
    def of(cls, **columns: Array) -> Self:
        """A table of the given columns, the others being empty."""
        blank = {column.name: np.full(len(columns.get("nu", ())), np.nan) for column in fields(cls)}
        return cls(**blank | {name: np.asarray(values, float) for name, values in columns.items()})

    def columns(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def __len__(self) -> int:
        return self.nu.size

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(**{name: values[rows] for name, values in self.columns().items()})
