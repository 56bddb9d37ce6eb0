// Numbers, times and words, as an engineer writes them.

const FIRST_DATE = 1e8; // Smaller times count from the start of a test.
const MINUTE = 60;
const HOUR = 3600;
const DAY = 86400;
const FEWEST_DIGITS = 3;
const MOST_DIGITS = 7;
const calendar = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone: REPORT?.zone });
const numerals = new Map(); // By digits. Making one takes far longer than using it.

function number(value, digits = FEWEST_DIGITS) {
  if (value == null || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return Number(value.toPrecision(digits)).toExponential().replace(/^-/, "−");
  if (!numerals.has(digits)) numerals.set(digits, new Intl.NumberFormat("en", { maximumSignificantDigits: digits }));
  return numerals.get(digits).format(value || 0).replace("-", "−");
}

// The unit that suits a span of seconds, and its length.
function timeUnit(span) {
  return span > 3 * DAY ? ["d", DAY] : span > 3 * HOUR ? ["h", HOUR] : span > 10 * MINUTE ? ["min", MINUTE] : ["s", 1];
}

function duration(span, digits = FEWEST_DIGITS, scale = span) {
  const [name, length] = timeUnit(scale);
  return span == null ? "–" : `${number(span / length, digits)} ${name}`;
}

// As many as it takes to tell an interval's ends from its figure. `write` takes value and digits.
function digitsFor(low, value, high, write = number) {
  const isTold = (end, digits) => end === value || write(end, digits) !== write(value, digits);
  let digits = FEWEST_DIGITS;
  while (digits < MOST_DIGITS && !(isTold(low, digits) && isTold(high, digits))) digits++;
  return digits;
}

function interval(low, value, high, write = number) {
  const digits = digitsFor(low, value, high, write);
  const [from, to] = [write(low, digits), write(high, digits)];
  return from === to ? "within a millionth" : `${from} to ${to}`;
}

function moment(time) {
  if (time == null) return "–";
  return Math.abs(time) < FIRST_DATE ? `${number(time, 10)} s` : calendar.format(time * 1000);
}

const ago = (seconds) => (seconds == null ? "never" : seconds < 2 ? "now" : `${duration(Math.round(seconds), 2)} ago`);
const amount = (value, unit, digits) => (value == null || !unit ? number(value, digits) : `${number(value, digits)} ${unit}`);
const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)} %`);
const whole = (count) => number(count, 12);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (code) => code.replaceAll("_", " ");
const sentence = (text) => text.replace(/(?<![.?])$/, ".");
const withUnit = (name, unit) => (unit ? `${name} (${unit})` : name);
const perUnit = (units, above, below) => `${units[above] ?? above} per ${units[below] ?? below}`;
