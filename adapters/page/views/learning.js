// What a model rests on: the rows that taught it, its residuals, and its rivals.

function Lessons({ view: { report, records }, output }) {
  const { time, measured } = records[output];
  const stretches = report.outputs[output].taught_by;
  return html`<${Card} title="What taught the model of ${output}">
    <p class="faint">${stretches.length ? "The rows that it keeps. It learnt most from the shaded stretches." : "No stretch has taught it."}</p>
    ${time.length > 1 && html`<${Chart} x=${time} yLabel=${withUnit(output, report.units[output])} height=${230}
      lines=${[{ label: "measured", values: measured, tone: "faint", width: 1 }]} shades=${stretches.map(({ start, end }) => [start, end, "good"])} />`}
  <//>`;
}

function Residuals({ view: { residuals }, output }) {
  const own = residuals[output];
  const title = `Residual checks of ${output}`;
  if (!own) return html`<${Card} title=${title}><p class="faint">There are too few recent predictions to check.</p><//>`;
  const x = own.autocorrelation.map((_, k) => k + 1);
  const check = (passed, text) => html`<p><${Chip} tone=${passed ? "good" : "doubt"}>${passed ? "pass" : "doubt"}<//> ${text}</p>`;
  const most = Math.max(2.5 * own.chance, ...own.autocorrelation.map(Math.abs));
  const lines = [
    { label: "chance", values: x.map(() => null), low: x.map(() => -own.chance), high: x.map(() => own.chance), tone: "faint" },
    { label: "errors with earlier errors", values: own.autocorrelation, tone: "model", style: "bars" },
  ];
  return html`<${Card} title=${title}>
    ${check(own.covered, `The 95 % band holds ${percent(own.coverage)} of the last ${whole(own.rows)} measurements.`)}
    ${check(own.white, own.white ? "The errors show no pattern in time." : "The errors follow each other, so a better predictor exists.")}
    ${check(!own.echoes.length, own.echoes.length ? `The errors still follow ${own.echoes.join(", ")}.` : "The errors do not follow the inputs' moves.")}
    <${Chart} x=${x} xLabel="lag (measurements)" yLabel="correlation" height=${170} xRange=${[0.5, x.length + 0.5]} yRange=${[-most, most]} lines=${lines} />
  <//>`;
}

function Rivals({ ranking }) {
  const rows = ranking.map(({ estimator, error, skill, gains, trusted }) => {
    const sizes = Object.values(gains);
    const gain = sizes.length ? html`<${Value} isDoubted=${!trusted}>${sizes.map((size) => number(size)).join(", ")}<//>` : "–";
    const trust = sizes.length ? html`<${Chip} tone=${trusted ? "good" : "doubt"}>${trusted ? "trusted" : "not trusted"}<//>` : "–";
    return { key: estimator, cells: [estimator, number(error), number(skill, 2), gain, trust] };
  });
  return html`<${Card} title="Estimators side by side"><${Table} headings=${["Estimator", "Recent error", "Skill", "Gain", "Trust"]} rows=${rows} /><//>`;
}
