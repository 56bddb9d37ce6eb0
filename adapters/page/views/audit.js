// Loops, ranked: the verdict, the shared oscillations, each ill loop, and then the rest.
// It serves an audit's file and a running fleet alike.

const FIRST_STEPS = 5;

function LiveAudit() {
  const { answer, error } = useAnswer("loops", {}, 3);
  return answer ? html`<${Audit} audit=${answer} />` : html`<h1>Loops</h1><${Waiting} error=${error} />`;
}

function Audit({ audit }) {
  const { ill, groups, counts } = audit;
  const link = (name) => (REPORT ? html`<${JumpToLoop} name=${name} />` : html`<${LoopLink} name=${name} />`);
  useLayoutEffect(() => {
    if (!address.y) showLoop(address.loop);
  }, []);
  const steps = ill.slice(0, FIRST_STEPS).map(({ name, health }) => [link(name), html`<${FindingChips} health=${health} />`, health.findings[0].action]);
  return html`
    <h1>Loops</h1>
    <${Verdict} points=${[...shardPoints(audit), auditPoint(audit, link)]} />
    ${ill.length > 1 && html`<${Listing} title="Start here" headings=${["Loop", "Findings", "Next step"]} rows=${steps} labelFrom=${3} />`}
    ${groups.map((group) => html`<${SharedCycle} key=${group.members[0]} group=${group} link=${link} />`)}
    ${ill.map((loop, place) => html`<${IllLoop} key=${loop.name} loop=${loop} rank=${place + 1} />`)}
    ${counts.ill > ill.length && html`<p class="faint">These are the worst ${ill.length} of ${whole(counts.ill)}. <a href=${hashOf({ verdict: "finding" })}>The list of models</a> has all.</p>`}
    <${OtherLoops} audit=${audit} />`;
}

function auditPoint({ counts: { ill, healthy, unjudged }, ill: [worst], groups }, link) {
  const total = ill + healthy + unjudged;
  const detail = `Healthy: ${whole(healthy)}. Not judged: ${whole(unjudged)}. Shared oscillations: ${whole(groups.length)}.`;
  if (!total) return { tone: "plain", title: "No output has a set point, so there are no loops to judge", next: "Give each loop's output a setpoint in the configuration." };
  if (!ill && !healthy) return { tone: "doubt", title: "No loop could be judged", next: "See each one's reason below." };
  if (!ill) return { tone: "good", title: "No loop that was judged needs attention", detail };
  return {
    tone: toneOfSeverity(worst.health.severity),
    title: `${whole(ill)} of ${counted(total, "loop")} ${ill === 1 ? "needs" : "need"} attention`,
    detail,
    next: html`Begin with ${link(worst.name)}. ${worst.health.findings[0].action}`,
  };
}

function showLoop(name) {
  const card = document.getElementById(`loop ${name}`);
  if (!card) return;
  stopScrolling();
  card.scrollIntoView();
  card.focus({ preventScroll: true });
}

function JumpToLoop({ name }) {
  const jump = (event) => {
    event.preventDefault();
    choose({ loop: name });
    showLoop(name);
  };
  return html`<a href=${hashWith({ loop: name })} onClick=${jump}>${name}</a>`;
}

const FindingChips = ({ health }) => html`<span class="chips">
  ${health.findings.map(({ severity, code }) => html`<${Chip} tone=${toneOfSeverity(severity)}>${words(code)}<//>`)}
</span>`;

function IllLoop({ loop, rank }) {
  const { name, health, notes = [], trend } = loop;
  return html`<section class="card loop" id="loop ${name}" tabindex="-1">
    <div class="row">
      <h2>${rank}. ${REPORT ? name : html`<${LoopLink} name=${name} />`}</h2>
      <${FindingChips} health=${health} />
      <span class="faint">severity ${health.severity.toFixed(2)}</span>
    </div>
    ${health.findings.map(findingPoint).map(({ tone, detail, next }) => html`<div class="note ${tone}"><p>${detail}</p><p><b>Next:</b> ${next}</p></div>`)}
    ${notes.map((note) => html`<p class="faint">${note}</p>`)}
    <${LoopFigures} ...${loop} />
    ${trend && html`<${LoopTrend} ...${loop} />`}
    <${Evidence} ...${loop} height=${180} />
  </section>`;
}

function LoopTrend({ trend: { times, pv, sp, op, is_whole: isWhole }, pv_unit, op_unit }) {
  const axis = times[0] >= FIRST_DATE ? { x: times } : elapsed(times);
  const chart = (name, unit, lines) => html`
    <${Titled} title="${name}, over ${isWhole ? "the whole record" : "the latest cycles"}" ...${axis} yLabel=${withUnit(name, unit)} height=${150} lines=${lines} />`;
  return html`<div class="columns wide">
    ${chart("PV", pv_unit, [{ label: "PV", values: pv, tone: "text", width: 1.25 }, { label: "SP", values: sp, tone: "setpoint" }])}
    ${chart("OP", op_unit, [{ label: "OP", values: op, tone: "input" }])}
  </div>`;
}

function OtherLoops({ audit: { ill, healthy, unjudged, counts, left_out: leftOut = [], more_left_out: moreLeftOut = 0 } }) {
  const named = ({ name }) => html`<b>${REPORT ? name : html`<${LoopLink} name=${name} />`}</b>`;
  const notes = (loop) => (loop.notes ?? []).join(" ");
  const tags = (loop) => [named(loop), ...["pv", "sp", "op", "mode"].map((role) => loop.tags[role] ?? "–")];
  return html`
    <${Listing} title="Not judged" total=${counts.unjudged} headings=${["Loop", "Why"]} labelFrom=${2}
      rows=${unjudged.map((loop) => [named(loop), `${loop.health.reason} ${notes(loop)}`])} />
    <${Listing} title="Healthy" total=${counts.healthy} headings=${["Loop", "Harris index", "Judged over"]}
      rows=${healthy.map((loop) => [[named(loop), html`<small>${notes(loop)}</small>`], number(loop.health.performance, 2), duration(loop.health.duration)])} />
    <${Listing} title="Left out" total=${leftOut.length + moreLeftOut} headings=${["File or tag", "Why"]} labelFrom=${2}
      rows=${leftOut.map(([name, why]) => [html`<b>${name}</b>`, why])} />
    ${REPORT && html`<${Listing} title="The tags of each loop" headings=${["Loop", "PV", "SP", "OP", "Mode"]} rows=${[...ill, ...unjudged, ...healthy].map(tags)} />`}`;
}

function Listing({ title, rows, total = rows.length, ...table }) {
  return rows.length > 0 && html`<${Card} title=${title} kind="long">
    <${Table} ...${table} rows=${rows.map((cells) => ({ cells }))} />
    ${total > rows.length && html`<p class="faint">And ${whole(total - rows.length)} more.</p>`}
  <//>`;
}
