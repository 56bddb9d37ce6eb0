// A model's channels: all in one table, and those of one output each with its charts.

const MOST_CARDS = 6; // An output with more inputs shows one at a time.
const MOST_LISTED = 100; // A model with more channels lists one output's at a time.
const MOST_CARDS_PRINTED = 16;

const sizeOf = (channel) => (channel.integrating ? "slope" : "gain");
const sizeUnit = (units, output, input, channel) => perUnit(units, output, input) + (channel.integrating ? ", each second" : "");

function channelsOf({ outputs }) {
  return Object.entries(outputs).flatMap(([output, { inputs }]) => Object.entries(inputs).map(([input, channel]) => ({ output, input, channel })));
}

// Its size, dead time and time constant: each as a text, with its interval and whether it is doubted.
function figuresOf(channel) {
  return [sizeOf(channel), "dead_time", "time_constant"].map((name, place) => {
    const [value, low, high] = [name, `${name}_low`, `${name}_high`].map((key) => channel[key]);
    const write = place ? (time, digits) => duration(time, digits, value) : number;
    const isDoubted = !(place ? channel.trusted : channel.gain_trusted);
    return value != null && { value: write(value, low == null ? FEWEST_DIGITS : digitsFor(low, value, high, write)), range: low != null && interval(low, value, high, write), isDoubted };
  });
}

function ChannelChip({ channel }) {
  if (channel.trusted) return html`<${Chip} tone="good">trusted<//>`;
  return html`<${Chip} tone="doubt">${channel.gain_trusted && `${sizeOf(channel)} only: `}${words(channel.code ?? "not trusted")}<//>`;
}

function ChannelTable({ report }) {
  const all = channelsOf(report);
  const chosen = chosenAmong(address.output, Object.keys(report.outputs));
  const listed = all.length > MOST_LISTED && !isPrinting ? all.filter(({ output }) => output === chosen) : all;
  const cell = (figure, unit) => (figure ? html`
    <${Value} isDoubted=${figure.isDoubted}>${figure.value}<//> ${unit}
    ${figure.range && html`<small>${figure.range}</small>`}` : "–");
  const rows = listed.map(({ output, input, channel }) => {
    const [size, deadTime, lag] = figuresOf(channel);
    return {
      key: `${input} ${output}`,
      cells: [
        html`<a href=${hashWith({ tab: "model", output, input })}>${input} → ${output}</a>`,
        html`<${ChannelChip} channel=${channel} />`,
        cell(size, sizeUnit(report.units, output, input, channel)),
        cell(deadTime),
        channel.integrating && deadTime ? "it integrates" : cell(lag),
      ],
    };
  });
  return html`<${Card} title=${listed === all ? "Channels" : `Channels of ${chosen}`} kind="long">
    <${Table} headings=${["Channel", "Trust", "Gain", "Dead time", "Time constant"]} rows=${rows} labelFrom=${2} />
    <p class="faint">Under each figure is its 95 % interval.${all.some(({ channel }) => !channel.trusted) && " One with a question mark is not trusted."}</p>
  <//>`;
}

function OutputModel({ view, output }) {
  const { report } = view;
  const { inputs, ranking } = report.outputs[output];
  const names = Object.keys(inputs);
  const chosen = chosenAmong(address.input, names);
  let shown = names.length > MOST_CARDS ? [chosen] : [chosen, ...names.filter((name) => name !== chosen)];
  if (isPrinting) shown = channelsOf(report).length > MOST_CARDS_PRINTED ? [] : names;
  return html`
    ${shown.map((input) => html`<${ChannelCard} key="${input} ${output}" view=${view} output=${output} input=${input} />`)}
    <div class="columns"><${Lessons} view=${view} output=${output} /><${Residuals} view=${view} output=${output} /></div>
    ${ranking && html`<${Rivals} ranking=${ranking} />`}`;
}

function ChannelCard({ view: { report, trend }, output, input }) {
  const channel = report.outputs[output].inputs[input];
  const { units } = report;
  const title = channel.integrating ? "Slope" : "Gain";
  const unit = sizeUnit(units, output, input, channel);
  const labels = [`${title} (${unit})`, "Dead time", "Time constant"];
  const { curve } = channel;
  const past = trend.time.length > 1 ? trend.channels[output][input] : null;
  // A channel with no response may still have a gain, whose interval says how small it is.
  const responds = channel.step_response != null;
  const overTime = (name, label, yLabel) => (responds ? past?.[name].some((value) => value != null) : past?.gain_trusted.includes(true))
    && html`<${TrendChart} title="${label} over time" times=${trend.time} trend=${past} name=${name} isIntegrating=${channel.integrating} yLabel=${yLabel} />`;
  return html`<${Card} title="${input} → ${output}" aside=${html`<${ChannelChip} channel=${channel} />`}>
    ${channel.reason && html`<${Note}>${channel.reason}<//>`}
    <div class="figures">
      ${figuresOf(channel).map((one, place) => one && html`
        <${Figure} label=${labels[place]} value=${one.value} note=${one.range && `95 %: ${one.range}`} isDoubted=${one.isDoubted} />`)}
    </div>
    ${curve && html`<p>The ${sizeOf(channel)} depends on ${curve.by}. The figures above hold where the plant is now.</p>`}
    <div class="columns wide">
      ${responds && html`<${StepChart} channel=${channel} yLabel=${withUnit(output, units[output])} />`}
      ${curve && html`<${CurveChart} title="${title} against ${curve.by}" channel=${channel} xLabel=${withUnit(curve.by, units[curve.by])} yLabel=${unit} />`}
      ${overTime("size", title, unit)}
      ${overTime("dead_time", "Dead time", "dead time (s)")}
      ${!channel.integrating && overTime("time_constant", "Time constant", "time constant (s)")}
    </div>
  <//>`;
}
