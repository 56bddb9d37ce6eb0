// A report's rows, as daemon/history/packing.py has packed them.

const HEADING = 16; // Bytes for each column.

// Puts each column where `rows` names it. One is unpacked only once a chart asks for it.
async function unpackRows({ width, lines }, rows) {
  const buffer = lines && (await inflated(lines));
  const fill = (part) => {
    for (const [key, value] of Object.entries(part)) {
      let values;
      const get = () => (values ??= buffer ? columnIn(buffer, width, value.column) : []);
      if (typeof value?.column === "number") Object.defineProperty(part, key, { get });
      else if (value && typeof value === "object") fill(value);
    }
  };
  fill(rows);
}

// Browsers from before 2025 lack the quick way.
function inflated(text) {
  const packed = new Blob([Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

function columnIn(buffer, width, column) {
  const heading = new Float64Array(buffer, 0, 2 * width);
  const bytes = new Uint8Array(buffer, HEADING * width);
  const plane = bytes.length / 4;
  const values = new Array(plane / width);
  const step = heading[column];
  let count = heading[width + column];
  for (let line = 0, k = column * values.length; line < values.length; line++, k++) {
    const code = (bytes[k] | (bytes[k + plane] << 8) | (bytes[k + 2 * plane] << 16) | (bytes[k + 3 * plane] << 24)) >>> 0;
    if (code) count += ((code - 1) >>> 1) ^ -((code - 1) & 1);
    values[line] = code ? count * step : null;
  }
  return values;
}
