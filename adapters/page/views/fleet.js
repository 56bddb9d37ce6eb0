// The fleet: its verdict, and the ways to narrow and sort its list.

// By the daemon's verdicts, the worst first. A model has one verdict, but several may apply to it.
const VERDICTS = {
  unreachable: { label: "Shard down", tone: "bad", next: "Look at that shard's log. Nothing is known of its models until it answers." },
  stale: { label: "Stale data", tone: "bad", next: "Its page names the signal that has stopped, and the remedy." },
  fault: { label: "In a fault", tone: "bad", next: "Its page names the signals that lead the fault.", applies: (one) => one.state && one.state !== "healthy" },
  finding: { label: "Ailing loop", tone: "bad", next: "Its page has the evidence and the remedy.", applies: (one) => one.findings.length > 0 },
  no_data: { label: "No data yet", tone: "doubt", next: "Check its signals' topics and fields with duhamel check --connect." },
  untrusted: { label: "Not trusted", tone: "doubt", next: "Its page says what the data lack.", applies: (one) => !one.stale && one.trusted < one.channels },
  trusted: { label: "Trusted", tone: "good", applies: (one) => !one.stale && one.trusted === one.channels },
};
const applies = (verdict, one) => one.verdict === verdict || VERDICTS[verdict]?.applies?.(one);
const CHANGES = [["", "at any time, or never"], [DAY, "within a day"], [7 * DAY, "within a week"], [30 * DAY, "within a month"]];
const byName = new Intl.Collator("en", { numeric: true }).compare;
const lowest = (figure) => (one, other) => (figure(one) ?? Infinity) - (figure(other) ?? Infinity) || 0;
const SORTS = {
  "": { label: "worst first", heading: "Verdict", compare: () => 0 },
  name: { label: "name", heading: "Model", compare: (one, other) => byName(one.model, other.model) },
  trust: { label: "least trusted", heading: "Trust", compare: lowest((one) => one.trusted / one.channels) },
  skill: { label: "lowest skill", heading: "Skill over holding", compare: lowest((one) => one.skill) },
  changed: { label: "latest change", heading: "Last change", compare: lowest((one) => one.changed) },
  age: { label: "oldest data", heading: "Last data", compare: lowest((one) => -(one.stale_for ?? one.age ?? Infinity)) },
};

function Fleet() {
  const { answer, error } = useAnswer("models", {}, 1);
  if (!answer) return html`<h1>Models</h1><${Waiting} error=${error} />`;
  const { models } = answer;
  const counts = Object.fromEntries(Object.keys(VERDICTS).map((key) => [key, models.filter((one) => applies(key, one)).length]));
  const findings = [...new Set([address.finding ?? [], ...models.map((one) => one.findings)].flat())].sort();
  const sort = chosenAmong(address.sort, Object.keys(SORTS));
  const narrow = (changes) => choose({ ...changes, page: null });
  return html`
    <h1>Models</h1>
    <${Verdict} points=${[...shardPoints(answer), ...fleetPoints(models, counts)]} />
    <div class="tiles" role="group" aria-label="Filter by verdict">
      <${Toggle} isOn=${!address.verdict} onClick=${() => narrow({ verdict: null })}>All <b>${whole(models.length)}</b><//>
      ${Object.entries(VERDICTS).filter(([key]) => key !== "unreachable" || counts[key]).map(([key, { label, tone }]) => html`
        <${Toggle} key=${key} isOn=${address.verdict === key} onClick=${() => narrow({ verdict: key })}>
          ${label} <b class=${counts[key] ? tone : "plain"}>${whole(counts[key])}</b>
        <//>`)}
    </div>
    <${Card} kind="long">
      <div class="row controls">
        <input class="grow" type="search" aria-label="Search" placeholder="Name, state or doubt"
          value=${address.q ?? ""} onInput=${(event) => amend({ q: event.target.value, page: null })} />
        <${Choice} label="Finding" value=${address.finding} onChoice=${(finding) => narrow({ finding })}
          options=${[["", "any, or none"], ...findings.map((code) => [code, words(code)])]} />
        <${Choice} label="Changed" value=${address.changed} options=${CHANGES} onChoice=${(changed) => narrow({ changed })} />
        <${Choice} label="Sort by" value=${sort} onChoice=${(key) => narrow({ sort: key })}
          options=${Object.entries(SORTS).map(([key, { label }]) => [key, label])} />
      </div>
      <${FleetList} models=${models.filter(wantedModels()).sort(SORTS[sort].compare)} sort=${sort} onSort=${(key) => narrow({ sort: key })} />
    <//>`;
}

function wantedModels() {
  const { verdict, finding, changed, q = "" } = address;
  const terms = words(q).toLowerCase().split(/\s+/).filter(Boolean);
  const text = (one) => words([one.model, one.state, one.code, VERDICTS[one.verdict].label, ...one.findings, ...one.stale_signals].join(" ")).toLowerCase();
  return (one) =>
    (!verdict || applies(verdict, one)) &&
    (!finding || one.findings.includes(finding)) &&
    (!changed || (one.changed ?? Infinity) <= changed) &&
    terms.every((term) => text(one).includes(term));
}

// A view of the whole fleet must not give the all-clear for shards that it has not heard.
function shardPoints({ unlisted_shards: shards = [] }) {
  return shards.length ? [{ tone: "bad", title: `This leaves out shard ${shards.join(", ")}, which does not answer`, next: VERDICTS.unreachable.next }] : [];
}

function fleetPoints(models, counts) {
  const troubled = models.filter((one) => VERDICTS[one.verdict].tone === "bad").length;
  const changed = models.filter((one) => (one.changed ?? Infinity) <= 7 * DAY).length;
  const detail = changed > 0 && html`<a href=${hashOf({ changed: 7 * DAY, sort: "changed" })}>${whole(changed)} changed within the last week</a>.`;
  const [worst] = models;
  if (!worst) return [];
  const { tone, next } = VERDICTS[worst.verdict];
  const all = counted(models.length, "model");
  const title = troubled ? `${whole(troubled)} of ${all} ${troubled === 1 ? "needs" : "need"} attention` : `${whole(counts.trusted)} of ${all} trusted`;
  return [{ tone, title, detail, next: next ? html`Begin with <${ModelLink} name=${worst.model} />. ${next}` : "Nothing needs doing." }];
}
