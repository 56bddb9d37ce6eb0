// Turns a chart's spec into a uPlot. `own.spec` is always the present one.

const DASHES = { dashes: [6, 4], fine: [2, 3] };
const MOST_STEPS = 5000; // In view. More look the same as a plain line, which is far quicker.
const SHORTEST_DRAG = 6; // Pixels.
const linkedPlots = new Set();
const ruler = document.createElement("canvas").getContext("2d");
// By tick spacing: its format, then what is added for a new year, month and day.
const TIME_TICKS = [
  [28 * DAY, "{YYYY}-{MM}"],
  [DAY, "{MM}-{DD}", "\n{YYYY}", null, null, null, null, null, 1],
  [MINUTE, "{HH}:{mm}", "\n{YYYY}-{MM}-{DD}", null, "\n{MM}-{DD}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{YYYY}-{MM}-{DD}", null, "\n{MM}-{DD}", null, null, null, 1],
  [0.001, "{mm}:{ss}.{fff}"],
];
const PERIOD_TICKS = new Map([[0.01, "10 ms"], [0.1, "0.1 s"], [1, "1 s"], [10, "10 s"], [MINUTE, "1 min"], [10 * MINUTE, "10 min"], [2 * HOUR, "2 h"], [DAY, "1 d"], [10 * DAY, "10 d"]]);
const PERIOD_AXIS = {
  splits: (_, __, low, high) => [...PERIOD_TICKS.keys()].filter((tick) => low <= tick && tick <= high),
  filter: (_, ticks) => ticks,
  values: (_, ticks) => ticks.map((tick) => PERIOD_TICKS.get(tick)),
};

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const faded = (name, share) => `${colour(name)}${Math.round(255 * share).toString(16)}`;

