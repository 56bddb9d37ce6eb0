// Chooses the view, keeps it fresh, and says so when it is not.

const POLL = 1000, PATIENCE = 8000; // Milliseconds.
const byId = (id) => document.getElementById(id);
let turn = 0; // A newer view ends the polling of the one before.

function banner(id, text) {
  Object.assign(byId(id), { hidden: !text, textContent: text ?? "" });
}

function showLink(tone, text) {
  byId("link").replaceChildren(chip(tone, text));
  document.body.classList.toggle("cut-off", text === "no connection");
}

async function openView() {
  const own = ++turn;
  const name = REPORT ? REPORT.model.report.model : decodeURIComponent(location.hash.slice(1));
  const view = name ? modelView(name) : fleetView();
  forgetCharts();
  document.title = name ? `${name} · duhamel` : "duhamel";
  byId("crumb").replaceChildren(...(name && !REPORT ? [Object.assign(el("a", "← All models"), { href: "#" })] : []));
  byId("view").replaceChildren(...view.nodes);
  if (REPORT) {
    showLink("plain", "report of a replay");
    byId("crumb").append(REPORT.source);
    return view.show(REPORT.model);
  }
  let heard = null;
  while (own === turn) {
    const began = Date.now();
    const address = name ? `api/model?${new URLSearchParams({ name })}` : "api/models";
    const answer = await fetch(address, { signal: AbortSignal.timeout(PATIENCE) }).then((response) => response.json()).catch(() => null);
    if (own !== turn) return;
    if (!answer || answer.error) {
      showLink("bad", "no connection");
      banner("alarm", answer?.error ?? `The daemon does not answer. ${heard ? `What you see is from ${moment(heard / 1000)}.` : ""}`);
    } else {
      heard = began;
      showLink(...(answer.trouble ? ["bad", "not ready"] : ["good", "live"]));
      banner("alarm", answer.trouble && `The daemon is not ready: ${answer.trouble}`);
      banner("notice", answer.notice);
      view.show(answer);
    }
    // A slow answer is asked for more rarely, so that an open page stays a small load.
    await new Promise((resume) => setTimeout(resume, Math.min(Math.max(POLL, 10 * (Date.now() - began)), PATIENCE)));
    if (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
  }
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").onclick = () => setTheme(!dark);
  openView();
}

const systemTheme = matchMedia("(prefers-color-scheme: dark)");
systemTheme.onchange = () => setTheme(systemTheme.matches);
addEventListener("hashchange", openView);
setTheme(systemTheme.matches);
