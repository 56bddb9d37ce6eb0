// What the outputs would do after some moves. A report holds the answer for one step of each signal.

const SLIGHT = 0.01; // Of a move. Less is not worth its digits.

// In the address, each move is a line such as "by gas=5@10min", as the API takes it.
function movesAsked(suggested) {
  const lines = address.moves?.split("\n") ?? [`by ${Object.entries(suggested)[0].join("=")}`];
  return lines.map((line) => [line.slice(0, 2), line.slice(3)]);
}

function WhatIf({ view: { report, moves: suggested }, scenario: live }) {
  const moves = movesAsked(suggested);
  const signal = chosenAmong(address.signal, Object.keys(suggested));
  const held = REPORT && (REPORT.scenarios[signal] ?? { error: "This model has too many channels to work that out beforehand." });
  const { answer, error } = held ? { answer: held, error: held.error } : live.isCurrent ? live : {};
  const question = held ? `${signal} by ${number(suggested[signal])}` : moves.map(inWords).join(", and ");
  return html`
    ${error ? html`<${Verdict} points=${[{ tone: "doubt", title: `There is no answer for moving ${question}`, next: error }]} />`
      : answer ? html`<${Verdict} points=${scenarioPoints(question, answer, report.units)} />` : html`<${Waiting} />`}
    <${Card} kind="controls" title="The move">
      ${held ? html`
        <${Choice} label="Step" value=${signal} onChoice=${(key) => choose({ signal: key })}
          options=${Object.entries(suggested).map(([name, size]) => [name, `${name} by ${number(size)}`])} />
        <p class="faint">For any other move, run duhamel what-if on this report's folder.</p>`
      : html`<${MoveForm} suggested=${suggested} moves=${moves} />`}
    <//>
    ${answer && !error && html`<${Scenario} scenario=${answer} units=${report.units} />`}`;
}

const inWords = ([how, move]) => move.replace(/=([^=]*)$/, ` ${how} $1`).replace(/@([^@]*)$/, " after $1");

function MoveForm({ suggested, moves }) {
  const [, last] = moves.at(-1);
  const asked = last.slice(0, last.lastIndexOf("="));
  const [signal, setSignal] = useState(chosenAmong(asked, Object.keys(suggested)));
  const submit = (event) => {
    event.preventDefault();
    const { how, size, after } = Object.fromEntries(new FormData(event.target));
    const move = `${how} ${signal}=${size}${after.trim() && `@${after.trim()}`}`;
    const earlier = event.submitter.value === "add" ? moves.map((one) => one.join(" ")) : [];
    choose({ moves: [...earlier, move].join("\n") });
  };
  return html`<form class="row" onSubmit=${submit}>
    <${Choice} label="Move" value=${signal} options=${asOptions(Object.keys(suggested))} onChoice=${setSignal} />
    <select name="how" aria-label="By or to"><option>by</option><option>to</option></select>
    <input key=${signal} name="size" type="number" step="any" required aria-label="Value" defaultValue=${suggested[signal]} />
    <label class="choice">after <input name="after" size="8" placeholder="10min" /></label>
    <button class="main">Show</button>
    <button value="add">Add to the moves shown</button>
  </form>`;
}

function scenarioPoints(question, { time, outputs, unknown, warnings }, units) {
  const ends = Object.entries(outputs).map(([name, { value, low, high }]) => {
    const start = value[0];
    const change = value.at(-1) - start;
    const furthest = value.reduce((most, one) => (Math.abs(one - start) > Math.abs(most) ? one - start : most), 0);
    if (!furthest) return `${name} would not move.`;
    const signed = (size) => `${size > 0 ? "+" : ""}${amount(size, units[name])}`;
    if (Math.abs(change) < SLIGHT * Math.abs(furthest)) return `${name} would move by ${signed(furthest)} at the most, and come back.`;
    const isSure = high.at(-1) - low.at(-1) < SLIGHT * Math.abs(change);
    const range = isSure ? "" : ` (${interval(low.at(-1) - start, change, high.at(-1) - start)})`;
    return `After ${duration(time.at(-1), 2)}, ${name} would have moved by ${signed(change)}${range}, to ${amount(value.at(-1), units[name], 5)}.`;
  });
  return [
    { tone: warnings.length ? "doubt" : "good", title: `If you move ${question}`, detail: ends.join(" "), next: warnings.join(" ") || "Allow for the loads, which come on top. Nothing here moves the plant." },
    ...Object.entries(unknown).map(([name, detail]) => ({ tone: "doubt", title: `What ${name} would do is not known`, detail })),
  ];
}

function Scenario({ scenario: { time, inputs, outputs }, units }) {
  const axis = elapsed(time, "time from now");
  const chart = (look) => ([name, { value, low, high }]) => html`
    <${Titled} key=${name} title=${name} ...${axis} yLabel=${withUnit(name, units[name])} lines=${[{ ...look, values: value, low, high }]} />`;
  return html`<${Card} title="From rest, at the last values" kind="long">
    <div class="columns wide">
      ${Object.entries(outputs).map(chart({ label: "simulated, with the model's own doubt", tone: "model", width: 2 }))}
      ${Object.entries(inputs).map(chart({ label: "simulated", tone: "input", style: "steps" }))}
    </div>
  <//>`;
}
