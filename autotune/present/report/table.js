// The table of problems: sort, filter and turn pages. Only one page is in the document, however many rows there are.

const PAGE_ROWS = 100;
const byId = (id) => document.getElementById(id);
const small = (...children) => html("small", {}, ...children);
const titleOf = (row) => row.name || row.op;
const boundOf = (row) => (row.evidence === "simulated" ? row.bound_us : null);
const MOST_SAVED_US = DATA.rows.reduce((most, row) => Math.max(most, row.saved_us), 0);

function problemCell(row) {
  return [
    html("button", { type: "button", class: "open", "aria-expanded": false }, html("bdi", {}, titleOf(row))),
    small(`${row.name ? `${row.op} ` : ""}${row.shape} · ${row.chip}`),
  ];
}

function savedCell(row) {
  const bar = html("i", { class: row.evidence });
  bar.style.width = `${row.saved_us > 0 ? (100 * row.saved_us) / MOST_SAVED_US : 0}%`;
  const range = row.kept ? null : small(row.saved_range.map(micros).join("–"));
  return [html("b", {}, micros(row.saved_us)), range, html("span", { class: "meter" }, bar)];
}

function speedupCell(row) {
  const range = row.kept ? null : small(row.range.map((end) => fixed(end, 2)).join("–"));
  return [html("b", {}, `${fixed(row.speedup, 2)}×`), range];
}

const reasonCell = (row) => [html("div", {}, row.reason), ...flagsOf(row).map(([tone, label]) => tag(tone, label))];
const boundCell = (row) => (boundOf(row) === null ? "–" : micros(row.bound_us));

function profileCell({ profile_us: us, profile_error: error }) {
  return us ? [micros(us), small(`baseline ${error < 0 ? "−" : "+"}${percent(Math.abs(error))}`)] : "–";
}

const PROFILED = DATA.rows.some((row) => row.profile_us);
const BASELINES = new Set(DATA.rows.map((row) => row.baseline));
const BASELINE = { Vendor: "Vendor µs", Yours: "Your baseline µs" }[[...BASELINES].join()] ?? "Baseline µs";
const baselineCell = (row) => [micros(row.rule_us), BASELINES.size > 1 && small(row.baseline.toLowerCase())];

const COLUMNS = [
  { title: "Problem", kind: "problem", value: (row) => `${titleOf(row)} ${row.shape}`, cell: problemCell },
  { title: "Times", kind: "evidence", value: (row) => row.evidence, cell: (row) => tag(row.evidence, row.evidence) },
  { title: "Calls", kind: "number", value: (row) => row.calls, cell: (row) => fixed(row.calls, 0) },
  PROFILED && { title: "Profile µs", kind: "number", value: (row) => row.profile_us ?? null, cell: profileCell },
  { title: BASELINE, kind: "number", value: (row) => row.rule_us, cell: baselineCell },
  { title: "Tuned µs", kind: "number", value: (row) => row.best_us, cell: (row) => micros(row.best_us) },
  { title: "Speed-up", kind: "number", value: (row) => row.speedup, cell: speedupCell },
  { title: "Saved µs", kind: "number", value: (row) => row.saved_us, cell: savedCell },
  { title: "Lower bound µs", kind: "number", value: boundOf, cell: boundCell },
  { title: "Reason", kind: "reason", value: (row) => row.reason, cell: reasonCell },
].filter(Boolean);
const view = { column: null, descending: true, page: 0, rows: [] }; // with no column, the rows stay in rank order
const opened = new Set(DATA.rows.slice(0, 1));

function lineOf(row) {
  const cells = COLUMNS.map(({ kind, title, cell }) => html("td", { class: kind, "data-title": title }, cell(row)));
  const line = html("tr", { class: "result" }, cells);
  const detail = html("tr", { class: "detail" });
  const button = line.querySelector("button");
  function show() {
    if (opened.has(row) && !detail.firstChild) detail.append(html("td", { colspan: COLUMNS.length }, detailOf(row)));
    detail.hidden = !opened.has(row);
    button.setAttribute("aria-expanded", opened.has(row));
  }
  line.addEventListener("click", (event) => {
    if (!button.contains(event.target) && !getSelection().isCollapsed) return; // the reader is copying text
    if (!opened.delete(row)) opened.add(row);
    show();
  });
  show();
  return [line, detail];
}

function showPage(page) {
  const first = page * PAGE_ROWS;
  const rows = view.rows.slice(first, first + PAGE_ROWS);
  const range = `${fixed(first + 1, 0)}–${fixed(first + rows.length, 0)} of ${fixed(view.rows.length, 0)}`;
  view.page = page;
  byId("results").tBodies[0].replaceChildren(...rows.flatMap(lineOf));
  byId("status").textContent = rows.length ? `Showing ${range}` : "No problem matches the filter.";
  byId("next").parentNode.hidden = view.rows.length <= PAGE_ROWS;
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_ROWS >= view.rows.length;
}

function textOf(row) {
  const flags = flagsOf(row).map(([, label]) => label);
  return (row.text ??= [row.name, row.op, row.shape, row.chip, row.evidence, row.baseline, ...flags].join(" ").toLowerCase());
}

function arrange() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  view.rows = DATA.rows.filter((row) => words.every((word) => textOf(row).includes(word)));
  if (view.column) sortBy(view.column);
  showPage(0);
}

function sortBy({ value, kind, header }) {
  const compare = kind === "number" ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  view.rows.sort((one, other) => {
    const [a, b] = [value(one), value(other)];
    return a === null || b === null ? (a === null) - (b === null) : compare(a, b) * (view.descending ? -1 : 1);
  });
  for (const column of COLUMNS) column.header.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
}

for (const column of COLUMNS) {
  column.header = html("th", { class: column.kind, scope: "col" }, html("button", { type: "button" }, column.title));
  column.header.addEventListener("click", () => {
    view.descending = column === view.column ? !view.descending : column.kind === "number";
    view.column = column;
    arrange();
  });
  byId("results").tHead.rows[0].append(column.header);
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    showPage(view.page + step);
    byId("problems").scrollIntoView();
    byId("results").querySelector("button.open").focus({ preventScroll: true });
  });
}
for (const button of document.querySelectorAll("[data-filter]")) {
  button.addEventListener("click", () => {
    byId("filter").value = byId("filter").value === button.dataset.filter ? "" : button.dataset.filter;
    arrange();
    byId("problems").scrollIntoView();
  });
}
byId("filter").addEventListener("input", arrange);
arrange();
