// A control loop's health: the verdict and the next step, then the figures and the evidence.

const SEVERE = 0.6; // Above the most that an oscillation alone can score.
const toneOfSeverity = (severity) => (severity > SEVERE ? "bad" : "doubt");

function findingPoint({ code, severity, message, confidence, action }) {
  return { tone: toneOfSeverity(severity), title: `Finding: ${words(code)}`, detail: `${message} Confidence ${percent(confidence)}.`, next: action };
}

function loopPoints(output, health) {
  if (!health) {
    const next = REPORT ? "Replay the file with --setpoint." : "Give it a setpoint in the configuration.";
    return [{ tone: "plain", title: `${output} has no set point, so it is not judged as a loop`, next }];
  }
  if (health.reason) return [{ tone: "doubt", title: `The loop of ${output} cannot be judged`, detail: health.reason }];
  if (!health.findings.length) return [{ tone: "good", title: `Nothing was found in the loop of ${output}`, next: "Nothing needs doing." }];
  return health.findings.map((finding) => ({ ...findingPoint(finding), title: `The loop of ${output}: ${words(finding.code)}` }));
}

function LoopHealth({ view, output, loops }) {
  const { report } = view;
  const { loop: health, valve } = report.outputs[output];
  const units = { pv_unit: report.units[output], op_unit: report.units[valve] };
  return html`
    <${Verdict} points=${loopPoints(output, health)} />
    ${health?.group && html`<${SharedCycle} group=${health.group} link=${(name) => html`<${LoopLink} name=${name} />`} />`}
    ${valve && html`
      <${Card} title="Evidence">
        <${LoopFigures} health=${health} ...${units} />
        <${Evidence} evidence=${loops.answer?.[output]?.evidence} health=${health} ...${units} />
      <//>
      ${!isPrinting && html`<${Rows} view=${view} outputs=${[output]} inputs=${[valve]} title="PV, SP and OP" isPlain />`}`}`;
}

// A loop goes by its model's name, with its output's after a slash if the model has several.
function LoopLink({ name }) {
  const [model, ...output] = name.split("/");
  return html`<${ModelLink} name=${model} tab="loop" output=${output.join("/")}>${name}<//>`;
}

function SharedCycle({ group: { members, source, confidence, reason }, link }) {
  const others = members.filter((name) => name !== source);
  return html`<${Card} title="A shared oscillation" aside=${html`<span class="faint">confidence ${percent(confidence)}</span>`}>
    <${Note} tone=${source ? "bad" : "doubt"}>${source ? html`Likely source: <b>${link(source)}</b>.` : "No source is named."} ${reason}<//>
    <p>${source ? "It reaches" : "They are"} ${others.map((name, k) => [k > 0 && ", ", link(name)])}.</p>
  <//>`;
}

function LoopFigures({ health, pv_unit, op_unit }) {
  const inOp = (value) => `${number(value)} ${op_unit ?? "OP units"}`;
  const { controller } = health;
  const shown = [
    ["Period", health.oscillation_period, duration],
    ["Swing", health.oscillation_amplitude, (value) => `± ${number(value)} ${pv_unit ?? "PV units"}`],
    ["Stickband", health.stickband, inOp],
    ["Harris index (1 is best)", health.performance, (value) => number(value, 2)],
    ["In manual", health.manual_share, percent],
    ["At a limit", health.saturated_share, percent],
    ["OP travel an hour", health.travel_per_hour, inOp],
    ["Reversals an hour", health.reversals_per_hour, number],
    ["Controller gain", controller?.gain, (gain) => `${number(Math.abs(gain))} ${op_unit ?? "OP"} per ${pv_unit ?? "PV"}, ${gain > 0 ? "reverse" : "direct"}`],
    ["Integral time", controller?.integral_time, duration],
    ["Derivative time", controller?.derivative_time, duration],
    ["Judged over", health.duration, duration],
  ];
  return html`<div class="figures small">
    ${shown.filter(([, value]) => value).map(([label, value, write]) => html`<${Figure} key=${label} label=${label} value=${write(value)} />`)}
  </div>`;
}

function Evidence({ evidence, health, pv_unit, op_unit, height = 240 }) {
  if (!evidence) return null;
  const { op, pv, periods } = evidence;
  // As amplitudes, since a harmonic's share of the variance is too small to see.
  const shares = (label, tone, values) => ({ label, tone, values: values.map((share) => 100 * Math.sqrt(share)) });
  const cycle = health.oscillation_period;
  return html`<div class="columns wide">
    <div class="titled">
      <${Titled} title="PV against OP" x=${op} xLabel=${withUnit("OP", op_unit)} yLabel=${withUnit("PV", pv_unit)} height=${height}
        xRange=${withMargin(extent(op) ?? [])} yRange=${extent(pv)} lines=${[{ label: "PV", values: pv, tone: "model", style: "orbit", width: 1, spansGaps: true }]} />
      <p class="faint">${cycle ? "The last cycles. A sticking valve leaves corners, where the OP moves and the PV does not. Tight tuning draws an ellipse." : "The last rows in automatic."}</p>
    </div>
    <div class="titled">
      <${Titled} title="Spectrum" x=${periods} xLabel="period" yLabel="RMS (% of all)" height=${height} isSpectrum
        lines=${[shares("error", "model", evidence.error_shares), shares("OP", "input", evidence.op_shares)]} shades=${cycle ? [[cycle / 1.1, cycle * 1.1, "doubt"]] : []} />
      <p class="faint">${cycle ? "The cycle is shaded. A second peak at a third of its period points to the valve." : "An oscillation would stand out as one peak in both."}</p>
    </div>
  </div>`;
}
