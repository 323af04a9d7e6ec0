"""Everything about a star on one page."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pbpca.output.numbers import with_error
from pbpca.output.plots import echelles, spectra, style
from pbpca.output.plots.view import StarView
from pbpca.output.rows import star_row

WIDTH, LEFT, RIGHT = 10.0, 0.85, 9.8  # inches, placed by hand: a layout engine would double the time
LISTED = {"numax": "µHz", "dnu": "µHz", "epsilon": "", "d02": "µHz", "dpi1": "s", "q": "", "splitting_core": "µHz",
          "splitting_envelope": "µHz", "splitting_asymmetry": "µHz", "splitting": "µHz", "inclination": "deg",
          "teff": "K", "mass": "M☉", "radius": "R☉", "logg": ""}  # fmt: skip


def summary_page(view: StarView) -> Figure:
    result = view.result
    has_modes, has_curve = len(result.modes) > 0, result.lightcurve is not None
    below = 7.6 if has_modes else 2.6 if result.identify else 0.0
    height = 4.6 + 1.65 * has_curve + below
    figure = style.new_figure(WIDTH, height, layout="none")

    def panel(top: float, tall: float, left: float = LEFT, right: float = RIGHT) -> Any:
        axes = figure.add_axes((left / WIDTH, 1 - (top + tall) / height, (right - left) / WIDTH, tall / height))
        # Placed by hand, the labels and the empty title need no measuring of every tick.
        axes.xaxis.set_label_coords(0.5, -0.24 / tall)
        axes.yaxis.set_label_coords(-0.48 / (right - left), 0.5)
        axes.set_title("", y=1)
        return axes

    def write(x: float, top: float, text: str, fontsize: float = 9.5, **options: Any) -> None:
        figure.text(x / WIDTH, 1 - top / height, text, fontsize=fontsize, **options)

    row = star_row(result)
    write(LEFT, 0.4, short_name(row["id"]), fontsize=15, weight="bold", parse_math=False)
    write(RIGHT, 0.4, _description(row), ha="right", parse_math=False)
    without_cause = [flag for flag in result.flags if f"{flag}:" not in row["message"]]
    doubts = "; ".join(filter(None, (row["verdict"], *without_cause, row["message"])))
    if doubts:
        lines = textwrap.fill(doubts, 125, max_lines=2)
        write(LEFT, 0.5, lines, color=style.VERMILION, va="top", parse_math=False)

    top = 0.9
    if has_curve:
        spectra.draw_lightcurve(panel(top, 1.1), view)
        top += 1.65
    top += 0.3
    listed = _listed(view, row) if view.value("numax") > 0 else []
    spectra.draw_spectrum(panel(top, 2.8, right=6.9 if listed else RIGHT), view)
    for line, (name, text) in enumerate(listed):
        write(8.25, top + 0.12 + 0.19 * line, name, 9, ha="right")
        write(8.35, top + 0.12 + 0.19 * line, text, 9)
    if not has_modes:
        if result.identify:
            spectra.draw_background_ratio(panel(top + 3.4, 2.0), view)
        return figure

    top += 3.4
    spectra.draw_envelope(panel(top, 2.3), panel(top + 2.3, 0.65), view)
    top += 3.75
    if view.has_stretched_periods:
        echelles.draw_echelle(panel(top, 3.3, right=5.2), view)
        echelles.draw_stretched(panel(top, 3.3, left=6.0), view)
    else:
        echelles.draw_echelle(panel(top, 3.3), view)
    return figure


def short_name(star: str) -> str:
    return star if len(star) <= 32 else f"{star[:31]}…"


def _description(row: dict[str, Any]) -> str:
    is_unfinished = row["stage"] != "peakbag" and row["status"] == "ok" and "numax_only" not in row["flags"]
    parts = [
        row["state"],
        row["mission"],
        f"{row['baseline']:.0f} d" * bool(np.isfinite(row["baseline"])),
        f"duty cycle {row['duty_cycle']:.0%}" * bool(np.isfinite(row["duty_cycle"])),
        "plotted in the observer's frame" * (row["frame"] == "star"),
        f"stopped after {row['stage']}" * is_unfinished,
    ]
    return "  ·  ".join(filter(None, parts))


def _listed(view: StarView, row: dict[str, Any]) -> list[tuple[str, str]]:
    lines = []
    for name, unit in LISTED.items():
        if (limit := row.get(f"{name}_limit", np.nan)) > 0:
            lines.append((f"{name} sin i" if name == "splitting" else name, f"< {limit:.2g} {unit}"))
        elif np.isfinite(row[name]):
            lines.append((name, f"{with_error(row[name], row[f'{name}_err'])} {unit}"))
        elif name == "dpi1" and row["dpi1_reason"] and row["state"] != "dwarf":
            lines.append((name, row["dpi1_reason"]))
    if np.isfinite(row["p_right"]):
        lines.append(("p_right", f"{row['p_right']:.3f}"))
    if view.result.peakbag and view.detected.size:
        lines.append(("detected", f"{view.detected.sum()} of {view.detected.size} modes"))
    return lines
