// Indexes that make the cost of drawing depend on the chart's width, not on the length of the run.

/** @param {number} count @param {number} groups @param {(row: number) => number} groupOf or -1 @returns {number[][]} */
function groupRows(count, groups, groupOf) {
  /** @type {number[][]} */
  const rows = Array.from({ length: groups }, () => []);
  for (let row = 0; row < count; row++) {
    const group = groupOf(row);
    if (group >= 0) rows[group].push(row);
  }
  return rows;
}

/**
 * As Float64Array.from(), which is many times slower.
 * @param {ArrayLike<number>} rows @param {(row: number, i: number) => number} valueOf @returns {Float64Array}
 */
function gather(rows, valueOf) {
  const values = new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) values[i] = valueOf(rows[i], i);
  return values;
}

/** Rows of a table laid end to end in time. Where two overlap, the later one is shortened. */
class Spans {
  /** @param {number[]} rows @param {Float64Array} starts @param {Float64Array} ends */
  constructor(rows, starts, ends) {
    this.rows = new Int32Array(rows.sort((a, b) => starts[a] - starts[b] || ends[a] - ends[b]));
    this.start = new Float64Array(rows.length);
    this.end = new Float64Array(rows.length);
    this.busyBefore = new Float64Array(rows.length + 1);
    for (let i = 0, free = 0; i < rows.length; i++) {
      this.start[i] = Math.max(starts[rows[i]], free);
      this.end[i] = free = Math.max(ends[rows[i]], free);
      this.busyBefore[i + 1] = this.busyBefore[i] + this.end[i] - this.start[i];
    }
  }

  /** @param {number} time @returns {number} the first span that ends later, or the count */
  after(time) {
    return countUpTo(this.end, time);
  }

  /** @param {number} time @returns {number} */
  busyUntil(time) {
    const i = this.after(time);
    return this.busyBefore[i] + (i < this.rows.length ? Math.max(time - this.start[i], 0) : 0);
  }

  /** @param {number} busy @returns {number} the row that is under way when this much has been done */
  rowAtBusy(busy) {
    return this.rows[Math.min(countUpTo(this.busyBefore, busy), this.rows.length) - 1];
  }

  /** @param {number} time @param {number} slack @returns {number} the row at or near it, or -1 */
  rowNear(time, slack) {
    const i = this.after(time);
    const ahead = i < this.rows.length ? this.start[i] - time : Infinity;
    const behind = i > 0 ? time - this.end[i - 1] : Infinity;
    return Math.min(ahead, behind) > slack ? -1 : this.rows[ahead <= behind ? i : i - 1];
  }
}

/** A quantity that changes in steps. */
class Steps {
  /** @param {Float64Array} times sorted @param {Float64Array} values */
  constructor(times, values) {
    this.times = times;
    this.peaks = [values]; // each entry of a level is the greater of two in the level before
    for (let level = values; level.length > 1; this.peaks.push(level)) {
      const below = level;
      level = new Float64Array(Math.ceil(below.length / 2));
      for (let i = 0; i < level.length; i++) level[i] = Math.max(below[2 * i], below[2 * i + 1] ?? 0);
    }
    this.peak = this.peaks[this.peaks.length - 1][0] ?? 0;
  }

  /** @param {Float64Array} rises @param {Float64Array} falls @returns {Steps} how many have risen and not fallen */
  static counting(rises, falls) {
    rises.sort();
    falls.sort();
    const times = new Float64Array(2 * rises.length), values = new Float64Array(times.length);
    let steps = 0;
    for (let risen = 0, fallen = 0; fallen < falls.length; steps++) {
      const time = times[steps] = Math.min(rises[risen] ?? Infinity, falls[fallen]);
      while (rises[risen] === time) risen++;
      while (falls[fallen] === time) fallen++;
      values[steps] = risen - fallen;
    }
    return new Steps(times.subarray(0, steps), values.subarray(0, steps));
  }

  /** @param {number} from @param {number} until @returns {number} its greatest value in that time */
  most(from, until) {
    let low = Math.max(countUpTo(this.times, from) - 1, 0), high = countUpTo(this.times, until), most = 0;
    for (let level = 0; low < high; level++, low >>= 1, high >>= 1) {
      if (low & 1) most = Math.max(most, this.peaks[level][low++]);
      if (high & 1) most = Math.max(most, this.peaks[level][--high]);
    }
    return most;
  }
}

/**
 * One line of the chart.
 * @typedef {object} Line
 * @property {"tasks"|"copies"|"messages"|"level"} kind
 * @property {string} name
 * @property {number} source
 * @property {number} height
 * @property {number} top
 * @property {any} [track] with `spans`
 * @property {Spans} [spans]
 * @property {Steps} [steps] with the next three
 * @property {number} [ceiling]
 * @property {(value: number) => string} [amountText]
 * @property {Float64Array} [evictions]
 */

