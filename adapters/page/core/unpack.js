// A report's rows, as daemon/history/packing.py has packed them.

const HEADING = 16; // Bytes for each column.

async function unpackRows({ width, lines }, rows) {
  const columns = lines ? columnsIn(await inflated(lines), width) : Array(width).fill([]);
  const fill = (part) => {
    for (const [key, value] of Object.entries(part)) {
      if (typeof value?.column === "number") part[key] = columns[value.column];
      else if (value && typeof value === "object") fill(value);
    }
  };
  fill(rows);
}

function inflated(text) {
  const packed = new Blob([Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

function columnsIn(buffer, width) {
  const heading = new Float64Array(buffer, 0, 2 * width);
  const bytes = new Uint8Array(buffer, HEADING * width);
  const plane = bytes.length / 4;
  const length = plane / width;
  return Array.from({ length: width }, (_, column) => {
    const step = heading[column];
    const values = new Array(length);
    let count = heading[width + column];
    for (let line = 0, k = column * length; line < length; line++, k++) {
      const code = (bytes[k] | (bytes[k + plane] << 8) | (bytes[k + 2 * plane] << 16) | (bytes[k + 3 * plane] << 24)) >>> 0;
      if (code) count += ((code - 1) >>> 1) ^ -((code - 1) & 1);
      values[line] = code ? count * step : null;
    }
    return values;
  });
}
