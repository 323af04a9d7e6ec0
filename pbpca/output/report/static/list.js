// The index: counts that are links, and the table. Only one page of rows is ever built.
"use strict";

const PAGE = 25;
const GROUPS = ["good", "flagged", "undetected", "failed", "rejected"];
const FACETS = { flags: "Flags", outlier: "Outlier in", state: "State", mark: "Your marks" };
const DECIMALS = { p_right: 2, numax: 1, dnu: 3, epsilon: 2, d02: 2, dpi1: 1, mass: 2, radius: 2, n_detected: 0 };
const collator = new Intl.Collator("en", { numeric: true });

// The stars that the filter lets through, in order. They stay as they are while the user steps from star to star.
let chosen = null;
function choose({ afresh }) {
  const { filter = "", sort = "" } = state();
  if (!afresh && chosen?.filter === filter && chosen.sort === sort) return chosen;
  chosen = { filter, sort, rows: [], columns: new Set() };
  try {
    const { holds, columns } = parseFilter(filter);
    Object.assign(chosen, { columns, rows: sorted(survey.rows.filter(holds), sort) });
  } catch (error) {
    if (!(error instanceof NotUnderstood)) throw error;
    chosen.problem = `Not understood: ${error.message}.`;
  }
  return chosen;
}

// Empty cells come last in either direction.
function sorted(rows, sort) {
  const [column, direction] = [survey.columns.get(sort.replace(/^-/, "")), sort.startsWith("-") ? -1 : 1];
  if (!column) return rows;
  const values = survey.rows.map((row) => column.at(row));
  const isEmpty = (row) => values[row] === "" || Number.isNaN(values[row]);
  const compare = column.texts ? collator.compare : (a, b) => a - b;
  return rows.sort((a, b) => isEmpty(a) - isEmpty(b) || direction * compare(values[a], values[b]));
}

function tally(name) {
  const counts = new Map();
  for (const row of survey.rows) {
    for (const value of listed(cell(name, row))) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return new Map([...counts].sort((a, b) => b[1] - a[1]));
}

// It sets its term of the filter, in place of any other on that column, or takes it out again.
function countLink(name, value, count) {
  const [present, term] = [terms(chosen.filter), `${name}=${value}`];
  const isOn = present.includes(term);
  const filter = [...present.filter((each) => !each.startsWith(`${name}=`)), ...(isOn ? [] : [term])].join(" ");
  const properties = { href: address({ filter, page: "" }), className: `count ${value}`, ariaCurrent: String(isOn) };
  return el("a", properties, `${value} `, el("b", {}, count));
}

function showCounts() {
  const groups = new Map([...GROUPS.map((name) => [name, 0]), ...tally("group")]);
  const all = el("a", { href: address({ filter: "", page: "" }), className: "count" }, "all ", el("b", {}, survey.size));
  $("groups").replaceChildren(all, ...[...groups].map(([name, count]) => countLink("group", name, count)));
  const facets = Object.entries(FACETS).map(([name, label]) => {
    const links = [...tally(name)].map(([value, count]) => countLink(name, value, count));
    return links.length ? el("span", {}, el("span", { className: "weak" }, label), ...links) : "";
  });
  $("facets").replaceChildren(...facets);
}

function sortLink(name, label = heading(name)) {
  const direction = { [name]: "ascending", [`-${name}`]: "descending" }[chosen.sort] ?? null;
  const sort = { ascending: `-${name}`, descending: "" }[direction] ?? name;
  const link = el("a", { href: address({ sort, page: "" }), title: survey.columns.get(name).description ?? "" }, label);
  return el("th", { ariaSort: direction, className: survey.columns.get(name).texts ? "" : "number" }, link);
}

function starRow(row, names, lastOpened) {
  const id = cell("id", row);
  const outlier = cell("outlier", row) && `outlier in ${listed(cell("outlier", row)).join(", ")}`;
  const { causes, rest } = reasons(row);
  const doubts = [...causes, [outlier, ""]].map(([name, cause]) => el("div", {}, el("span", { className: "doubt" }, name), ` ${cause}`));
  const cells = names.map((name) => {
    const value = cell(name, row);
    if (typeof value === "string") return el("td", {}, value);
    const text = name in DECIMALS && !Number.isNaN(value) ? value.toFixed(DECIMALS[name]) : plain(value);
    return el("td", { className: "number" }, name.startsWith("p_") ? probability(value) : text);
  });
  return el(
    "tr",
    { className: id === lastOpened ? "selected" : "" },
    el("td", { className: "name" }, el("a", { href: address({ star: id }) }, id)),
    el("td", { className: cell("group", row) }, cell("group", row)),
    el("td", {}, cell("mark", row)),
    el("td", { className: "why" }, ...doubts, el("div", {}, rest)),
    ...cells,
  );
}

function showTable(lastOpened) {
  const { rows, problem, columns, sort } = chosen;
  const last = Math.max(1, Math.ceil(rows.length / PAGE));
  const page = clamp(Math.round(state().page) || 1, 1, last);
  // Whatever the filter compares is shown too.
  const usual = ["state", ...Object.keys(DECIMALS)].filter((name) => survey.columns.get(name)?.numbers);
  const names = [...new Set([...usual, ...columns, sort.replace(/^-/, "")])].filter(
    (name) => survey.columns.has(name) && !["id", "group", "mark", "flags", "outlier", "message"].includes(name),
  );
  const headings = [sortLink("id", "star"), sortLink("group"), sortLink("mark"), sortLink("flags", "flags and cause")];
  $("stars").tHead.replaceChildren(el("tr", {}, ...headings, ...names.map((name) => sortLink(name))));
  const shown = rows.slice((page - 1) * PAGE, page * PAGE);
  $("stars").tBodies[0].replaceChildren(...shown.map((row) => starRow(row, names, lastOpened)));
  $("found").textContent = problem ?? `${rows.length} of ${counted(survey.size, "star")}`;
  $("found").className = problem ? "doubt" : "";
  const turn = (to, label) => el("a", to >= 1 && to <= last ? { href: address({ page: to }) } : {}, label);
  $("pages").replaceChildren(turn(page - 1, "Previous page"), ` ${page} of ${last} `, turn(page + 1, "Next page"));
  $("pages").hidden = last === 1;
}

function showList(lastOpened) {
  choose({ afresh: true });
  document.title = `${survey.title}: pbpca report`;
  if ($("filter").value !== chosen.filter) $("filter").value = chosen.filter;
  showCounts();
  showTable(lastOpened);
  showEnsemble();
}
