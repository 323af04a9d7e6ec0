import sys

import numpy as np
import pandas as pd
import pytest

N = np.arange(15, 30)
SHAPES = np.array([np.ones(N.size), np.sin(N), np.cos(2 * N)])


def models(mixtures):
    """A solar model, and one for each mixture of SHAPES, which is added to its epsilon."""
    shifts = {"sun": 0} | {f"step {k}": 0.01 * np.dot(mixture, SHAPES) for k, mixture in enumerate(mixtures)}
    return pd.concat(
        pd.DataFrame({"model": name, "l": 0, "n": N, "nu": 135.1 * (N + 1.4 + shift)}).assign(
            set="1 R", base=None if name == "sun" else "sun", mass=1.0, radius=1.0, teff=5772.0
        )
        for name, shift in shifts.items()
    )


def test_rows_that_span_two_directions_need_two_components(script, tmp_path):
    table = models([(1, 0, 0), (0, 100, 0), (1, 1, 0), (2, -1, 0), (-1, 3, 0)])
    found = script("paper_appendix").appendix(table, tmp_path / "figure.png").loc["1 R"]
    assert (found.rows, found.modes) == (5, 10)
    assert found["scaling 2"] == pytest.approx(1)
    assert found["scaling, random 3"] < 0.9


def test_a_row_counts_by_its_direction_and_not_its_size(script):
    appendix = script("paper_appendix")
    rows = appendix.jacobian(models([(0.1, 0, 0), (0, 10, 0), (0, 0, 1)]), "scaling")
    assert appendix.explained_variance(rows) == pytest.approx([1 / 3, 2 / 3, 1], abs=0.1)


def test_a_change_of_scale_alone_leaves_no_trace(script):
    appendix, table = script("paper_appendix"), models([(1, 2, 0), (1, 2, 0)])
    scaled = table.model == "step 1"
    table = table.assign(mass=np.where(scaled, 1.21, 1), nu=table.nu * np.where(scaled, 1.1, 1))
    for convention in appendix.CONVENTIONS:
        first, second = appendix.jacobian(table, convention)
        assert first == pytest.approx(second)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="teff"), "teff"),
        (lambda table: table.replace({"base": {"sun": "moon"}}), "one of its own models"),
        (lambda table: table[table.n < 19], "fewer than three radial modes"),
        (lambda table: pd.concat([table, table.tail(8)]), "twice"),
        (lambda table: table.assign(nu=table.n * 135.1), "no different"),
        (lambda table: table.assign(nu=table.nu.mask(table.n == 20)), "`nu`"),
        (lambda table: table.assign(mass="heavy"), "`mass`"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(script, tmp_path, monkeypatch, spoil, message):
    spoil(models([(1, 0, 0), (0, 1, 0)])).to_csv(tmp_path / "models.csv", index=False)
    monkeypatch.setattr(sys, "argv", ["appendix", str(tmp_path / "models.csv"), "-o", str(tmp_path / "figure.png")])
    with pytest.raises(SystemExit, match=message):
        script("paper_appendix").main()
