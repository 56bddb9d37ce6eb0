// Charts outlive a redraw, so that new data keep the reader's zoom.

const charts = new Map();
const ruler = document.createElement("canvas").getContext("2d");
let linkedWidth = 0;
const resizer = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    if (contentRect.width) target.plot.setSize({ width: contentRect.width, height: target.plot.height });
  }
});

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const faded = (name, share) => {
  const [r, g, b] = colour(name).slice(1).match(/../g).map((part) => parseInt(part, 16));
  return `rgba(${r}, ${g}, ${b}, ${share})`;
};

function forgetCharts() {
  resizer.disconnect();
  for (const node of charts.values()) node.plot.destroy();
  charts.clear();
  linkedWidth = 0;
}

// spec: x, with xLabel unless it is the plant's time; yLabel; height; lines; shades of [from, to].
// A line has label, values and tone, and perhaps low and high, a style, or a least range.
function chart(key, spec) {
  const data = [spec.x, ...spec.lines.flatMap((line) => [line.values, ...(line.low ? [line.low, line.high] : [])])];
  key = JSON.stringify([key, spec.xLabel, spec.yLabel, data.length, spec.x[0] < FIRST_DATE]);
  if (!charts.has(key)) charts.set(key, newChart(spec));
  const node = charts.get(key);
  node.spec = spec;
  node.plot.setData(data, !node.zoomed);
  if (node.zoomed) node.plot.redraw();
  return node;
}

function newChart(spec) {
  const node = el(".chart");
  const dated = !spec.xLabel && spec.x[0] >= FIRST_DATE;
  const series = [{ label: spec.xLabel ?? "time", value: (_, x) => (spec.xLabel ? number(x) : moment(x)) }];
  const bands = [];
  for (const line of spec.lines) {
    series.push(seriesOf(line));
    if (line.low) {
      const bound = { class: "bound", stroke: "transparent", width: 0, points: { show: false }, paths: pathsOf(line) };
      bands.push({ series: [series.length + 1, series.length], fill: faded(line.tone, 0.2) });
      series.push(bound, { ...bound });
    }
  }
  const font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const axis = (label) => ({
    label, font, labelFont: font, labelSize: 18, stroke: colour("faint"),
    grid: { stroke: colour("line"), width: 1 }, ticks: { show: false },
  });
  const height = spec.height ?? 190;
  const plain = (_, ticks) => ticks.map((tick) => number(tick, 10));
  const options = {
    width: 300,
    height,
    series,
    bands,
    legend: { markers: { width: 0, fill: (plot, k) => plot.series[k].stroke(plot, k) } },
    scales: { x: { time: dated, range: spec.xRange }, y: { range: (_, low, high) => rangeOf(node.spec, low, high) } },
    axes: [
      dated ? { ...axis(), size: 38, space: 80, values: TIME_TICKS } : { ...axis(spec.xLabel ?? "time (s)"), size: 26, ...(spec.xSteps && { incrs: spec.xSteps }), values: plain },
      { ...axis(shortened(spec.yLabel, font, height - 30)), size: (_, ticks) => axisWidth(node, ticks ?? [], font), space: 22, values: plain },
    ],
    cursor: { y: false, points: { show: false }, sync: spec.linked && { key: "time" } },
    tzDate: REPORT?.zone ? (time) => uPlot.tzDate(new Date(time * 1000), REPORT.zone) : undefined,
    hooks: {
      drawClear: [(plot) => shade(plot, node.spec.shades ?? [])],
      setScale: [({ data: [x], scales }) => { node.zoomed = !spec.xRange && x.length > 1 && (scales.x.min > x[0] || scales.x.max < x.at(-1)); }],
    },
  };
  node.spec = spec;
  node.plot = new uPlot(options, series.map(() => []), node);
  resizer.observe(node);
  return node;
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
function axisWidth(node, ticks, font) {
  const width = Math.ceil(Math.max(44, ...ticks.map((tick) => textWidth(tick, font)))) + 12;
  if (!node.spec.linked) return width;
  if (width > linkedWidth) {
    linkedWidth = width;
    queueMicrotask(() => charts.forEach(({ spec, plot }) => spec.linked && plot.redraw(false, true)));
  }
  return linkedWidth;
}

// By tick spacing: its format, then what is added for a new year, month and day.
const TIME_TICKS = [
  [86400 * 28, "{YYYY}-{MM}"],
  [86400, "{MM}-{DD}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{YYYY}-{MM}-{DD}", null, "\n{MM}-{DD}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{YYYY}-{MM}-{DD}", null, "\n{MM}-{DD}", null, null, null, 1],
  [0.001, "{mm}:{ss}.{fff}"],
];

function pathsOf({ style }) {
  if (style === "bars") return uPlot.paths.bars({ size: [0.5, 12] });
  return style === "steps" ? uPlot.paths.stepped({ align: 1 }) : style === "dots" ? () => null : uPlot.paths.linear();
}

const latest = ({ data }, k) => (data[k].at(-1) == null ? null : [data[k].length - 1]);

function seriesOf(line) {
  const stroke = colour(line.tone);
  return {
    label: line.label, stroke, paths: pathsOf(line), width: line.width ?? 1.5,
    value: (_, y) => number(y, 6),
    dash: line.style === "dashes" ? [6, 4] : undefined,
    fill: line.style === "bars" ? stroke : undefined,
    // The latest figure has held for no time yet, so only a dot can show it.
    points: { show: line.style === "dots", filter: line.style === "latest" ? latest : undefined, size: 5, width: 1, fill: stroke },
  };
}

// A vague early estimate must not flatten the rest, so `spec.yRange` may narrow the view.
function rangeOf(spec, low, high) {
  if (low == null) return [0, 1];
  [low, high] = spec.yRange ?? [low, high];
  const margin = 0.08 * (high - low) || 0.05 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}

function shade(plot, shades) {
  const { ctx, bbox } = plot;
  ctx.save();
  for (const [from, to, tone] of shades) {
    const [left, right] = [from, to].map((x) => Math.min(Math.max(plot.valToPos(x, "x", true), bbox.left), bbox.left + bbox.width));
    ctx.fillStyle = faded(tone, 0.14);
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
  }
  ctx.restore();
}
