// What a model's page leads with: the worst first, and each with the next step.

const MOST_POINTS = 5;
const RECENT = 7 * DAY; // Live, older news is left to the events.

function modelPoints(view) {
  const { report } = view;
  const points = [...dataPoints(view), ...faultPoints(view), ...findingPoints(report), ...changePoints(view)];
  // The trouble with the data is the reason for all distrust, and has been told.
  if (!view.summary.stale) points.push(...trustPoints(report, Object.keys(report.outputs)));
  const left = points.splice(MOST_POINTS);
  return left.length ? [...points, { tone: "plain", title: `And ${left.length} more, in the other views` }] : points;
}

function dataPoints({ summary, troubles = [] }) {
  if (summary.verdict === "no_data") {
    const skipped = troubles.find((one) => one.cause === "skipped");
    return [{ tone: "bad", title: "No data have arrived", next: skipped ? sentence(skipped.message) : "Check the signals' topics and fields with duhamel check --connect." }];
  }
  const points = troubles.map(({ signal, since, message }) => ({
    tone: "bad",
    title: `The signal ${signal} is stale${since ? `, since ${moment(since)}` : ""}`,
    next: sentence(message),
  }));
  if (summary.stale && !summary.stale_signals.length) {
    points.unshift({ tone: "bad", title: "These data are stale", detail: `The last arrived ${ago(summary.age)}.`, next: "Check the gateway that sends them, and its link to the broker." });
  }
  return points;
}

const leaders = (shares) => Object.entries(shares).map(([signal, share]) => `${signal} (${percent(share)})`).join(", ");
const isRecent = ({ report }, event) => Boolean(REPORT) || report.time - (event.end ?? event.time) < RECENT;

function faultPoints(view) {
  const { diagnosis } = view.report;
  const led = (shares) => (Object.keys(shares).length ? ` It shows most in ${leaders(shares)}.` : "");
  if (diagnosis?.state && diagnosis.state !== "healthy") {
    return [{
      tone: "bad",
      title: diagnosis.state === "unknown" ? "The plant has left its healthy behaviour" : `The plant is in the state ${diagnosis.state}`,
      detail: `Since ${moment(diagnosis.since)}.${led(diagnosis.signals)}`,
      next: "Look at those signals' instruments first, and then at the plant around them.",
    }];
  }
  const last = view.news.find((event) => event.kind === "fault" && isRecent(view, event));
  if (!last) return [];
  const count = view.event_counts.fault;
  const length = last.end == null ? "" : `, and lasted ${lengthOf(last)}`;
  return [{
    tone: "doubt",
    title: REPORT && count > 1 ? `There were ${count} faults` : "There was a fault",
    detail: html`${count > 1 ? "The last" : "It"} began at <${EventTime} event=${last} />${length}.${led(last.details.signals)}`,
    next: "Find out what happened then, since it may come back.",
  }];
}

function findingPoints({ outputs }) {
  const found = Object.entries(outputs).flatMap(([output, { loop }]) => (loop?.findings ?? []).map((finding) => ({ output, ...finding })));
  return found.sort((one, other) => other.severity - one.severity).map((finding) => ({
    ...findingPoint(finding),
    title: html`<a href=${hashWith({ tab: "loop", output: finding.output })}>The loop of ${finding.output}: ${words(finding.code)}</a>`,
  }));
}

function changePoints(view) {
  const last = view.news.find((event) => event.kind === "model_changed" && isRecent(view, event));
  if (!last) return [];
  const count = view.event_counts.model_changed;
  return [{
    tone: "doubt",
    title: REPORT && count > 1 ? `The plant changed ${count} times` : "The plant has changed",
    detail: `Found at ${moment(last.time)}: ${last.message}.`,
    next: html`Look for the cause, and check <a href=${hashWith({ tab: "tuning", output: last.details.output })}>the tuning</a> against the new model.`,
  }];
}

// One point for each reason, however many channels it holds back.
function trustPoints(report, outputs) {
  const channels = channelsOf(report).filter(({ output }) => outputs.includes(output));
  const doubted = Map.groupBy(channels.filter(({ channel }) => !channel.trusted), ({ channel }) => channel.reason);
  const points = [...doubted].map(([reason, [{ input, output, channel }, ...others]]) => {
    const which = others.length ? `${others.length + 1} of ${channels.length} channels` : `The effect of ${input} on ${output}`;
    if (channel.code === "no_response") return { tone: "doubt", title: others.length ? `${which} show no response` : `${output} shows no response to ${input}`, next: reason };
    const gainOnly = !others.length && channel.gain_trusted ? `, but for its ${sizeOf(channel)}` : "";
    return { tone: "doubt", title: `${which} ${others.length ? "are" : "is"} not trusted${gainOnly}`, next: reason };
  });
  if (points.length) return points;
  const link = (tab, text) => html`<a href=${hashWith({ tab })}>${text}</a>`;
  return [{ tone: "good", title: "The model is trusted", next: html`Use it to ${link("tuning", "tune a loop")}, or to ${link("what-if", "try a move")}.` }];
}
