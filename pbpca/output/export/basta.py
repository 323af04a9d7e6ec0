"""Input files for BASTA. Its XML has thousands of elements and holds little but numbers, so it is formatted as text."""

import json
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

import numpy as np

from pbpca.basics import Array
from pbpca.output.export.basta_orders import FEWEST_RADIAL, one_an_order, unbroken, with_orders
from pbpca.output.export.modelling import Central, ModelledStar, Star, as_text
from pbpca.output.export.selection import ExportSummary
from pbpca.output.rows import frequency_covariance, mode_columns, ratios_of
from pbpca.records.ratios import Ratios
from pbpca.survey.ids import file_stem

LEFT_OUT_MODES = "left-out-basta-modes.csv"
WITH_RADIUS = "stars-radius.ascii"
MISSING = "-999.999"
_PARAMETERS = {"Teff": "teff", "FeH": "feh", "dnu": "dnu", "numax": "numax"}
_SEQUENCES = {"010": {"r01", "r10"}, "02": {"r02"}, "01": {"r01"}, "10": {"r10"}, "012": {"r01", "r02"},
              "102": {"r10", "r02"}}  # fmt: skip
_ENTRY = '<covariance value="%.8g"/><correlation value="%.6g"/>'


def readable(star: Star, central: Central, summary: ExportSummary, *, all_orders: bool) -> Central:
    """The modes that BASTA reads rightly, with their orders. The others are named in the summary."""

    def only(kept: Array, reason: str) -> Central:
        summary.modes_left_out[f"{reason} (listed in {LEFT_OUT_MODES})"] += int(np.sum(~kept))
        summary.named_modes += [(star["id"], l, n, nu, reason) for l, n, nu, _ in central.only(~kept).written()]
        return central.only(kept)

    numbered = with_orders(star, central.modes)
    if np.unique(numbered["n"][numbered["l"] == 0]).size < FEWEST_RADIAL:
        return only(np.zeros(len(numbered), bool), "of a star with under three radial modes")
    summary.remarks["given an order, since BASTA sorts by it"] += int(np.sum(numbered["n"] != central.modes["n"]))
    central = central._replace(modes=numbered)
    central = only(one_an_order(central.modes), "for which a more precise one of the same order stands")
    if all_orders:
        return central
    return only(unbroken(central.modes), "beyond a missing order, where BASTA's ratios go wrong; see --all-orders")


def basta_files(star: ModelledStar, _summary: ExportSummary) -> dict[str, str]:
    result = star.result(star.row["id"], star.row["stage"])
    columns = mode_columns(result)
    columns["n"] = np.where(np.isin(np.arange(len(result.modes)), star.central.pairs), columns["n"], np.nan)
    covariance, ratios = frequency_covariance(result), ratios_of(result, columns)
    kinds = set(ratios.kind.tolist()) - {"d2"}
    flags = {"cov": covariance is not None, "ratios": bool(kinds)}
    flags |= {f"cov{name}": needed <= kinds for name, needed in _SEQUENCES.items()}
    table = ["# order degree frequency error"]
    xml = [f'<frequencies kic="{star.stem}">', f"  <flags {_attributes({k: int(v) for k, v in flags.items()})}/>"]
    for index, (l, n, nu, error) in enumerate(star.central.written(), 1):
        table.append(f"{n} {l} {nu} {error}")
        xml.append(
            f'  <mode id="mode{index}"><order value="{n}"/><degree value="{l}"/>'
            f'<frequency value="{nu}" error="{error}" unit="uHz"/></mode>'
        )
    if covariance is not None:
        xml += _frequency_correlations(star.central, covariance)
    xml += _ratios(ratios)
    xml.append(f"  <provenance>{escape(json.dumps(star.origin))}</provenance>")
    return {f"{star.stem}.fre": as_text(table), f"{star.stem}.xml": as_text([*xml, "</frequencies>"])}


def star_tables(stars: Sequence[Star]) -> Iterator[tuple[str, bytes]]:
    """The tables of observables that BASTA's `generate_xml` reads. A script must name each of their columns."""
    yield "stars.ascii", _star_table(stars, _PARAMETERS)
    if with_radius := [star for star in stars if star["mass_from"] == "radius"]:
        yield WITH_RADIUS, _star_table(with_radius, _PARAMETERS | {"radPhot": "radius"})


def _star_table(stars: Sequence[Star], parameters: dict[str, str]) -> bytes:
    columns = {f"{name}{error}": f"{ours}{error}" for name, ours in parameters.items() for error in ("", "_err")}
    lines = [" ".join(["# starid", *columns])]
    for star in stars:
        cells = (f"{star[column]:.7g}".replace("nan", MISSING) for column in columns.values())
        lines.append(" ".join([file_stem(star["id"]), *cells]))
    return as_text(lines).encode()


def _frequency_correlations(central: Central, covariance: Array) -> Iterator[str]:
    """The upper triangle, which BASTA mirrors."""
    pairs, errors = central.pairs, central.modes["nu_err"]
    correlation = _correlation(covariance[pairs[:, None, :, None], pairs[None, :, None, :]].mean(axis=(2, 3)))
    i, j = np.triu_indices(len(errors))
    columns = (i + 1, j + 1, correlation[i, j] * errors[i] * errors[j], correlation[i, j])
    layout = f'  <frequency_corr id1="mode%d" id2="mode%d">{_ENTRY}</frequency_corr>'
    return (layout % entry for entry in zip(*(column.tolist() for column in columns), strict=True))


def _ratios(ratios: Ratios) -> Iterator[str]:
    """BASTA looks each pair up in both orders."""
    rows = np.flatnonzero(ratios.kind != "d2")
    covariance = ratios.covariance[np.ix_(rows, rows)]
    correlation = _correlation(covariance).tolist()
    names = [
        {"id": f"ratio{i + 1}", "order": int(ratios.n[row]), "type": ratios.kind[row]} for i, row in enumerate(rows)
    ]
    for name, value, variance in zip(names, ratios.value[rows], covariance.diagonal(), strict=True):
        yield f'  <frequency_ratio {_attributes(name)} value="{value:.8g}" error="{np.sqrt(variance):.8g}"/>'
    first, second = ([_attributes({f"{key}{k}": name[key] for key in name}) for name in names] for k in (1, 2))
    for one, entries, shares in zip(first, covariance.tolist(), correlation, strict=True):
        for other, entry, share in zip(second, entries, shares, strict=True):
            yield f"  <frequency_ratio_corr {one} {other}>{_ENTRY % (entry, share)}</frequency_ratio_corr>"


def _attributes(values: dict[str, object]) -> str:
    return " ".join(f'{name}="{value}"' for name, value in values.items())


def _correlation(covariance: Array) -> Array:
    sigma = np.sqrt(covariance.diagonal())
    return covariance / np.outer(sigma, sigma)