function newPlot(own, node) {
  const { lines, xLabel, yLabel, isSpectrum, isLinked, onZoom, x } = own.spec;
  const height = heightOf(own.spec);
  const isDated = !xLabel && x[0] >= FIRST_DATE;
  const isOrbit = lines[0].style === "orbit";
  const series = [{ label: xLabel ?? "time", value: (_, at) => (isSpectrum ? duration(at) : xLabel ? number(at) : moment(at)), sorted: isOrbit ? 0 : 1 }];
  const bands = [];
  for (const line of lines) {
    series.push(seriesOf(line));
    if (line.low) {
      const bound = { class: "bound", stroke: "transparent", width: 0, points: { show: false }, paths: pathsOf(line) };
      bands.push({ series: [series.length + 1, series.length], fill: faded(line.tone, 0.2) });
      series.push(bound, { ...bound });
    }
  }
  const font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const axis = { font, labelFont: font, labelSize: 18, stroke: colour("faint"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  const plain = (_, ticks) => ticks.map((tick) => (tick == null ? null : number(tick, 10)));
  const options = {
    width: node.clientWidth,
    height,
    series,
    bands,
    legend: { show: !isOrbit, markers: { width: 2, dash: (_, k) => series[k].marker, stroke: (_, k) => series[k].stroke } },
    scales: {
      x: { time: isDated, distr: isSpectrum ? 3 : 1, range: (_, low, high) => own.spec.xRange ?? (low < high ? [low, high] : [low - 1, high + 1]) },
      y: { range: (_, low, high) => withMargin(own.spec.yRange ?? [low, high]) },
    },
    axes: [
      isDated ? { ...axis, size: 38, space: 80, values: TIME_TICKS } : { ...axis, label: xLabel ?? "time (s)", size: 26, space: 64, values: plain, ...(isSpectrum && PERIOD_AXIS) },
      { ...axis, label: shortened(yLabel, font, height - 30), space: 22, values: plain, size: (plot, ticks) => axisWidth(plot, ticks ?? [], font, isLinked) },
    ],
    cursor: {
      show: !isOrbit,
      y: false,
      points: { show: false },
      drag: { x: Boolean(onZoom), y: false, setScale: false },
      sync: isLinked && { key: "time", filters: { pub: (type) => type === "mousemove" } },
    },
    tzDate: REPORT?.zone ? (time) => uPlot.tzDate(new Date(time * 1000), REPORT.zone) : undefined,
    hooks: {
      drawClear: [(plot) => shade(plot, own.spec.shades ?? [])],
      setSelect: [(plot) => zoomToSelection(plot, own.spec.onZoom)],
      destroy: [(plot) => linkedPlots.delete(plot)],
    },
  };
  const plot = new uPlot(options, series.map(() => []), node);
  plot.over.addEventListener("dblclick", () => own.spec.onZoom?.(null));
  if (isLinked) linkedPlots.add(plot);
  return plot;
}

function zoomToSelection(plot, onZoom) {
  const { left, width } = plot.select;
  plot.setSelect({ width: 0, height: 0 }, false);
  if (width >= SHORTEST_DRAG) onZoom?.([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
}

function seriesOf(line) {
  const stroke = colour(line.tone);
  const hasDots = !(line.style === "bars" || line.spansGaps || line.hasNoDots);
  return {
    label: line.label,
    stroke,
    paths: pathsOf(line),
    width: line.width ?? 1.5,
    dash: DASHES[line.style]?.map((length) => length * devicePixelRatio),
    marker: { dashes: "dashed", fine: "dotted" }[line.style] ?? "solid",
    fill: line.style === "bars" ? stroke : undefined,
    spanGaps: line.spansGaps,
    value: (_, y) => number(y, 7),
    // A line cannot show a value that has no neighbour.
    points: { show: false, filter: hasDots ? (plot, k) => lonePoints(plot, k, line) : undefined, size: 4, width: 1, fill: stroke },
  };
}

function lonePoints({ data, series }, k, { style }) {
  const values = data[k];
  const [first, last] = series[0].idxs;
  const lone = [];
  for (let place = first; place <= last && lone.length < MOST_STEPS; place++) {
    const isLast = style === "held" && place === values.length - 1;
    if (values[place] != null && (isLast || (values[place - 1] == null && values[place + 1] == null))) lone.push(place);
  }
  return lone.length ? lone : null;
}

function pathsOf({ style }) {
  if (style === "bars") return uPlot.paths.bars({ size: [0.5, 12] });
  if (style === "orbit") return orbit;
  const [stepped, linear] = [uPlot.paths.stepped({ align: 1 }), uPlot.paths.linear()];
  return (plot, k, first, last) => (style === "steps" && last - first < MOST_STEPS ? stepped : linear)(plot, k, first, last);
}

// One signal against another, in the order of time.
function orbit(plot, k) {
  const stroke = new Path2D();
  let isBroken = true;
  plot.data[0].forEach((x, place) => {
    const y = plot.data[k][place];
    if (x != null && y != null) stroke[isBroken ? "moveTo" : "lineTo"](plot.valToPos(x, "x", true), plot.valToPos(y, "y", true));
    isBroken = x == null || y == null;
  });
  return { stroke };
}

function withMargin([low, high]) {
  if (low == null) return [0, 1];
  const margin = 0.08 * (high - low) || 0.05 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}

function textWidth(text, font) {
  ruler.font = font;
  return ruler.measureText(text).width;
}

// The middle goes, since a label's end holds its unit.
function shortened(label, font, room) {
  let text = label;
  for (let kept = label.length >> 1; kept > 1 && textWidth(text, font) > room; kept--) text = `${label.slice(0, kept - 1)}…${label.slice(-kept)}`;
  return text;
}

// Linked charts share the widest axis, so that their times line up.
function axisWidth(plot, ticks, font, isLinked) {
  const widest = () => Math.max(...[...linkedPlots].map((one) => one.axisWidth ?? 0));
  const before = widest();
  plot.axisWidth = Math.ceil(Math.max(44, ...ticks.map((tick) => textWidth(tick, font)))) + 12;
  if (!isLinked) return plot.axisWidth;
  if (widest() !== before) queueMicrotask(() => linkedPlots.forEach((one) => one.redraw(false, true)));
  return Math.max(widest(), plot.axisWidth);
}

function shade(plot, shades) {
  const { ctx, bbox } = plot;
  const byTone = Map.groupBy(shades, ([, , tone]) => tone);
  ctx.save();
  for (const [tone, stretches] of byTone) {
    // As one shape, or many short stretches would add up to a solid colour.
    const area = new Path2D();
    for (const [from, to] of stretches) {
      const left = Math.max(plot.valToPos(from, "x", true), bbox.left);
      const right = Math.min(plot.valToPos(to, "x", true), bbox.left + bbox.width);
      if (right >= left) area.rect(left, bbox.top, Math.max(right - left, 2), bbox.height);
    }
    ctx.fillStyle = faded(tone, 0.16);
    ctx.fill(area);
  }
  ctx.restore();
}
