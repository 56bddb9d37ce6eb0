// The fleet's models, a page at a time, so that a large fleet stays quick.

const PAGE = 50;
const MOST_PRINTED = 500;
const HOLD = 10000; // Milliseconds after a hand has moved in the list, for which no line changes place.
const COLUMNS = ["name", "", "trust", "skill", "changed", "age"]; // By their keys in SORTS.
let lastOpened = null; // The model whose line gets the focus back.

function FleetList({ models, sort, onSort }) {
  const held = useRef({ until: 0, names: [], choices: "" }).current;
  const pages = Math.max(Math.ceil(models.length / PAGE), 1);
  const page = Math.min(Math.max(Math.trunc(address.page) || 1, 1), pages);
  const first = isPrinting ? 0 : (page - 1) * PAGE;
  let shown = models.slice(first, first + (isPrinting ? MOST_PRINTED : PAGE));

  const choices = hashWith({ isPrinting });
  if (Date.now() < held.until && choices === held.choices && held.names.length === shown.length) {
    const named = new Map(models.map((one) => [one.model, one]));
    shown = held.names.map((name) => named.get(name)).filter(Boolean);
  }
  Object.assign(held, { choices, names: shown.map((one) => one.model) });
  const hold = () => (held.until = Date.now() + HOLD);

  // A line that moves loses the focus.
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  });

  useLayoutEffect(() => {
    const own = [...document.querySelectorAll(".fleet td a")].find((link) => link.textContent === lastOpened);
    if (document.activeElement === document.body) own?.focus({ preventScroll: true });
  }, []);

  const headings = COLUMNS.map((key) => ({
    label: SORTS[key].heading,
    sort: key === sort ? "ascending" : null,
    node: html`<button type="button" onClick=${() => onSort(key)}>${SORTS[key].heading}</button>`,
  }));
  const turn = (label, to) => html`<button type="button" aria-disabled=${to < 1 || to > pages} onClick=${() => to >= 1 && to <= pages && choose({ page: to })}>${label}</button>`;
  if (!shown.length) return html`<p class="faint" role="status">No model matches. <a href="#">Show them all</a>.</p>`;
  return html`
    <div class="fleet" onPointerMove=${hold} onFocusIn=${hold} onKeyDown=${walk}>
      <${Table} headings=${headings} labelFrom=${3} rows=${shown.map((one) => ({ key: one.model, cells: fleetCells(one) }))} />
    </div>
    <div class="row">
      <span class="faint grow" role="status">${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(models.length)}</span>
      ${pages > 1 && html`<span class="buttons controls">${turn("Previous", page - 1)}${turn("Next", page + 1)}</span>`}
    </div>`;
}

function walk(event) {
  const line = event.target.closest("tbody tr");
  const next = { ArrowDown: line?.nextElementSibling, ArrowUp: line?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
}

function fleetCells(one) {
  const name = html`<${ModelLink} name=${one.model} />`;
  if (one.verdict === "unreachable") return [name, html`<${VerdictChips} summary=${one} />`, "–", "–", "–", "not known"];
  return [
    name,
    html`<${VerdictChips} summary=${one} />`,
    html`<${TrustChip} summary=${one} />`,
    one.stale || one.skill == null ? "–" : one.skill.toFixed(2).replace("-", "−"),
    one.changed == null ? "–" : ago(one.changed),
    one.stale_for ? `${one.stale_signals[0]}: ${ago(one.stale_for)}` : ago(one.age),
  ];
}

// All that ails a model, and not only the worst.
function VerdictChips({ summary: { verdict, state, findings, stale_signals: signals, probing } }) {
  const troubles = [
    verdict === "unreachable" && "its shard is down",
    verdict === "stale" && (signals.length > 2 ? `${signals.length} signals are stale` : signals.length ? `stale: ${signals.join(", ")}` : "stale data"),
    state && state !== "healthy" && (state === "unknown" ? "unknown state" : state),
    ...findings.map(words),
  ].filter(Boolean);
  const calm = verdict === "no_data" ? html`<${Chip} tone="doubt">no data yet<//>` : html`<span class="faint">nothing found</span>`;
  return html`<span class="chips">
    ${troubles.length ? troubles.map((text) => html`<${Chip} tone="bad">${text}<//>`) : calm}
    ${probing && html`<${Chip}>probing<//>`}
  </span>`;
}

function TrustChip({ summary: { trusted, channels, code, stale } }) {
  if (trusted === channels) return stale ? html`<${Chip}>was trusted<//>` : html`<${Chip} tone="good">trusted<//>`;
  return html`<${Chip} tone="doubt">${trusted ? `${trusted} of ${channels}` : "not"} trusted${code && `: ${words(code)}`}<//>`;
}
