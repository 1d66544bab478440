// The recording, read from the page's JSON elements. html.c describes their form.

/** @typedef {{length: number} & Record<string, any>} Table a Float64Array or an array of text per column */

/** The columns that hold a task's times. Each is stored as the time since the one before. */
const STAGES = ["submitted", "ready", "placed", "taken", "reserved", "fetched", "start", "end", "finished"];

/**
 * @param {(number|string|[number|string, number])[]} cells
 * @param {any} into @param {number} row where to begin @param {boolean} changes
 */
function unpackColumn(cells, into, row, changes) {
  let last = 0;
  for (const cell of cells) {
    const repeated = Array.isArray(cell);
    const value = repeated ? cell[0] : cell;
    for (let count = repeated ? cell[1] : 1; count > 0; count--)
      into[row++] = changes ? last += Number(value) : value;
  }
}

/** @param {string} name @param {() => Promise<void>} breathe @returns {Promise<Table>} */
async function readTable(name, breathe) {
  const elements = [...document.querySelectorAll(`script[data-table="${name}"]`)];
  const rowsOf = (/** @type {Element} */ element) => Number(element.getAttribute("data-rows"));
  /** @type {Table} */
  const table = { length: elements.reduce((sum, element) => sum + rowsOf(element), 0) };
  let row = 0;
  for (const element of elements) {
    for (const [marked, cells] of Object.entries(JSON.parse(element.textContent ?? ""))) {
      const column = marked.replace(/^[+$]/, "");
      table[column] ??= marked[0] === "$" ? new Array(table.length).fill("") : new Float64Array(table.length);
      unpackColumn(cells, table[column], row, marked[0] === "+");
    }
    row += rowsOf(element);
    await breathe();
  }
  return table;
}

/** @param {ArrayLike<number>} sorted @param {number} value @returns {number} how many are at most `value` */
function countUpTo(sorted, value) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Float64Array} values @returns {Float64Array} the sum of those before each, and then of all */
function runningSums(values) {
  const sums = new Float64Array(values.length + 1);
  for (let i = 0; i < values.length; i++) sums[i + 1] = sums[i] + values[i];
  return sums;
}

/** Tasks are known by their row. One that lies outside the page's part of the run is row -1. */
class Recording {
  /** @param {any} head @param {Record<string, Table>} tables */
  constructor(head, tables) {
    this.head = head;
    this.summary = head.summary;
    this.tasks = tables.tasks;
    this.accesses = tables.accesses;
    this.members = tables.members;
    this.copies = tables.copies;
    this.evictions = tables.evictions;
    this.levels = tables.levels;
    this.messages = tables.messages;
    this.names = tables.names;
    this.back = tables.edges.back;
    this.firstEdge = runningSums(this.tasks.edges);
    this.firstAccess = runningSums(this.tasks.accesses);
    /** @type {Float64Array[]} */
    this.stages = STAGES.map(stage => this.tasks[stage]);
    for (let stage = 1; stage < STAGES.length; stage++) {
      const times = this.stages[stage], before = this.stages[stage - 1];
      for (let i = 0; i < times.length; i++) times[i] += before[i];
    }
    for (let i = 0; i < this.copies.length; i++) this.copies.end[i] += this.copies.start[i];
  }

  /** @param {(fraction: number) => Promise<void>} breathe @returns {Promise<Recording>} */
  static async read(breathe) {
    const elements = document.querySelectorAll("script[data-table]").length;
    let done = 0;
    /** @type {Record<string, Table>} */
    const tables = {};
    for (const name of ["tasks", "edges", "accesses", "members", "copies", "evictions", "levels", "messages", "names"])
      tables[name] = await readTable(name, () => breathe(++done / elements));
    return new Recording(JSON.parse(byId("head").textContent), tables);
  }

  /** @param {number} id @returns {number} */
  rowOf(id) {
    const row = countUpTo(this.tasks.id, id) - 1;
    return this.tasks.id[row] === id ? row : -1;
  }

  /** @param {number} task @param {string} from @param {string} to @returns {number[]} its message's far end */
  across(task, from, to) {
    const message = this.messages[from].indexOf(this.tasks.id[task]);
    return message < 0 ? [] : [this.rowOf(this.messages[to][message])];
  }

  /** @param {number} task @returns {number[]} */
  predecessors(task) {
    const rows = this.across(task, "receive", "send");
    for (let edge = this.firstEdge[task]; edge < this.firstEdge[task + 1]; edge++)
      rows.push(this.rowOf(this.tasks.id[task] - this.back[edge]));
    return rows;
  }

  /** @param {number} task @returns {number[]} */
  successors(task) {
    const { firstEdge, back, tasks: { id } } = this, rows = this.across(task, "send", "receive");
    for (let later = task + 1; later < id.length; later++)
      for (let edge = firstEdge[later]; edge < firstEdge[later + 1]; edge++)
        if (id[later] - back[edge] === id[task]) rows.push(later);
    return rows;
  }

  /** @param {number} task @returns {number[]} the rows of `members` for the workers that stood by for it */
  membersOf(task) {
    const id = this.tasks.id[task], first = countUpTo(this.members.id, id - 1);
    return Array.from({ length: countUpTo(this.members.id, id) - first }, (_, i) => first + i);
  }

  /** @param {number} task @returns {string} */
  taskName(task) {
    const { codelet, label, serial } = this.tasks;
    return `${this.head.codelets[codelet[task]].name} ${label[task] || `#${serial[task]}`}`;
  }

  /** @param {number} source @param {number} datum @returns {string} */
  datumName(source, datum) {
    const { names } = this, first = countUpTo(names.source, source - 1);
    const row = first + countUpTo(names.datum.subarray(first, countUpTo(names.source, source)), datum) - 1;
    return row >= first && names.datum[row] === datum ? names.name[row] : `datum ${datum}`;
  }

  /** @param {number} rank @param {string} name @returns {string} */
  ranked(rank, name) {
    return this.summary.ranks.length > 1 ? `rank ${rank} ${name}` : name;
  }

  /** @param {number} source @param {string} name @returns {string} */
  sourced(source, name) {
    return this.ranked(this.summary.ranks[source].rank, name);
  }
}
