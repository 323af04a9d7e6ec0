from dataclasses import replace

import numpy as np
import pytest

from pbpca import api
from pbpca.cli.outputs import PLOT_KINDS
from pbpca.mode_table import ModeTable
from pbpca.output.plots import figures, spectra, style
from pbpca.output.plots.view import StarView
from tests.output.samples import BROKEN, GIANT, SILENT, copy_of_survey, pbpca


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return copy_of_survey(tmp_path_factory.mktemp("survey"))


@pytest.fixture(scope="module")
def giant(results):
    return api.open_star(results, GIANT).result


def markers(axes):
    """The frequencies on an echelle, by marker and by whether it is filled."""
    return {(line.get_marker(), line.get_markerfacecolor() != "none"): line.get_ydata() for line in axes.lines}


def test_the_command_draws_every_kind_that_a_star_has(results):
    assert tuple(figures.KINDS) == PLOT_KINDS
    done = pbpca("plot", results, "-j", 1)
    assert done.exit_code == 0, done.output
    drawn = {path.stem.rpartition("_")[2] for path in results.glob("plots/KIC4448777_*.png")}
    assert drawn == set(PLOT_KINDS)
    assert len(list(results.glob("plots/script_x_script*"))) == 2
    assert pbpca("plot", results, SILENT, "--format", "pdf", "--kind", "spectrum").exit_code == 0
    assert next(results.glob("plots/*.pdf")).read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(("star", "cause"), [("KIC 1", "has no target"), (BROKEN, "no current result (failed")])
def test_a_star_without_a_result_is_refused(results, star, cause):
    done = pbpca("plot", results, star)
    assert done.exit_code == 2
    assert cause in done.output


def test_degrees_differ_by_marker_and_undetected_and_rejected_modes_look_so(giant):
    modes = giant.modes
    strong = modes.nu[(modes.l == 0) & (modes.p_detect > 0.9)][1]
    axes = figures.star_figure(replace(giant, target=replace(giant.target, reject=(strong,))), "echelle").axes[0]
    drawn = markers(axes)
    assert len({marker for _, marker in style.DEGREES.values()}) == 4
    assert np.any(modes.p_detect < 0.9)
    for l, (_, marker) in style.DEGREES.items():
        for filled in (True, False):
            expected = modes.nu[(modes.l == l) & ((modes.p_detect >= 0.9) == filled)]
            np.testing.assert_array_equal(drawn.get((marker, filled), []), expected)
    assert drawn["x", True].tolist() == [strong]
    assert "µHz" in axes.get_xlabel()


def test_before_peakbag_no_mode_looks_detected(giant):
    early = replace(giant, dipoles=None, peakbag=None)
    assert set(markers(figures.star_figure(early, "echelle").axes[0])) == {("o", False), ("s", False)}
    assert figures.kinds_of(replace(early, identify=None)) == ("summary", "lightcurve", "spectrum")
    for result in (early, replace(early, identify=None)):
        assert style.rendered(figures.star_figure(result, "summary"), "png")


def test_the_residuals_scatter_about_one(giant):
    envelope = StarView(giant).envelope
    assert np.mean(envelope.power / envelope.model) == pytest.approx(1, abs=0.1)


def test_modes_above_nyquist_stand_over_the_mirrored_spectrum(giant):
    nyquist, pattern = giant.spectrum.nyquist, giant.identify.modes
    mirrored = ModeTable(**pattern.columns() | {"nu": 2 * nyquist - pattern.nu})
    above = replace(giant, identify=replace(giant.identify, modes=mirrored), dipoles=None, peakbag=None)
    seen, true = StarView(giant).envelope, StarView(above).envelope
    assert true.nu[true.power.argmax()] == pytest.approx(2 * nyquist - seen.nu[seen.power.argmax()])


def test_the_thinned_spectrum_keeps_its_highest_peak(giant):
    axes = style.new_figure(4, 3).add_subplot()
    spectra.draw_spectrum(axes, StarView(giant))
    nu, power = axes.lines[0].get_data()
    assert nu.size < giant.spectrum.power.size / 3
    assert np.nanmax(power[nu > 100]) == giant.spectrum.power[giant.spectrum.frequency > 100].max()


def test_a_name_is_not_read_as_mathematics(giant):
    named = replace(giant, target=replace(giant.target, id=r"$\nope{$ 星"))
    assert style.rendered(figures.star_figure(named, "lightcurve"), "png")
