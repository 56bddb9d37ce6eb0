// Light or dark, as the reader last chose or else as the system is. Paper is always light.

const THEME_KEY = "duhamel.theme";
const systemTheme = matchMedia("(prefers-color-scheme: dark)");
let chosenTheme = null;
let isPrinting = false; // Every view and every output is then drawn, at the paper's width.

const theme = () => (isPrinting ? "light" : (chosenTheme ?? (systemTheme.matches ? "dark" : "light")));

// A notebook's frame has no storage.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function chooseTheme(name) {
  chosenTheme = name;
  stored((storage) => storage.setItem(THEME_KEY, name));
  draw();
}

function setPrinting(isOn) {
  noteScroll();
  isPrinting = isOn;
  draw();
  if (!isOn) restoreScroll();
}

function printPage() {
  setPrinting(true);
  setTimeout(print); // Charts paint only once the present script has ended.
}

function followTheme() {
  chosenTheme = stored((storage) => storage.getItem(THEME_KEY));
  systemTheme.addEventListener("change", draw);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
}
