// Draw the runs of one problem above one time axis. charts.py defines a strip.

const NARROW = matchMedia("(max-width: 700px)").matches;
const PLOT = { left: 52, width: NARROW ? 340 : 640, right: 18, title: 38, cores: 96, lane: 13, gap: 4 };
const plotX = (share) => PLOT.left + share * PLOT.width;

// Strips stacked from `top`, as one path for each level.
function drawStrips(strips, top, height, kind) {
  const paths = new Map();
  strips.forEach((strip, n) => {
    let at = 0;
    for (const [level, length] of strip) {
      const width = (length / DATA.bins) * PLOT.width;
      const box = `M${plotX(at / DATA.bins)} ${top + n * height}h${width}v${height}h${-width}z`;
      if (level) paths.set(level, (paths.get(level) ?? "") + box);
      at += length;
    }
  });
  return svg("g", { class: kind }, [...paths].map(([level, d]) => svg("path", { d, opacity: level / DATA.levels })));
}

function drawTrack(label, top, height) {
  return [
    svg("rect", { class: "track", x: PLOT.left, y: top, width: PLOT.width, height }),
    svg("text", { x: PLOT.left - 8, y: top + height / 2 + 4, "text-anchor": "end" }, label),
  ];
}

function drawRun(run, title, top, spanUs) {
  const facts = `${micros(run.us)} µs simulated · ${run.busy_cores} of ${run.cores.length} cores used`;
  const coresTop = top + PLOT.title;
  const parts = [
    svg("text", { x: PLOT.left, y: top + 15 }, svg("tspan", { class: "title" }, title), svg("tspan", { dx: 10 }, facts)),
    svg("text", { x: PLOT.left, y: top + 30 }, `occupancy ${percent(run.occupancy)} · pipes of core ${run.last_core}`),
    ...drawTrack("cores", coresTop, PLOT.cores),
    drawStrips(run.cores, coresTop, PLOT.cores / run.cores.length, "cores"),
  ];
  let bottom = coresTop + PLOT.cores;
  for (const pipe of run.pipes) {
    const y = bottom + PLOT.gap;
    parts.push(svg("g", {}, svg("title", {}, `${pipe.name}: busy for ${micros(pipe.us)} µs, simulated`),
      drawTrack(pipe.name, y, PLOT.lane),
      drawStrips([pipe.flying], y, PLOT.lane, `pipe ${pipe.name} flying`),
      drawStrips([pipe.busy], y, PLOT.lane, `pipe ${pipe.name}`)));
    bottom = y + PLOT.lane;
  }
  const end = plotX(run.us / spanUs);
  parts.push(svg("line", { class: "end", x1: end, x2: end, y1: coresTop - 2, y2: bottom + 2 }));
  return { node: svg("g", { class: "run" }, parts), bottom: bottom + 8, facts: `${title}: ${facts}` };
}

function drawAxis(spanUs, y) {
  const least = spanUs / (NARROW ? 5 : 8);
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((size) => size >= least);
  const parts = [
    svg("line", { x1: plotX(0), x2: plotX(1), y1: y, y2: y }),
    svg("text", { x: plotX(0.5), y: y + 34, "text-anchor": "middle" }, "simulated time, µs"),
  ];
  for (let n = 0; n * step <= spanUs; n++) {
    const x = plotX((n * step) / spanUs);
    parts.push(svg("line", { x1: x, x2: x, y1: y, y2: y + 4 }),
      svg("text", { x, y: y + 17, "text-anchor": "middle" }, fixed(n * step, step < 0.1 ? 2 : step < 1 ? 1 : 0)));
  }
  return svg("g", { class: "axis" }, parts);
}

function drawChart(chart, baseline) {
  const runs = [];
  for (const run of chart.runs) {
    runs.push(drawRun(run, runs.length ? "Tuned" : baseline, runs.at(-1)?.bottom ?? 0, chart.span_us));
  }
  const bottom = runs.at(-1).bottom;
  const attributes = {
    viewBox: `0 0 ${PLOT.left + PLOT.width + PLOT.right} ${bottom + 40}`,
    role: "img",
    "aria-label": runs.map((run) => run.facts).join(". "),
  };
  return svg("svg", attributes, runs.map((run) => run.node), drawAxis(chart.span_us, bottom));
}

