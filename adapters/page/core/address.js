// The address holds all that the reader has chosen: #MODEL?tab=loop&output=temp, or #?q=furnace.

const SCROLL_PATIENCE = 3000; // Milliseconds, for a view to grow as long as it was.
let address = addressIn(location.hash); // The model's `name`, and the choices by their keys.
let stopScrolling = () => {};

function addressIn(hash) {
  const [name, ...rest] = hash.slice(1).split("?");
  const choices = Object.fromEntries(new URLSearchParams(rest.join("?")));
  try {
    return { ...choices, name: decodeURIComponent(name) };
  } catch {
    return { ...choices, name }; // Someone typed a bare %.
  }
}

function hashOf({ name, ...choices }) {
  const query = new URLSearchParams(Object.entries(choices).filter(([, value]) => value));
  return `#${encodeURIComponent(name ?? "")}${query.size ? `?${query}` : ""}`;
}

// For a link within the present view.
const hashWith = (changes) => hashOf({ ...address, y: null, ...changes });

// A choice that Back undoes. An empty value removes its key.
function choose(changes) {
  noteScroll();
  write(changes, "pushState");
  draw();
}

// One that is not worth a step of Back, such as a typed letter.
function amend(changes) {
  write(changes, "replaceState");
  draw();
}

function write(changes, method) {
  const hash = hashOf({ ...address, ...changes });
  if (hash === hashOf(address)) return;
  address = addressIn(hash);
  history[method](null, "", hash);
}

function noteScroll() {
  if (!isPrinting) write({ y: Math.round(scrollY) }, "replaceState");
}

// The view grows as its data arrive, so one try is not enough.
function restoreScroll() {
  stopScrolling();
  const y = Number(address.y) || 0;
  const growth = new ResizeObserver(() => {
    scrollTo(0, y);
    if (Math.abs(scrollY - y) < 2) stopScrolling();
  });
  const timer = setTimeout(() => stopScrolling(), SCROLL_PATIENCE);
  stopScrolling = () => {
    growth.disconnect();
    clearTimeout(timer);
    addEventListener("scrollend", noteScroll);
  };
  removeEventListener("scrollend", noteScroll);
  growth.observe(document.body);
}

function followAddress() {
  history.scrollRestoration = "manual";
  addEventListener("click", (event) => event.target.closest("a") && noteScroll(), { capture: true });
  addEventListener("popstate", () => {
    address = addressIn(location.hash);
    draw();
    restoreScroll();
  });
  restoreScroll();
}
