// The survey's stars over the prior sample. Those that the filter leaves out are pale.
"use strict";

const ENSEMBLE_LOOKS = {
  "prior sample": { shape: "dot", colour: RAW, size: 2 },
  "filtered out": { shape: "circle", colour: "#b9d3e3" },
  unflagged: { shape: "circle", colour: BLUE },
  flagged: { shape: "triangle", colour: ORANGE },
  rejected: { shape: "cross", colour: INK, hollow: true },
  outlier: { shape: "circle", colour: VERMILION, hollow: true, size: 7 },
};
const CROWD = 3000; // stars, from which the plain ones are dots

let ensembleCharts;
function showEnsemble() {
  $("ensemble-legend").replaceChildren(...Object.entries(ENSEMBLE_LOOKS).map(legendEntry));
  if (ensembleCharts) return ensembleCharts.forEach((chart) => (chart.resize(), chart.show()));
  const holders = survey.relations.map(() => $("ensemble").appendChild(el("div")));
  ensembleCharts = survey.relations.map((relation, i) => ensembleChart(holders[i], relation));
}

function ensembleChart(holder, { x, y, logarithmic, prior }) {
  const [priorX, priorY] = prior.map((packed) => [...floats(packed)]);
  const rows = survey.rows.filter((row) => Number.isFinite(cell(x, row) + cell(y, row))).reverse(); // the doubtful on top
  const size = clamp(50 / Math.sqrt(rows.length), 2, 4);
  const axis = (name, known, log) => {
    const range = padded([...known, ...rows.map((row) => cell(name, row))], log);
    return { label: heading(name), log, range: () => range };
  };
  const sample = priorX.map((value, i) => ({ x: value, y: priorY[i], ...ENSEMBLE_LOOKS["prior sample"] }));
  const measured = (name, row) => `${name} ${withError(cell(name, row), cell(`${name}_err`, row))}`;

  function point(row, kind) {
    const { shape, colour, hollow, size: own } = ENSEMBLE_LOOKS[kind];
    return {
      x: cell(x, row), y: cell(y, row), colour, hollow, size: own ?? size,
      shape: rows.length > CROWD && !hollow ? "dot" : shape,
      text: () => [cell("id", row), measured(x, row), measured(y, row), ...listed(cell("flags", row))].join("\n"),
      pick: () => location.assign(address({ star: cell("id", row) })),
    };
  }

  function* points() {
    const isChosen = new Set(chosen.rows);
    yield* sample;
    for (const row of rows) if (!isChosen.has(row)) yield point(row, "filtered out");
    for (const row of rows) {
      if (!isChosen.has(row)) continue;
      yield point(row, cell("group", row) in ENSEMBLE_LOOKS ? cell("group", row) : "unflagged");
      if (listed(cell("outlier", row)).includes(y)) yield point(row, "outlier");
    }
  }

  return new Chart(holder, 340, { x: axis(x, priorX, true), y: axis(y, priorY, logarithmic), points });
}
