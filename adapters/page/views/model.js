// One model: a tab and an output at a time, or on paper all of them.

const TABS = { "": "Overview", model: "Model", loop: "Loop health", tuning: "Tuning", "what-if": "What-if", events: "Events" };

function Model({ name }) {
  const { answer: view, error, status } = useAnswer("model", { name, ...rowWindow().query }, 1);
  // These are asked for on every tab, since printing cannot wait for them.
  // With `tuned` in the question, it is asked again as soon as a loop gets settings.
  const tuned = view && Object.values(view.report.outputs).filter((own) => own.tuning).length;
  const loops = useAnswer("loop", view && { name, tuned }, 10);
  const events = useEvents(name);
  const scenario = useAnswer("what-if", view && address.tab === "what-if" ? [["name", name], ...movesAsked(view.moves)] : null);
  lastOpened = name;
  if (!view || status === 404) {
    return html`<h1>${name}</h1><${Waiting} error=${error} />${error && html`<p><a href="#">All models</a></p>`}`;
  }
  const { report, summary } = view;
  const outputs = Object.keys(report.outputs);
  const output = chosenAmong(address.output, outputs);
  const tab = chosenAmong(address.tab, Object.keys(TABS));
  const zone = REPORT && report.time >= FIRST_DATE ? ` (${REPORT.zone})` : "";
  const own = { view, output, loops, scenario };
  return html`
    <div class="row">
      <h1>${name}</h1>
      <${TrustChip} summary=${summary} />
      ${summary.probing && html`<${Chip}>probing<//>`}
      <span class="faint">${report.estimator} · ${counted(report.samples, "row")}, ${duration(report.period)} apart · last row ${moment(report.time)}${zone}</span>
    </div>
    ${error && status && html`<${Note} tone="bad">${error} What you see is out of date.<//>`}
    <div class="row controls">
      <nav class="tabs grow" aria-label="Views of this model">
        ${Object.entries(TABS).map(([key, label]) => html`<a href=${hashWith({ tab: key })} aria-current=${key === tab ? "page" : null}>${label}</a>`)}
      </nav>
      ${outputs.length > 1 && html`<${Choice} label="Output" value=${output} options=${asOptions(outputs)} onChoice=${(key) => choose({ output: key })} />`}
    </div>
    <div class="stack ${error ? "cut-off" : ""}" key=${isPrinting || tab}>
      ${isPrinting ? html`<${WholeModel} ...${own} events=${events} />` : [
        tab && summary.verdict === "stale" && html`<${Note} tone="bad">Its data are stale, so this may no longer hold. <a href=${hashWith({ tab: null })}>The overview</a> says why.<//>`,
        {
          "": html`<${Overview} ...${own} />`,
          model: html`<${Verdict} points=${trustPoints(report, [output])} /><${ChannelTable} report=${report} /><${OutputModel} ...${own} />`,
          loop: html`<${LoopHealth} ...${own} />`,
          tuning: html`<${Tuning} ...${own} />`,
          "what-if": html`<${WhatIf} ...${own} />`,
          events: html`<${Events} name=${name} found=${events} />`,
        }[tab],
      ]}
    </div>`;
}

function Overview({ view, output }) {
  return html`
    <${Verdict} points=${modelPoints(view)} />
    <${Rows} view=${view} outputs=${isPrinting ? Object.keys(view.report.outputs) : [output]} />
    <${ChannelTable} report=${view.report} />
    <${Diagnosis} view=${view} />
    <${GoalAdvice} report=${view.report} />
    ${view.signals && html`<${Signals} view=${view} />`}`;
}

function WholeModel({ view, loops, events, scenario }) {
  const { report } = view;
  return html`
    <${Overview} view=${view} />
    ${Object.entries(report.outputs).map(([output, { loop, tuning }]) => html`
      <${OutputModel} view=${view} output=${output} />
      ${loop && html`<${LoopHealth} view=${view} output=${output} loops=${loops} />`}
      ${tuning && html`<${Tuning} view=${view} output=${output} loops=${loops} />`}`)}
    ${address.tab === "what-if" && html`<${WhatIf} view=${view} scenario=${scenario} />`}
    <${Events} name=${report.model} found=${events} />`;
}
