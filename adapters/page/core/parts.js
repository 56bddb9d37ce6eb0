// Small parts that the views share. Preact updates them in place, and names reach them only as text.

const { render, useEffect, useLayoutEffect, useMemo, useRef, useState } = preact;
const html = preact.htm.bind(preact.h);

const Chip = ({ tone = "plain", children }) => html`<span class="chip ${tone}">${children}</span>`;
const Note = ({ tone = "doubt", children }) => html`<p class="note ${tone}">${children}</p>`;

function Card({ title, aside, kind = "", children }) {
  return html`<section class="card ${kind}">
    ${title && html`<div class="row"><h2>${title}</h2>${aside}</div>`}
    ${children}
  </section>`;
}

// A figure that `isDoubted` is never set like one that can be relied on.
function Figure({ label, value, note, isDoubted }) {
  return html`<div class="figure">
    <span>${label}</span>
    <${Value} isDoubted=${isDoubted}>${value}<//>
    ${note && html`<span>${note}</span>`}
    ${isDoubted && html`<span>not trusted</span>`}
  </div>`;
}

const Value = ({ isDoubted, children }) => (isDoubted ? html`<i class="doubted">${children} ?</i>` : html`<b>${children}</b>`);

// What every view begins with. Each point has a tone, a title, and perhaps a detail and a next step.
function Verdict({ points }) {
  return html`<section class="card verdict ${points[0].tone}" aria-label="Verdict">
    ${points.map(({ tone, title, detail, next }, place) => html`<div class="point ${tone}">
      ${place ? html`<h3>${title}</h3>` : html`<h2>${title}</h2>`}
      ${detail && html`<p>${detail}</p>`}
      ${next && html`<p><b>Next:</b> ${next}</p>`}
    </div>`)}
  </section>`;
}

// A row has a `key` and `cells`. A heading is a text, or has a `label`, a `node` and a `sort`.
// On a phone each row becomes a paragraph, in which the cells from `labelFrom` on say what they are.
function Table({ headings, rows, labelFrom = 1 }) {
  const labels = headings.map((heading) => heading.label ?? heading);
  return html`<table class="list">
    <thead><tr>${headings.map((one) => html`<th scope="col" aria-sort=${one.sort}>${one.node ?? one}</th>`)}</tr></thead>
    <tbody>
      ${rows.map(({ key, cells, isChosen }, place) => html`<tr key=${key ?? place} class=${isChosen ? "chosen" : null}>
        ${cells.map((cell, k) => html`<td data-label=${k >= labelFrom ? labels[k] : null}>${cell}</td>`)}
      </tr>`)}
    </tbody>
  </table>`;
}

// Each option is a value and its label.
function Choice({ label, value, options, onChoice }) {
  return html`<label class="choice controls">
    ${label}
    <select value=${value ?? ""} onChange=${(event) => onChoice(event.target.value)}>
      ${options.map(([own, text]) => html`<option key=${own} value=${own}>${text}</option>`)}
    </select>
  </label>`;
}

const Toggle = ({ isOn, onClick, children }) => html`<button type="button" aria-pressed=${Boolean(isOn)} onClick=${onClick}>${children}</button>`;
const ModelLink = ({ name, children, ...choices }) => html`<a href=${hashOf({ name, ...choices })}>${children ?? name}</a>`;
const Waiting = ({ error }) => (error ? html`<${Note} tone="bad">${error}<//>` : html`<p class="faint">Loading…</p>`);
const asOptions = (names) => names.map((name) => [name, name]);
const chosenAmong = (wanted, names) => (names.includes(wanted) ? wanted : names[0]);
