"use strict";
const PAGE = 15;
const FRONT = "on the front";
const UNITS = {
  time: [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]],
  local_memory: [[1048576, "MiB"], [1024, "KiB"], [1, "B"]],
  energy: [[1, "J"], [1e-3, "mJ"]],
};

// Children are nodes or strings, so nothing is ever parsed as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function formatMetric(name, value, figures) {
  if (value === null) return "";
  const units = Object.hasOwn(UNITS, name) ? UNITS[name] : [[1, ""]];
  const [scale, unit] = units.find(([least]) => value >= least) ?? units.at(-1);
  const rounded = Number((value / scale).toPrecision(figures));
  return `${rounded !== 0 && Math.abs(rounded) < 1e-3 ? rounded.toExponential() : rounded} ${unit}`;
}

// What a failure lacks comes last, in either direction.
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b)));
}

function build(holder) {
  const { metrics, figures, front, parameters, logs, rows } = JSON.parse(holder.firstChild.textContent);
  const members = new Set(front);
  const isOfKind = (row, kind) => !kind || (kind === FRONT ? members.has(row[0]) : row[1] === kind);
  const names = ["trial", "outcome", ...metrics.map((name) => name.replaceAll("_", " ")), ...parameters];
  const view = { column: metrics.length ? 2 : 0, direction: 1, page: 0, outcome: "" };
  const change = (changes) => draw(Object.assign(view, { page: 0 }, changes));

  const counts = new Map();
  for (const row of rows) counts.set(row[1], (counts.get(row[1]) ?? 0) + 1);
  if (members.size) counts.set(FRONT, members.size);
  const choices = [...counts].map(([outcome, count]) => element("option", { value: outcome }, `${outcome} (${count})`));
  const filter = element("select", { ariaLabel: "Outcome", onchange: () => change({ outcome: filter.value }) },
    element("option", { value: "" }, `all trials (${rows.length})`), ...choices);
  const back = element("button", { onclick: () => change({ page: view.page - 1 }) }, "Previous");
  const next = element("button", { onclick: () => change({ page: view.page + 1 }) }, "Next");
  const sortBy = (column) => change({ column, direction: column === view.column ? -view.direction : 1 });
  const heads = names.map((name, at) =>
    element("th", { className: at === 1 ? "" : "number" }, element("button", { onclick: () => sortBy(at) }, name)));
  const [body, position] = [element("tbody"), element("span", { className: "quiet" })];

  function line(row) {
    const show = (value, at) => (at >= 2 && at < 2 + metrics.length ? formatMetric(metrics[at - 2], value, figures[at - 2]) : String(value));
    const kind = (at) => (at !== 1 ? "number" : row[1] === "ok" ? "" : "failed");
    const cells = row.slice(0, -1).map((value, at) => element("td", { className: kind(at) }, show(value, at)));
    if (members.has(row[0])) cells[1].append("\u00a0", element("span", { className: "member" }, "front"));
    const log = logs[row.at(-1)];
    const gist = log.split("\n").find((text) => text.includes("error")) ?? log.split("\n")[0];
    const details = log && element("details", {}, element("summary", {}, gist), element("pre", {}, log));
    return element("tr", {}, ...cells, element("td", { className: "log" }, details));
  }

  function draw({ column, direction, page, outcome }) {
    const shown = rows.filter((row) => isOfKind(row, outcome)).sort((a, b) => compare(a[column], b[column], direction));
    const [first, end] = [page * PAGE, Math.min((page + 1) * PAGE, shown.length)];
    body.replaceChildren(...shown.slice(first, end).map(line));
    heads.forEach((head, at) => (head.ariaSort = at !== column ? null : direction > 0 ? "ascending" : "descending"));
    position.textContent = `${first + 1}–${end} of ${shown.length}`;
    [back.disabled, next.disabled] = [page === 0, end === shown.length];
  }

  const head = element("thead", {}, element("tr", {}, ...heads, element("th", {}, logs.length > 1 ? "log" : "")));
  holder.replaceChildren(
    element("div", { className: "controls" }, filter, position, back, next),
    element("div", { className: "scroll" }, element("table", {}, head, body)));
  draw(view);
}

// A table is built when its section is first opened.
for (const study of document.querySelectorAll(".study")) {
  const buildIfOpen = () => study.open && study.querySelectorAll(".trials:has(> script)").forEach(build);
  study.addEventListener("toggle", buildIfOpen);
  buildIfOpen();
}