/**
 * @param {Recording} rec @param {number[]} own the tasks that a worker ran
 * @param {number[]} joined its rows of `members` @returns {Spans} of both, with tasks for rows
 */
function workerSpans(rec, own, joined) {
  const { tasks, members } = rec;
  if (!joined.length) return new Spans(own, tasks.start, tasks.end);
  const both = (/** @type {string} */ column) =>
    Float64Array.from(own.map(row => tasks[column][row]).concat(joined.map(row => members[column][row])));
  const rows = own.concat(joined.map(row => rec.rowOf(members.id[row])));
  const spans = new Spans([...rows.keys()], both("start"), both("end"));
  spans.rows = spans.rows.map(place => rows[place]);
  return spans;
}

/** @param {Recording} rec @returns {Line[]} in the order of the tracks */
function trackLines(rec) {
  const { tracks } = rec.head, height = Math.max(14, Math.min(40, Math.floor(440 / tracks.length)));
  const tasks = groupRows(rec.tasks.length, tracks.length, row => rec.tasks.track[row]);
  const members = groupRows(rec.members.length, tracks.length, row => rec.members.track[row]);
  const copies = groupRows(rec.copies.length, tracks.length, row => rec.copies.track[row]);
  return tracks.map((/** @type {any} */ track, /** @type {number} */ i) => {
    const spans = track.link < 0 ? workerSpans(rec, tasks[i], members[i]) : new Spans(copies[i], rec.copies.start, rec.copies.end);
    return {
      kind: track.link < 0 ? "tasks" : "copies", name: rec.sourced(track.source, track.name), source: track.source,
      height: track.level ? 12 : track.link < 0 ? height : Math.min(height, 22), top: 0, track, spans,
    };
  });
}

/** @param {Recording} rec @returns {Line[]} */
function memoryLines(rec) {
  const { levels, evictions, summary: { memories } } = rec;
  const levelRows = groupRows(levels.length, memories.length, row => levels.memory[row]);
  const evictionRows = groupRows(evictions.length, memories.length, row => evictions.memory[row]);
  return levelRows.flatMap((rows, i) => {
    rows.sort((a, b) => levels.time[a] - levels.time[b]);
    const steps = new Steps(gather(rows, row => levels.time[row]), gather(rows, row => levels.bytes[row]));
    const { capacity, name, rank } = memories[i], nearlyFull = capacity >= steps.peak && capacity < 2 * steps.peak;
    return !steps.peak ? [] : [{
      kind: "level", name: rec.ranked(rank, `${name} memory`), source: rec.head.memorySources[i], height: 48, top: 0,
      steps, ceiling: nearlyFull ? capacity : steps.peak, amountText: sizeText,
      evictions: gather(evictionRows[i], row => evictions.time[row]),
    }];
  });
}

/** @param {Recording} rec @returns {Line} */
function readyLine(rec) {
  const { ready, start, track } = rec.tasks, [ran] = groupRows(track.length, 1, task => Math.min(track[task], 0));
  const steps = Steps.counting(gather(ran, task => ready[task]), gather(ran, task => start[task]));
  return { kind: "level", name: "ready tasks", source: Infinity, height: 48, top: 0, steps, ceiling: steps.peak || 1, amountText: countText };
}

/** @param {Recording} rec @returns {Line[]} one for each rank, where its messages leave and arrive */
function messageLines(rec) {
  return !rec.messages.length ? [] : rec.summary.ranks.map((/** @type {any} */ { rank }, /** @type {number} */ source) =>
    ({ kind: "messages", name: rec.ranked(rank, "messages"), source, height: 16, top: 0 }));
}

/** @param {Line[]} lines @returns {Line[]} from top to bottom, each with its place */
function stackLines(lines) {
  const kinds = ["tasks", "messages", "copies", "level"];
  const keyOf = (/** @type {Line} */ { source, kind, track = {} }) =>
    [Number(kind === "level"), source, kinds.indexOf(kind), track.worker, track.link, track.lane, track.level];
  const stack = lines.map(line => ({ line, key: keyOf(line) }))
    .sort((a, b) => a.key.map((part, i) => part - b.key[i]).find(Boolean) ?? 0).map(({ line }) => line);
  stack.forEach((line, i) => {
    const above = stack[i - 1];
    if (above) line.top = above.top + above.height + (above.source !== line.source ? 12 : above.kind !== line.kind ? 6 : 0);
  });
  return stack;
}
