// How a model stands now: its signals' ages, its diagnosis, and the inputs that meet its goal.

function Signals({ view: { signals, troubles, summary, report } }) {
  const rows = signals.map(({ name, topic, age }) => {
    const trouble = troubles.find((one) => one.signal === name);
    const isOld = summary.stale && !summary.stale_signals.length;
    const chip = trouble ? ["bad", words(trouble.cause)] : age == null ? ["plain", "not heard yet"] : isOld ? ["bad", "silent"] : ["good", "fresh"];
    const value = report.levels[name]?.now;
    return {
      key: name,
      cells: [html`<b>${name}</b>`, html`<${Chip} tone=${chip[0]}>${chip[1]}<//>`, ago(age), name in report.levels ? amount(value, report.units[name], 6) : "", topic],
    };
  });
  return html`<${Card} title="Signals" kind="long"><${Table} headings=${["Signal", "Status", "Last reading", "Last good value", "Topic"]} rows=${rows} labelFrom=${2} /><//>`;
}

function Diagnosis({ view: { report: { diagnosis }, event_counts: counts } }) {
  if (!diagnosis) return null;
  const { state, since, confidence, reason, signals } = diagnosis;
  return html`<${Card} title="Diagnosis">
    ${state ? html`<div class="figures">
      <${Figure} label="State in the last row" value=${state} note=${confidence != null && `confidence ${percent(confidence)}`} />
      <${Figure} label="Since" value=${moment(since)} />
      <${Figure} label="Faults on record" value=${html`<a href=${hashWith({ tab: "events", kind: "fault" })}>${whole(counts.fault ?? 0)}</a>`} />
    </div>` : html`<p>${reason}</p>`}
    ${Object.keys(signals).length > 0 && html`<p>The signals that lead: ${leaders(signals)}.</p>`}
  <//>`;
}

function GoalAdvice({ report: { advice, units } }) {
  if (!advice) return null;
  if (advice.reason) return html`<${Card} title="Inputs that meet the goal"><${Note}>Withheld. ${advice.reason}<//><//>`;
  const limits = { data: "The best may lie further out than the data reach.", bounds: "An input is at its bound." };
  return html`<${Card} title="Inputs that meet the goal">
    <div class="figures">
      ${Object.entries(advice.inputs).map(([input, value]) => html`<${Figure} label=${withUnit(input, units[input])} value=${number(value, 4)} />`)}
      <${Figure} label="Expected ${withUnit(advice.output, units[advice.output])}" value=${number(advice.expected, 4)}
        note=${interval(advice.expected_low, advice.expected, advice.expected_high)} />
    </div>
    <p class="faint">${percent(advice.distance)} of the inputs' range from the nearest data. ${limits[advice.limited_by] ?? ""}</p>
  <//>`;
}
