// The stretch of time that charts show. The address has it as FROM..TO, under a key of their own.

const SPANS = [["Hour", HOUR], ["Day", DAY], ["Week", 7 * DAY], ["Month", 30 * DAY]];
const ALL_TIME = 1e11; // Seconds.

function zoomOf(key) {
  const [from, to] = (address[key] ?? "").split("..").map(Number);
  return Number.isFinite(from + to) && from < to ? [from, to] : null;
}

// To the millisecond, and outward, so that it is never empty.
const zoomText = (range) => range && `${Math.floor(1000 * range[0]) / 1000}..${Math.ceil(1000 * range[1]) / 1000}`;
const zoomRows = (range) => choose({ rows: zoomText(range), last: null });
// The rows' charts may instead follow the present, over so many seconds.
const lastSeconds = () => (Number(address.last) > 0 ? Math.min(Number(address.last), ALL_TIME) : null);

// What the API is asked for, and which times are shown. `kept` are the first and last that it has.
function rowWindow(kept) {
  const range = zoomOf("rows");
  const last = lastSeconds();
  if (range) return { query: { from: range[0], to: range[1] }, range };
  const isWider = last && kept && kept[1] - last > kept[0];
  return { query: { last }, range: isWider ? [kept[1] - last, kept[1]] : undefined };
}

// They serve a keyboard and a finger as dragging serves a mouse.
function ZoomButtons({ shown: [from, to], kept, period }) {
  const width = to - from;
  const move = (shift, factor) => {
    const half = Math.min(Math.max(factor * width, 8 * period), kept[1] - kept[0]) / 2;
    const middle = Math.min(Math.max((from + to) / 2 + shift * width, kept[0] + half), kept[1] - half);
    zoomRows([middle - half, middle + half]);
  };
  const last = address.rows ? undefined : lastSeconds();
  const follow = (label, span) => html`<${Toggle} key=${label} isOn=${last === span} onClick=${() => choose({ rows: null, last: span })}>${label}<//>`;
  const step = (label, sign, ...by) => html`<button type="button" aria-label=${label} title=${label} onClick=${() => move(...by)}>${sign}</button>`;
  return html`<div class="row controls">
    <div class="buttons" role="group" aria-label="Time shown">
      ${!REPORT && follow("Latest", null)}
      ${SPANS.filter(([, span]) => span < kept[1] - kept[0] && span > 8 * period).map((one) => follow(...one))}
      ${follow("All", REPORT ? null : ALL_TIME)}
    </div>
    <div class="buttons" role="group" aria-label="Zoom">
      ${step("Earlier", "←", -0.5, 1)}${step("Zoom in", "+", 0, 1 / 3)}${step("Zoom out", "−", 0, 3)}${step("Later", "→", 0.5, 1)}
    </div>
  </div>`;
}
