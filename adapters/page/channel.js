// One input's effect on one output: the verdict, the figures, the step response, the gain's curve and their history.

const withUnit = (name, unit) => (unit ? `${name} (${unit})` : name);

function channelCard(view, output, input) {
  const channel = view.report.outputs[output].inputs[input];
  const { units } = view.report;
  const size = channel.integrating ? "slope" : "gain";
  const title = channel.integrating ? "Slope" : "Gain";
  const unit = units[output] && units[input] ? `${units[output]} per ${units[input]}` : `${output} per ${input}`;
  const sizeUnit = channel.integrating ? `${unit}, each second` : unit;
  const interval = (name, format) =>
    channel[`${name}_low`] != null && `95 %: ${format(channel[`${name}_low`])} to ${format(channel[`${name}_high`])}`;
  const time = (name) => (value) => duration(value, channel[name]);
  const verdict = channel.trusted ? chip("good", "trusted") : chip("doubt", channel.gain_trusted ? `only the ${size} is trusted` : "not trusted");
  const trend = view.trend.channels[output][input];
  const { curve } = channel;
  // A channel with no response may still have a gain, whose interval says how small it is.
  const responds = channel.step_response != null;
  return card(
    null,
    el(".row", el("h2", `${input} → ${output}`), verdict),
    channel.reason && el("p.reason.doubt", channel.reason),
    (responds || channel[size] != null) && el(
      ".figures",
      figure(`${title} (${sizeUnit})`, number(channel[size]), interval(size, number)),
      responds && figure("Dead time", duration(channel.dead_time), interval("dead_time", time("dead_time"))),
      responds && !channel.integrating && figure("Time constant", duration(channel.time_constant), interval("time_constant", time("time_constant"))),
    ),
    curve && el("p", `The ${size} depends on ${curve.by}. The figures above hold where the plant is now.`),
    responds && el(
      ".columns",
      el("", el("h3", "Response to a unit step"), stepChart([output, input], channel, withUnit(output, units[output]))),
      curve && el("", el("h3", `${title} against ${curve.by}`), curveChart([output, input, "curve"], channel, withUnit(curve.by, units[curve.by]), sizeUnit)),
      el("", el("h3", `${title} over time`), trendChart([output, input, size], view.trend.time, trend, size, sizeUnit)),
      el("", el("h3", "Dead time over time"), trendChart([output, input, "dead"], view.trend.time, trend, "dead_time", "dead time (s)")),
    ),
  );
}

// The band spans the responses at the ends of the intervals of gain and timing.
function stepChart(key, channel, yLabel) {
  const values = channel.step_response;
  const times = values.map((_, k) => k * channel.step_period);
  const size = channel.integrating ? "slope" : "gain";
  const at = (time) => {
    const place = Math.max(time / channel.step_period, 0);
    const k = Math.min(Math.floor(place), values.length - 2);
    return values[k] + (values[k + 1] - values[k]) * (channel.integrating ? place - k : Math.min(place - k, 1));
  };
  const corners = (time) => ["low", "high"].flatMap((pace) => {
    const stretch = channel.time_constant / Math.max(channel[`time_constant_${pace}`] ?? channel.time_constant, 1e-9) || 1;
    const value = at(channel.dead_time + (time - (channel[`dead_time_${pace}`] ?? channel.dead_time)) * stretch);
    return ["low", "high"].map((end) => (value * channel[`${size}_${end}`]) / channel[size]);
  });
  const line = { label: "response", values, tone: channel.trusted ? "model" : "doubt", width: 2 };
  if (channel[`${size}_low`] != null) {
    line.label = "response, and its uncertainty";
    line.low = times.map((time, k) => Math.min(values[k], ...corners(time)));
    line.high = times.map((time, k) => Math.max(values[k], ...corners(time)));
  }
  const [unit, length] = timeUnit(times.at(-1));
  return chart([key, channel.trusted], { x: times.map((time) => time / length), xLabel: `time after the step (${unit})`, yLabel, lines: [line] });
}

function curveChart(key, channel, xLabel, yLabel) {
  const { at, gain, low, high } = channel.curve;
  const size = channel.integrating ? "slope" : "gain";
  const tone = channel.gain_trusted ? "model" : "doubt";
  // With zero in view, a slight curve looks slight.
  const shown = [0, channel[size], ...gain, ...low, ...high].filter((value) => value != null);
  return chart([key, size, tone], {
    x: at, xLabel, yLabel,
    yRange: [Math.min(...shown), Math.max(...shown)],
    lines: [
      { label: `${size}, with its 95 % band`, values: gain, low, high, tone, width: 2 },
      { label: "now", values: at.map(() => channel[size]), tone: "faint", style: "dashes", width: 1 },
    ],
  });
}

function trendChart(key, x, trend, name, yLabel) {
  const sure = trend[name === "dead_time" ? "trusted" : "gain_trusted"];
  const column = name === "dead_time" ? name : "size";
  // A figure holds until the next, so each is a stroke with two ends.
  const ends = x.flatMap((time, k) => [time, x[k + 1] ?? time]);
  const only = (wanted, values) => values.flatMap((value, k) => Array(2).fill(sure[k] === wanted ? value : null));
  const band = ["low", "high"].map((end) => only(true, trend[`${column}_${end}`]));
  const later = trend[column].slice(x.length >> 2);
  const shown = [...later, ...band.flat(), ...(column === "size" ? [0] : [])].filter((value) => value != null);
  return chart(key, {
    x: ends, yLabel,
    yRange: shown.length ? [Math.min(...shown), Math.max(...shown)] : undefined,
    lines: [
      { label: "trusted", values: only(true, trend[column]), low: band[0], high: band[1], tone: "model", style: "latest", width: 2 },
      { label: "not trusted", values: only(false, trend[column]), tone: "doubt", style: "latest" },
    ],
  });
}
