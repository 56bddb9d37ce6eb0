// A chart that lasts while its data change. It is made only once it comes near the screen.
//
// It takes `x`, with an `xLabel` unless that is the plant's time; `yLabel`; `title`, for those who
// cannot see it; `lines`; and perhaps `height`, `xRange`, `yRange`, `isSpectrum`, `isLinked`, `onZoom`,
// and `shades` of [from, to, tone].
// A line has `label`, `values` and `tone`, and perhaps `low` and `high`, a `style`, a `width`,
// `spansGaps` and `hasNoDots`.

const NEAR = "1500px";
const heightOf = (spec) => spec.height ?? (isPrinting ? 135 : 200); // Two channels then fit on a sheet.

function Chart(spec) {
  const frame = useRef();
  const own = useRef({}).current; // The present spec, and what its plot shows.
  const [wasNear, setNear] = useState(false);
  const isWanted = wasNear || isPrinting;
  const looks = spec.lines.map(({ label, tone, style, low }) => [label, tone, style, Boolean(low)]);
  const build = JSON.stringify([isWanted, isPrinting, theme(), looks, spec.xLabel, spec.yLabel, spec.x[0] < FIRST_DATE]);
  own.spec = spec;

  useLayoutEffect(() => {
    const nearness = new IntersectionObserver((all) => all.some((one) => one.isIntersecting) && setNear(true), { rootMargin: NEAR });
    nearness.observe(frame.current);
    return () => nearness.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (!isWanted) return;
    const node = frame.current;
    const plot = newPlot(own, node);
    const fit = () => node.clientWidth !== plot.width && plot.setSize({ width: node.clientWidth, height: plot.height });
    const size = new ResizeObserver(fit);
    size.observe(node);
    node.plot = plot;
    own.shown = [];
    return () => {
      size.disconnect();
      plot.destroy();
    };
  }, [build]);

  useLayoutEffect(() => {
    if (!isWanted) return;
    const data = [spec.x, ...spec.lines.flatMap((line) => [line.values, ...(line.low ? [line.low, line.high] : [])])];
    const shown = [...data, spec.shades, ...(spec.xRange ?? [null, null])];
    if (shown.some((part, k) => part !== own.shown[k])) frame.current.plot.setData(data);
    own.shown = shown;
  });

  const height = `${heightOf(spec)}px`;
  return html`<div class="chart" role="img" aria-label=${spec.title ?? spec.yLabel} style=${{ "--height": height }} ref=${frame} />`;
}

const Titled = ({ title, ...spec }) => html`<div class="titled"><h3>${title}</h3><${Chart} title=${title} ...${spec} /></div>`;

// Times from the start of a response, in a unit that suits them.
function elapsed(times, label = "time") {
  const [unit, length] = timeUnit(times.at(-1) - times[0]);
  return { x: times.map((time) => time / length), xLabel: `${label} (${unit})` };
}

function extent(values) {
  const known = values.filter((value) => value != null);
  return known.length ? known.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]) : undefined;
}
