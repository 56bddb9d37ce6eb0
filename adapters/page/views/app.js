// The frame around every view: it chooses the view, and says when that is not fresh.

async function start() {
  if (REPORT?.packed) await unpackRows(REPORT.packed, REPORT.model.rows);
  followTheme();
  followAddress();
  draw();
}

function draw() {
  Object.assign(document.documentElement.dataset, { theme: theme(), medium: isPrinting ? "paper" : "screen" });
  render(html`<${App} />`, document.getElementById("page"));
}

function App() {
  const status = useAnswer("status", {}, 1);
  const name = REPORT ? REPORT.model?.report.model : address.name;
  const other = theme() === "dark" ? "light" : "dark";
  const alarm = status.error
    ? `${status.error} ${status.heard ? `What you see is from ${moment(status.heard)}.` : ""}`
    : status.answer?.trouble && `The daemon is not ready: ${status.answer.trouble}`;
  useLayoutEffect(() => {
    document.title = REPORT?.ill ? `Loop audit of ${REPORT.source}` : name ? `${name} · duhamel` : "duhamel";
  }, [name]);
  return html`
    <header>
      <a class="brand" href="#"><svg viewBox="0 0 32 32" aria-hidden="true"><path d="M2 27h7c3-16 7-21 21-21" /></svg>duhamel</a>
      ${REPORT ? html`<span class="source faint">${REPORT.ill ? "Loop audit" : "Replay"} of ${REPORT.source}</span>` : html`<${Sections} />`}
      ${!REPORT && html`<${LinkChip} status=${status} />`}
      <span class="buttons controls">
        <button type="button" onClick=${printPage}>Print</button>
        <button type="button" onClick=${() => chooseTheme(other)}>${other === "dark" ? "Dark" : "Light"}</button>
      </span>
    </header>
    <div class="alarm" role="alert" hidden=${!alarm}>${alarm}</div>
    <div class="notice" role="status" hidden=${!status.answer?.notice}>${status.answer?.notice}</div>
    <main class=${status.error ? "cut-off" : null}>
      ${REPORT?.ill ? html`<${Audit} audit=${REPORT} />`
        : name ? html`<${Model} key=${name} name=${name} />`
        : address.tab === "loops" ? html`<${LiveAudit} />`
        : address.tab === "events" ? html`<${FleetEvents} />`
        : html`<${Fleet} />`}
    </main>`;
}

function Sections() {
  const here = address.name ? undefined : (address.tab ?? null);
  const section = (label, tab) => html`<a href=${hashOf({ tab })} aria-current=${here === tab ? "page" : null}>${label}</a>`;
  return html`<nav class="tabs source controls" aria-label="Fleet">
    ${section("Models", null)}${section("Loops", "loops")}${section("Events", "events")}
  </nav>`;
}

function LinkChip({ status: { answer, error, heard } }) {
  if (error) return html`<${Chip} tone="bad">no connection<//>`;
  if (!answer) return null;
  if (isPrinting) return html`<span class="faint">as of ${moment(heard)}</span>`;
  return answer.trouble ? html`<${Chip} tone="bad">not ready<//>` : html`<${Chip} tone="good">live<//>`;
}
