// Plot each family: the baseline's time and the tuned time over the size that varies.

const FRAME = { left: 52, top: 26, width: 350, height: 180, right: 22, bottom: 40 };
const MOST_MARKED_POINTS = 80;

// Places values from 0 to 1 along an axis. It is logarithmic where the values span a factor of 30 or more.
function scaleOf(values, fromZero) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  if (low > 0 && high / low >= 30) {
    const [from, to] = fromZero ? [low / 1.3, high * 1.3] : [low, high];
    const ticks = [];
    for (let decade = 10 ** Math.floor(Math.log10(from)); decade <= to; decade *= 10) {
      ticks.push(...(to / from < 300 ? [1, 3] : [1]).map((factor) => factor * decade));
    }
    return {
      log: true,
      place: (value) => Math.log(value / from) / Math.log(to / from),
      ticks: ticks.filter((tick) => tick >= from && tick <= to).map((tick) => [tick, tickText(tick, tick)]),
    };
  }
  const from = fromZero ? 0 : low;
  const step = Math.max(roundStep(high - from, 6), fromZero ? 0 : 1);
  const to = fromZero ? Math.ceil(high / step) * step : high;
  const ticks = [];
  for (let n = Math.ceil(from / step); n * step <= to; n++) ticks.push([n * step, tickText(n * step, step)]);
  return { place: (value) => (value - from) / (to - from), ticks };
}

function drawFamily({ points, baseline, evidence }) {
  const across = scaleOf(points.map(([size]) => size), false);
  const up = scaleOf(points.flatMap(([, ...times]) => times), true);
  const x = (size) => FRAME.left + across.place(size) * FRAME.width;
  const y = (us) => FRAME.top + (1 - up.place(us)) * FRAME.height;
  const [right, floor] = [FRAME.left + FRAME.width, FRAME.top + FRAME.height];
  const about = ([size, ruleUs, bestUs]) =>
    `n = ${fixed(size, 0)}: ${micros(ruleUs)} → ${micros(bestUs)} µs, ${fixed(ruleUs / bestUs, 2)}×`;
  const curve = (kind, column, label, at) => svg("g", { class: `curve ${kind}` },
    svg("polyline", { points: points.map((point) => `${x(point[0]).toFixed(1)},${y(point[column]).toFixed(1)}`).join(" ") }),
    points.length <= MOST_MARKED_POINTS && points.map((point) =>
      svg("circle", { cx: x(point[0]), cy: y(point[column]), r: kind === "baseline" ? 3.5 : 2.2 }, svg("title", {}, about(point)))),
    svg("polyline", { points: `${at},10 ${at + 20},10` }), svg("text", { x: at + 25, y: 14 }, label));
  const best = points.reduce((one, other) => (other[1] / other[2] > one[1] / one[2] ? other : one));
  const caption = best[1] > best[2] ? `The largest gain is at ${about(best)}.` : "The baseline stays at every size.";
  return html("figure", {},
    svg("svg", { viewBox: `0 0 ${right + FRAME.right} ${floor + FRAME.bottom}`, role: "img", "aria-label": caption },
      up.ticks.flatMap(([us, text]) => [
        svg("line", { class: "grid", x1: FRAME.left, x2: right, y1: y(us), y2: y(us) }),
        svg("text", { x: FRAME.left - 6, y: y(us) + 4, "text-anchor": "end" }, text)]),
      across.ticks.flatMap(([size, text]) => [
        svg("line", { x1: x(size), x2: x(size), y1: floor, y2: floor + 4 }),
        svg("text", { x: x(size), y: floor + 17, "text-anchor": "middle" }, text)]),
      svg("line", { x1: FRAME.left, x2: right, y1: floor, y2: floor }),
      svg("text", { x: FRAME.left + FRAME.width / 2, y: floor + 34, "text-anchor": "middle" }, across.log ? "n, log scale" : "n"),
      svg("text", { x: 0, y: 14 }, `${evidence} µs a call${up.log ? ", log scale" : ""}`),
      curve("baseline", 1, baseline, right - 150), curve("tuned", 2, "Tuned", right - 65)),
    html("figcaption", { class: "aside" }, caption));
}

document.querySelector("#families .abreast")?.append(...DATA.families.map((family) =>
  html("section", { class: "panel" }, html("h3", {}, family.op, html("small", {}, family.shape)), drawFamily(family))));

