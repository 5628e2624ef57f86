// What an opened problem shows: its warnings, the two tilings side by side, and their timelines.

const UNFOLDED_FIELDS = 8;

// Each flag of a row: its tone, its label, and what to say about it.
const flagsOf = (row) => row.flags ?? [];

function pairRows(heading, pairs) {
  if (!pairs?.length) return null;
  return html("tbody", {},
    heading && html("tr", {}, html("th", { class: "group", colspan: 3, scope: "rowgroup" }, heading)),
    pairs.map(([name, old, tuned]) => html("tr", tuned === undefined ? {} : { class: "differs" },
      html("th", { scope: "row" }, name), html("td", {}, old), html("td", {}, tuned ?? old))));
}

function fieldsOf({ fields, kept }) {
  if (kept || fields?.length === 0) return null;
  if (!fields) return html("p", { class: "aside" }, "This far down the ranking, the tiling data is left out.");
  return html("details", fields.length <= UNFOLDED_FIELDS ? { open: "" } : {},
    html("summary", {}, `Tiling data: ${fields.length} ${fields.length === 1 ? "field differs" : "fields differ"}`),
    html("table", { class: "tilings" }, pairRows(null, fields)));
}

function tilingsOf(row) {
  const times = [`${row.evidence} µs`, micros(row.rule_us), ...(row.kept ? [] : [micros(row.best_us)])];
  const checked = row.verified === "data" ? "replayed on data" : "checked for bounds and coverage only";
  return html("div", {},
    html("table", { class: "tilings" },
      html("thead", {}, html("tr", {}, html("td", {}), [row.baseline, "Tuned"].map((side) => html("th", {}, side)))),
      pairRows(null, [times, ...row.launch]),
      pairRows("Knobs", row.knobs)),
    fieldsOf(row),
    html("p", { class: "aside" }, `The tuned tiling was ${checked}. No tiling can beat ${micros(row.bound_us)} µs on the simulator.`));
}

function figureOf({ chart, evidence, baseline }) {
  if (!chart) return html("p", { class: "aside" }, "No timeline here. A report of fewer problems draws them all.");
  if (chart.error) return html("p", { class: "aside" }, `No timeline: ${chart.error}`);
  return html("figure", {}, drawChart(chart, baseline), html("figcaption", { class: "aside" }, tag("simulated", "simulated"),
    evidence === "measured" ? " This picture is the simulator's; the device gave only the times in the table." : "",
    " Each core has a line, filled while it works. The pipes are those of the core that finishes last:",
    " solid while busy, pale while a transfer is in flight. Only the kernel's main phase is drawn:",
    " the time before it is the launch, and any phase that comes first."));
}

function detailOf(row) {
  const warnings = flagsOf(row).flatMap(([tone, label, texts]) =>
    texts.map((text) => html("p", {}, tag(tone, label), " ", text)));
  return [...warnings, html("div", { class: "sides" }, tilingsOf(row), figureOf(row))];
}

