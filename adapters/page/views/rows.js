// The signals over time: measured, predicted and set point, and under them the inputs.

const MOST_INPUTS_DRAWN = 12;

function Rows({ view, outputs, inputs = Object.keys(view.rows.inputs), title = "Measured and predicted", isPlain }) {
  const { report, rows, faults, extent: kept } = view;
  const { range } = rowWindow(kept);
  const isLatest = !REPORT && !address.rows && !address.last && !isPlain;
  const ahead = isLatest && rows.time.length && !view.summary.stale ? view.forecast : null;
  const drawn = useMemo(() => {
    const future = (ahead?.[outputs[0]].path ?? []).map((_, k) => rows.time.at(-1) + (k + 1) * report.period);
    const past = (values) => (future.length ? [...values, ...future.map(() => null)] : values);
    const coming = (values) => [...rows.time.map(() => null), ...values];
    const manual = outputs.flatMap((output) => rows.outputs[output].manual ?? []);
    return {
      x: future.length ? [...rows.time, ...future] : rows.time,
      shades: [...faults.map((stretch) => [...stretch, "bad"]), ...manual.map((stretch) => [...stretch, "faint"])],
      outputs: outputs.map((output) => outputLines(rows.outputs[output], ahead?.[output], past, coming, isPlain)),
      inputs: Object.fromEntries(inputs.map((input) => [input, [{ label: input, values: past(rows.inputs[input]), tone: "input", style: "steps", width: 1 }]])),
    };
  }, [rows, faults, ahead, outputs.join()]);
  if (!kept) return html`<${Card} title=${title}><p class="faint">There are no rows${REPORT ? "" : " yet"}.</p><//>`;

  const shown = range ?? (rows.time.length ? [rows.time[0], rows.time.at(-1)] : kept);
  const shared = { x: drawn.x, shades: drawn.shades, xRange: range, isLinked: true, onZoom: zoomRows };
  const first = Math.min(Math.trunc(address.inputs) || 0, inputs.length - 1);
  const named = inputs.slice(first, first + MOST_INPUTS_DRAWN);
  const hasRows = rows.time.length > 0 && rows.time[0] <= shown[1] && rows.time.at(-1) >= shown[0];
  return html`<${Card} title=${title} kind="long" aside=${html`<${ZoomButtons} shown=${shown} kept=${kept} period=${report.period} />`}>
    <p class="faint">${rowFacts(view, outputs, shown, drawn.shades, isPlain).join(" · ")}</p>
    ${!hasRows ? html`<p>There are no rows in this time. They run from ${moment(kept[0])} to ${moment(kept[1])}.</p>` : [
      outputs.map((output, place) => html`
        <${Chart} key=${output} ...${shared} lines=${drawn.outputs[place]} yLabel=${withUnit(output, report.units[output])} height=${isPrinting ? 190 : 280} />`),
      named.map((input) => html`
        <${Chart} key=${input} ...${shared} lines=${drawn.inputs[input]} yLabel=${withUnit(input, report.units[input])} height=${isPrinting ? 120 : 150} />`),
    ]}
    ${named.length < inputs.length && html`<div class="row">
      <span class="faint">Inputs ${first + 1} to ${first + named.length} of ${inputs.length}.</span>
      <button type="button" class="controls" onClick=${() => choose({ inputs: first + named.length < inputs.length && first + named.length })}>Next inputs</button>
    </div>`}
    ${outputs.flatMap((output) => report.outputs[output].status?.warnings ?? []).map((warning) => html`<${Note}>${warning}<//>`)}
  <//>`;
}

// A prediction with no measurement beside it is a line of its own, which cannot pass for one.
function outputLines({ measured, predicted, low, high, setpoint }, ahead, past, coming, isPlain) {
  const lines = [];
  const isFree = (k) => measured[k] == null && predicted[k] != null;
  const band = (wanted) => {
    const only = (values) => past(values.map((value, k) => (wanted(k) ? value : null)));
    return { values: only(predicted), low: only(low), high: only(high) };
  };
  if (!isPlain && predicted.some((_, k) => isFree(k))) {
    lines.push({ label: "free run: not measured", tone: "free", style: "dashes", ...band((k) => isFree(k - 1) || isFree(k) || isFree(k + 1)) });
    lines.push({ label: "predicted, with its 95 % band", tone: "model", width: 1, hasNoDots: true, ...band((k) => !isFree(k)) });
  } else if (!isPlain) {
    lines.push({ label: "predicted, with its 95 % band", tone: "model", width: 1, hasNoDots: true, values: past(predicted), low: past(low), high: past(high) });
  }
  if (setpoint) lines.push({ label: "set point", values: past(setpoint), tone: "setpoint", style: "steps", width: 1 });
  lines.push({ label: "measured", values: past(measured), tone: "text", width: 1 });
  if (ahead) lines.push({ label: "forecast, inputs held", values: coming(ahead.path), low: coming(ahead.low), high: coming(ahead.high), tone: "ahead", style: "fine" });
  return lines;
}

function rowFacts({ report, rows }, outputs, shown, shades, isPlain) {
  const facts = [`${moment(shown[0])} to ${moment(shown[1])}`];
  if (rows.thinned_to) facts.push(`the lowest and highest of each ${duration(rows.thinned_to)}${REPORT ? "" : " or less"}`);
  for (const output of isPlain ? [] : outputs) {
    const { error, skill, by_exception: exception } = report.outputs[output];
    if (error != null) facts.push(`recent error of ${output} ${amount(error, report.units[output])}, skill over holding ${number(skill, 2)}`);
    if (exception) facts.push(`it reports by exception, with a deadband of about ${number(exception.deadband, 2)}`);
    if (exception?.heartbeat) facts.push(`heartbeat ${duration(exception.heartbeat)}`);
  }
  if (shades.some(([, , tone]) => tone === "bad")) facts.push("red: not healthy");
  if (shades.some(([, , tone]) => tone === "faint")) facts.push("grey: in manual");
  return facts;
}
