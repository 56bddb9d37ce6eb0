// Advised settings beside the present ones, and what each would do.

const USUAL_CHOICE = "PI normal";
const TIME_UNITS = { s: 1, min: MINUTE };

function Tuning({ view: { report }, output, loops }) {
  const own = report.outputs[output];
  const tuning = loops.answer?.[output]?.tuning;
  if (!own.tuning) {
    const next = own.no_tuning ?? "Give it a set point, and name its valve.";
    return html`<${Verdict} points=${[{ tone: "doubt", title: `There are no settings for ${output}`, next }]} />`;
  }
  if (!tuning) return html`<${Waiting} error=${loops.error} />`;
  const { present, choices, valve } = tuning;
  const chosen = choices.find(({ name }) => name === address.choice) ?? choices.find(({ name }) => name === USUAL_CHOICE) ?? choices[0];
  const sheet = {
    form: chosenAmong(address.form, Object.keys(tuning.forms)),
    time: chosenAmong(address.unit, Object.keys(TIME_UNITS)),
    gainUnit: tuning.is_in_percent ? "% per %" : perUnit(report.units, valve, output),
    pv: report.units[output] ?? "PV units",
    op: report.units[valve] ?? "OP units",
    isInPercent: tuning.is_in_percent,
  };
  return html`
    <${Verdict} points=${[...tuning.notes.map((title) => ({ tone: "doubt", title })), tuningPoint(output, tuning, chosen, sheet)]} />
    ${chosen.trial && html`<${Card} title=${present ? "Before and after" : "What it would do"}>
      <${Trials} before=${present?.trial} chosen=${chosen} sheet=${sheet} />
      <${Comparison} present=${present} chosen=${chosen} sheet=${sheet} />
    <//>`}
    <${SettingsTable} tuning=${tuning} chosen=${chosen} sheet=${sheet} />
    ${tuning.feedforwards.length > 0 && html`<${Feedforwards} feedforwards=${tuning.feedforwards} valve=${valve} units=${report.units} />`}`;
}

// Each has a label, its unit, and its figure in that unit or null.
function settingColumns({ form, time, gainUnit, isInPercent }) {
  const length = TIME_UNITS[time];
  const scaled = (key, factor) => (settings) => settings[key] && settings[key] * factor;
  const gain = ["gain", gainUnit, scaled("gain", 1)];
  if (form === "parallel") {
    return [gain, ["integral gain", `${gainUnit}, per ${time}`, scaled("integral_gain", length)], ["derivative gain", `${gainUnit}, times ${time}`, scaled("derivative_gain", 1 / length)]];
  }
  const band = isInPercent ? [["or band", "%", (settings) => 100 / settings.gain]] : [];
  return [gain, ...band, ["integral time", time, scaled("integral_time", 1 / length)], ["derivative time", time, scaled("derivative_time", 1 / length)]];
}

function tuningPoint(output, { present, valve }, chosen, sheet) {
  const settings = chosen.settings[sheet.form];
  if (!settings) return { tone: "doubt", title: `${chosen.name} has no ${sheet.form} form`, next: "Choose another." };
  const parts = settingColumns(sheet).filter(([, , of]) => of(settings)).map(([label, unit, of]) => `${label} ${number(of(settings))} ${unit}`);
  const action = `The action is ${settings.action}: ${valve} ${settings.action === "direct" ? "rises" : "falls"} when ${output} rises.`;
  const [before, after] = [present, chosen].map((one) => one?.behaviour?.responses?.load_area);
  const [was, will] = [present, chosen].map((one) => number(one?.behaviour?.margins.sensitivity, 2));
  const effect = before && after
    ? `A load would leave ${percent(after / before)} of the error that it leaves now, and the sensitivity would go from ${was} to ${will}.`
    : present?.behaviour && !present.behaviour.responses ? "By the model, the present settings are unstable." : present ? "" : "The present settings could not be found from the data.";
  return {
    tone: "good",
    title: `${chosen.name} for ${output}: ${parts.join(", ")}`,
    detail: `${action} ${effect}`,
    next: `Check that your controller has the ${sheet.form} form and these units. Then enter them, and watch a small set-point step.`,
  };
}

function Trials({ before, chosen, sheet }) {
  const trials = [before, chosen.trial].filter(Boolean);
  const end = Math.max(...trials.map(({ times }) => times.at(-1)));
  const looks = [{ label: "now", tone: "faint", style: "dashes" }, { label: chosen.name, tone: "model", width: 2 }].slice(-trials.length);
  const chart = (title, key, unit) => {
    // One that has settled sooner stays where it is.
    const untilEnd = ({ times, [key]: values }) => (times.at(-1) < end ? [[...times, end], [...values, values.at(-1)]] : [times, values]);
    const [times, ...columns] = uPlot.join(trials.map(untilEnd));
    return html`<${Titled} title=${title} ...${elapsed(times)} yLabel=${unit} lines=${columns.map((values, k) => ({ ...looks[k], values, spansGaps: true }))} />`;
  };
  return html`<div class="columns">
    ${chart("PV after a set-point step of 1", "pv", sheet.pv)}
    ${chart("OP after that step", "op", sheet.op)}
    ${chart("PV after a load worth 1 of OP", "upset", sheet.pv)}
  </div>`;
}

function Comparison({ present, chosen, sheet: { pv, op } }) {
  const columns = [...(present?.behaviour ? [["Now", present.behaviour]] : []), [chosen.name, chosen.behaviour]];
  const lines = {
    "Largest sensitivity (under 2 is robust)": ({ margins }) => number(margins.sensitivity, 2),
    "Gain margin": ({ margins }) => amount(margins.gain_margin, "times", 2),
    "Phase margin": ({ margins }) => amount(margins.phase_margin, "degrees", 2),
    "90 % of a set-point step in": ({ responses }) => duration(responses.rise_time),
    Overshoot: ({ responses }) => percent(responses.overshoot),
    "Lasting offset": ({ responses }) => percent(responses.offset),
    "The load's largest error": ({ responses }) => amount(responses.load_peak, pv, 2),
    "OP's jitter from noise": ({ responses }) => amount(responses.jitter, op, 2),
  };
  const rows = Object.entries(lines).map(([label, of]) => ({ cells: [label, ...columns.map(([, one]) => (one.responses ? of(one) : "unstable"))] }));
  return html`<${Table} headings=${["Figure", ...columns.map(([name]) => name)]} rows=${rows} />`;
}

function SettingsTable({ tuning: { present, choices, forms }, chosen, sheet }) {
  const columns = settingColumns(sheet);
  const cells = ({ settings: { [sheet.form]: own } }) => [...columns.map(([, , of]) => number(own && of(own))), own?.action ?? "–"];
  const rows = choices.map((one) => ({
    key: one.name,
    isChosen: one === chosen,
    cells: [html`<a href=${hashWith({ choice: one.name })} aria-current=${one === chosen ? "true" : null}>${one.name}</a>`, ...cells(one), one.limited_by],
  }));
  if (present) rows.unshift({ key: "now", cells: ["now", ...cells(present), "–"] });
  const aside = html`
    <${Choice} label="Form" value=${sheet.form} options=${asOptions(Object.keys(forms))} onChoice=${(form) => choose({ form })} />
    <${Choice} label="Times in" value=${sheet.time} options=${asOptions(Object.keys(TIME_UNITS))} onChoice=${(unit) => choose({ unit })} />`;
  return html`<${Card} title="All settings" aside=${aside}>
    <${Table} headings=${["Choice", ...columns.map(([label, unit]) => withUnit(label, unit)), "action", "no quicker, because of"]} rows=${rows} />
    <p class="faint">
      ${forms[sheet.form]}. Put a derivative on the PV, with a filter of an eighth of its time.
      ${!sheet.isInPercent && " Most systems take gains in % of span: give both signals a span to see those."}
    </p>
  <//>`;
}

function Feedforwards({ feedforwards, valve, units }) {
  const advice = ({ load, gain, lead, lag, delay, too_late_by: late }) =>
    `gain ${number(gain)} ${perUnit(units, valve, load)}, lead ${duration(lead)}, lag ${duration(lag)}, delay ${duration(delay)}.${late ? ` It comes ${duration(late)} too late to cancel it all.` : ""}`;
  return html`<${Card} title="Feedforward">
    ${feedforwards.map((one) => html`<p><b>From ${one.load}:</b> ${one.reason ? `none. ${one.reason}` : advice(one)}</p>`)}
  <//>`;
}
