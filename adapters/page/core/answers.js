// Where the views get their data: from the API, or from the report that holds them.

const REPORT = JSON.parse(document.getElementById("report").textContent); // Null if it is live.
const PATIENCE = 15000; // Milliseconds.
const REST = 10; // Times as long as an answer took, so that an open page stays a small load.
const NO_ANSWER = "The daemon does not answer.";

async function ask(url, signal) {
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]) });
    const body = await response.json();
    return response.ok ? { answer: body, heard: Date.now() / 1000 } : { error: body.error, status: response.status };
  } catch {
    return { error: NO_ANSWER };
  }
}

// Gives the last `answer`, when it was `heard`, and the `error` of a later try. It asks again after
// `pause` seconds, if one is given. With null for `query` it does not ask.
function useAnswer(topic, query, pause) {
  const pairs = query && (Array.isArray(query) ? query : Object.entries(query)).filter(([, value]) => value != null);
  const url = pairs && `api/${topic}?${new URLSearchParams(pairs)}`;
  const [state, setState] = useState({});
  useEffect(() => {
    if (REPORT || !url) return;
    const leaving = new AbortController();
    (async () => {
      do {
        const began = Date.now();
        const found = await ask(url, leaving.signal);
        if (leaving.signal.aborted) return;
        setState(({ answer, heard }) => ({ answer, heard, url, ...found }));
        await rest(Math.min(Math.max(1000 * (pause ?? 0), REST * (Date.now() - began)), PATIENCE));
      } while (pause && !leaving.signal.aborted);
    })();
    return () => leaving.abort();
  }, [url]);
  return REPORT ? { answer: REPORT[topic], isCurrent: true } : { ...state, isCurrent: state.url === url };
}

async function rest(milliseconds) {
  await new Promise((resume) => setTimeout(resume, milliseconds));
  if (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
}
