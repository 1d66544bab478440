// Words, colours and elements. Users' text only ever enters the page as text nodes. Times are nanoseconds.

/** What a task waits for before each stage, in the order of the stages, and then what only workers do. */
const CAUSES = [
  { key: "submission", name: "submission", colour: "#8c96a1", hint: "the program had not submitted it" },
  { key: "dependencies", name: "dependencies", colour: "#d9a520", hint: "its predecessors had not ended" },
  { key: "policy", name: "policy", colour: "#9a5fc9", hint: "the policy was deciding, or holding it" },
  { key: "queue", name: "queue", colour: "#38a3a5", hint: "it was queued, or behind a commuting task" },
  { key: "memory", name: "memory", colour: "#a0522d", hint: "it had no room in the worker's memory" },
  { key: "transfer", name: "transfer", colour: "#e0524a", hint: "its inputs were being copied" },
  { key: "launch", name: "launch", colour: "#5b7fe0", hint: "it was being started, or was behind others on its lane" },
  { key: "no_work_left", name: "no work left", colour: "#d5dae0", hint: "the worker had run its last task" },
];
const OUTCOMES = ["done", "failed", "skipped", "cancelled", "unfinished"];
const INK = "#1f2730", QUIET = "#66717d", RULE = "#e4e7eb", RED = "#d1242f", BLUE = "#1f5fa8", BUSY = "#3f7d58";

/** @param {number} value @returns {string} */
function threeDigits(value) {
  return value >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));
}

/** @param {number} time @returns {[number, string]} the largest unit that it fills, and its name */
function unitOf(time) {
  return time >= 1e9 ? [1e9, "s"] : time >= 1e6 ? [1e6, "ms"] : time >= 1e3 ? [1e3, "\u00b5s"] : [1, "ns"];
}

/** @param {number} time @returns {string} */
function durationText(time) {
  const [unit, name] = unitOf(time);
  return time ? `${threeDigits(time / unit)} ${name}` : "0";
}

/**
 * A moment, with the digits that tell it from one `step` away.
 * @param {number} time @param {number} step @param {number} [largest] sets the unit @returns {string}
 */
function momentText(time, step, largest = time) {
  const [unit, name] = unitOf(largest);
  const decimals = Math.ceil(Math.log10(unit / Math.max(step, 1)) - 1e-9);
  return `${(time / unit).toFixed(Math.max(0, decimals))} ${name}`;
}

/** @param {number} bytes @returns {string} */
function sizeText(bytes) {
  const unit = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
  return `${threeDigits(bytes / 1024 ** unit)} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

/** @param {number} count @returns {string} */
function countText(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} part @param {number} whole @returns {string} */
function percentText(part, whole) {
  return whole > 0 ? `${(100 * part / whole).toFixed(1)}%` : "-";
}

/** @param {string} id @returns {any} */
function byId(id) {
  return document.getElementById(id);
}

/** @param {string} tag @param {object} properties @param {...(Node|string)} children @returns {HTMLElement} */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} colour @param {string} text @param {string} [hint] @returns {HTMLElement} */
function keyed(colour, text, hint = "") {
  return make("span", { title: hint }, make("i", { className: "swatch", style: `background:${colour}` }), text);
}

/** @param {HTMLElement} table @param {string[]} heads @param {(Node|string)[][]} rows @returns {HTMLElement} */
function fillTable(table, heads, rows) {
  table.replaceChildren(make("tr", {}, ...heads.map(head => make("th", {}, head))));
  for (const row of rows)
    table.append(make("tr", {}, ...row.map(cell => make("td", {}, cell))));
  return table;
}

/** @param {{colour: string, share: number, hint: string}[]} parts @returns {HTMLElement} */
function stackedBar(parts) {
  return make("div", { className: "bar" }, ...parts.map(part =>
    make("div", { title: part.hint, style: `background:${part.colour};width:${100 * part.share}%` })));
}
