"""Each kind of figure, and which stars have it."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pbpca.output.plots import corners, echelles, spectra, style
from pbpca.output.plots.summary import short_name, summary_page
from pbpca.output.plots.view import StarView
from pbpca.records import InputError
from pbpca.results import StarResult

ORDERS_IN_A_STRIP, MOST_STRIPS = 3.5, 4


class Kind(NamedTuple):
    draw: Callable[[StarView], Figure]
    applies: Callable[[StarResult], bool]


def _one_panel(draw: Callable[[Axes, StarView], None], width: float, height: float) -> Callable[[StarView], Figure]:
    def figure_of(view: StarView) -> Figure:
        figure = style.new_figure(width, height)
        draw(figure.add_subplot(), view)
        return figure

    return figure_of


def _spectrum(view: StarView) -> Figure:
    figure = style.new_figure(8, 6 if view.result.identify else 4.5)
    if view.result.identify is None:
        spectra.draw_spectrum(figure.add_subplot(), view)
        return figure
    above, below = figure.subplots(2, height_ratios=(3, 1))
    spectra.draw_spectrum(above, view)
    spectra.draw_background_ratio(below, view)
    above.set_xlabel("")
    above.tick_params(labelbottom=False)
    return figure


def _envelope(view: StarView) -> Figure:
    """In strips of a few orders, cut just below an l=2,0 pair."""
    nu, modes, dnu = view.envelope.nu, view.result.modes, view.result.values["dnu"]
    strips = int(np.clip(round(np.ptp(nu) / dnu / ORDERS_IN_A_STRIP), 1, MOST_STRIPS))
    gaps = modes.nu[modes.l == 0] - 0.25 * dnu
    cuts = [gaps[np.abs(gaps - even).argmin()] for even in np.linspace(nu[0], nu[-1], strips + 1)[1:-1] if gaps.size]
    edges = np.unique(np.clip([nu[0], *cuts, nu[-1]], nu[0], nu[-1]))
    figure = style.new_figure(10, 0.6 + 3.0 * (edges.size - 1))
    cells = figure.add_gridspec(edges.size - 1)
    for index, limits in enumerate(pairwise(edges)):
        axes, residuals = cells[index].subgridspec(2, 1, height_ratios=(3.6, 1), hspace=0).subplots(squeeze=False)[:, 0]
        spectra.draw_envelope(axes, residuals, view, limits)
        if limits[1] < edges[-1]:
            residuals.set_xlabel("")
        if index == 0:
            handles = [*view.mode_legend(), *axes.get_legend_handles_labels()[0], *residuals.collections]
            axes.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=9, **style.LEGEND)
    return figure


def _has_modes(result: StarResult) -> bool:
    return len(result.modes) > 0


KINDS = {
    "summary": Kind(summary_page, lambda _: True),
    "lightcurve": Kind(_one_panel(spectra.draw_lightcurve, 8, 3), lambda result: result.lightcurve is not None),
    "spectrum": Kind(_spectrum, lambda _: True),
    "envelope": Kind(_envelope, _has_modes),
    "echelle": Kind(_one_panel(echelles.draw_echelle, 5.5, 6), _has_modes),
    "stretched": Kind(_one_panel(echelles.draw_stretched, 5.5, 6), echelles.has_stretched_periods),
    "prior": Kind(_one_panel(spectra.draw_prior, 10, 4), _has_modes),
    "corner-prior": Kind(corners.prior_corner, _has_modes),
    "corner-posterior": Kind(corners.posterior_corner, _has_modes),
    "corner-dipoles": Kind(corners.dipole_corner, corners.has_dipole_posterior),
}


def kinds_of(result: StarResult) -> tuple[str, ...]:
    return tuple(name for name, kind in KINDS.items() if kind.applies(result))


def star_figure(result: StarResult, kind: str) -> Figure:
    if kind not in kinds_of(result):
        raise InputError(f"{result.target.id} has no `{kind}` plot; it has {', '.join(kinds_of(result))}")
    figure = KINDS[kind].draw(StarView(result))
    if kind != "summary":
        figure.suptitle(short_name(result.target.id), fontsize=11, parse_math=False)
    return figure
