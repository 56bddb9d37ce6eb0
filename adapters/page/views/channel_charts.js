// A channel's step response, its gain's curve, and its figures over time.

// The band spans the responses at the ends of the intervals of gain and timing.
function StepChart({ channel, yLabel }) {
  const values = channel.step_response;
  const times = values.map((_, k) => k * channel.step_period);
  const size = sizeOf(channel);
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
  const line = { ...lookOf(channel.trusted, "response"), values };
  if (channel[`${size}_low`] != null) {
    line.label += ", with its uncertainty";
    line.low = times.map((time, k) => Math.min(values[k], ...corners(time)));
    line.high = times.map((time, k) => Math.max(values[k], ...corners(time)));
  }
  return html`<${Titled} title="Response to a unit step" ...${elapsed(times, "time after the step")} yLabel=${yLabel} lines=${[line]} />`;
}

function lookOf(isTrusted, label) {
  return isTrusted ? { label, tone: "model", width: 2 } : { label: `untrusted ${label}`, tone: "doubt", style: "dashes" };
}

function CurveChart({ channel, ...labels }) {
  const { at, gain, low, high } = channel.curve;
  const now = channel[sizeOf(channel)];
  const lines = [
    { ...lookOf(channel.gain_trusted, `${sizeOf(channel)}, with its 95 % band`), values: gain, low, high },
    { label: "now", values: at.map(() => now), tone: "faint", style: "fine", width: 1 },
  ];
  // With zero in view, a slight curve looks slight.
  return html`<${Titled} ...${labels} x=${at} yRange=${extent([0, now, ...gain, ...low, ...high])} lines=${lines} />`;
}

function TrendChart({ times, trend, name, isIntegrating, ...labels }) {
  // A gain and a slope cannot share an axis.
  const isAlike = (k) => name !== "size" || trend.integrating[k] === isIntegrating;
  const isTrusted = trend[name === "size" ? "gain_trusted" : "trusted"];
  // A figure holds until the next, so each is a stroke with two ends.
  const x = times.flatMap((time, k) => [time, times[k + 1] ?? time]);
  const only = (wanted, values) => values.flatMap((value, k) => Array(2).fill(isTrusted[k] === wanted && isAlike(k) ? value : null));
  const [values, low, high] = ["", "_low", "_high"].map((end) => only(true, trend[name + end]));
  const doubted = only(false, trend[name]);
  // A wild early estimate must not flatten the trusted ones.
  const shown = isTrusted.includes(true) ? [...low, ...values, ...high, doubted.at(-1)] : doubted.slice(doubted.length >> 2);
  const lines = [
    { label: "trusted", values, low, high, tone: "model", style: "held", width: 2 },
    { label: "not trusted", values: doubted, tone: "doubt", style: "dashes", width: 1 },
  ];
  return html`<${Titled} ...${labels} x=${x} lines=${lines} yRange=${extent([0, ...shown])}
    xRange=${zoomOf("figures") ?? undefined} onZoom=${(range) => choose({ figures: zoomText(range) })} />`;
}
