// Events, of the fleet or of one model: counted by kind, and with each flood on one line.

const GROUPS = 25; // More at each asking.
const SINGLY = 3; // Events of a group, up to which each has a line of its own.
const SAMPLES = 5; // Of a larger group.
const MOST_IN_A_GROUP = 1000;
const EVENT_TONES = {
  bad: ["fault", "finding_began", "signal_unused", "diagnosis_failed", "storage_failed", "rows_lost", "broker_lost"],
  doubt: ["model_changed", "signal_stale", "stamp_stopped", "clock_skew", "fell_behind", "broker_limited"],
};
const toneOfKind = (kind) => Object.keys(EVENT_TONES).find((tone) => EVENT_TONES[tone].includes(kind));

const FleetEvents = () => html`<h1>Events</h1><${Events} found=${useEvents()} />`;

function useEvents(name) {
  const groups = Math.min(Math.max(Math.trunc(address.groups) || 0, GROUPS), MOST_IN_A_GROUP);
  return { groups, ...useAnswer("events", { name, kind: address.kind, groups, each: SAMPLES }, 3) };
}

function Events({ name, found: { answer, error, groups: wanted } }) {
  if (!answer) return html`<${Waiting} error=${error} />`;
  const { kind } = address;
  const ofKind = answer.groups.filter((group) => !kind || group.kind === kind);
  const groups = ofKind.slice(0, wanted);
  const counts = Object.entries(answer.counts).sort();
  const sum = (numbers) => numbers.reduce((total, count) => total + count, 0);
  const total = sum(counts.map(([, count]) => count));
  const lines = groups.flatMap((group) => (group.count > SINGLY ? [group] : group.events));
  const latest = (line) => (line.events ? line.events[0].time : line.time);
  const isFull = name && counts.some(([, count]) => count >= answer.most_of_a_kind);
  const filter = (own, label, count) => html`
    <${Toggle} key=${own} isOn=${(kind ?? null) === own} onClick=${() => choose({ kind: own, groups: null })}>${label} <b>${whole(count)}</b><//>`;
  return html`
    ${!isPrinting && html`<${Verdict} points=${[...shardPoints(answer), eventsPoint(answer.counts, total)]} />`}
    ${total > 0 && html`<${Card} kind="long" title=${name && "Events"}>
      <div class="buttons" role="group" aria-label="Filter by kind">
        ${filter(null, "all", total)}${counts.map(([own, count]) => filter(own, words(own), count))}
      </div>
      <${Table} headings=${["Start", "Length", "Kind", "What happened"]} labelFrom=${4}
        rows=${lines.sort((one, other) => latest(other) - latest(one)).map((line) => (line.events ? groupRow(line, name) : eventRow(line, name)))} />
      <div class="row">
        <span class="faint grow" role="status">
          The newest ${whole(sum(groups.map((group) => group.count)))} of ${whole(kind ? (answer.counts[kind] ?? 0) : total)}.
          ${isFull && ` Only the newest ${whole(answer.most_of_a_kind)} of each kind are kept${REPORT ? " here: events.jsonl has all" : ""}.`}
        </span>
        ${(answer.has_more || ofKind.length > wanted) && wanted < MOST_IN_A_GROUP && html`
          <button type="button" class="controls" onClick=${() => amend({ groups: wanted + GROUPS })}>Show earlier</button>`}
      </div>
    <//>`}`;
}

function eventsPoint(counts, total) {
  const news = { fault: "fault", model_changed: "change", finding_began: "loop finding" };
  const found = Object.keys(news).filter((kind) => counts[kind]);
  if (!total) return { tone: "good", title: "There are no events" };
  if (!found.length) return { tone: "good", title: `${counted(total, "event")}, and none says that the plant has changed` };
  const link = (kind, place) => [place > 0 && ", ", html`<a href=${hashWith({ kind, groups: null })}>${news[kind]}s</a>`];
  return {
    tone: "doubt",
    title: `${found.map((kind) => counted(counts[kind], news[kind])).join(", ")}, among ${counted(total, "event")}`,
    next: html`Set the ${found.map(link)} beside the plant's log for those times.`,
  };
}

function lengthOf({ kind, start, end }) {
  if (end != null) return duration(end - start);
  return kind === "fault" ? "no end is known" : "";
}

// A link to the rows around an event.
function EventTime({ event: { model, start, time, end, details } }) {
  const last = end ?? time;
  const margin = Math.max(last - start, 10 * MINUTE);
  const rows = zoomText([start - margin, last + margin]);
  return model ? html`<${ModelLink} name=${model} rows=${rows} output=${details?.output}>${moment(start)}<//>` : moment(start);
}

function EventText({ event: { model, time, start, kind, message }, name }) {
  // A change's message tells its beginning from when it was found.
  const found = kind === "model_changed" && start < time && `Found at ${moment(time)}: `;
  return [!name && (model ? html`<b><${ModelLink} name=${model} /></b>` : html`<b>The daemon</b>`), !name && ": ", found, message];
}

function eventRow(event, name) {
  return {
    key: `${event.model} ${event.time} ${event.message}`,
    cells: [
      html`<span class="when"><${EventTime} event=${event} /></span>`,
      lengthOf(event),
      html`<${Chip} tone=${toneOfKind(event.kind)}>${words(event.kind)}<//>`,
      html`<${EventText} event=${event} name=${name} />`,
    ],
  };
}

function groupRow(group, name) {
  return {
    key: `${group.kind} ${group.since}`,
    cells: [
      html`<span class="when">${moment(group.first)}</span>`,
      "",
      html`<${Chip} tone=${toneOfKind(group.kind)}>${words(group.kind)} × ${whole(group.count)}<//>`,
      html`<${EventGroup} group=${group} name=${name} />`,
    ],
  };
}

function EventGroup({ group, name }) {
  const [isOpen, setOpen] = useState(false);
  const { kind, since, count } = group;
  const { answer } = useAnswer("events", isOpen ? { name, kind, since, groups: 1, each: MOST_IN_A_GROUP } : null, 10);
  const { events } = answer?.groups.find((one) => one.kind === kind && one.since === since) ?? group;
  const [newest] = group.events;
  return html`<details onToggle=${(event) => setOpen(event.target.open)}>
    <summary>${whole(count)} times until ${moment(newest.time)}. The last: ${!name && newest.model && `${newest.model}: `}${newest.message}</summary>
    ${isOpen && html`<ul>
      ${events.map((event) => html`<li><span class="when"><${EventTime} event=${event} /></span> ${lengthOf(event)} <${EventText} event=${event} name=${name} /></li>`)}
      ${count > events.length && html`<li class="faint">and ${whole(count - events.length)} more, which their models' pages list</li>`}
    </ul>`}
  </details>`;
}
