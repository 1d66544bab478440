// The figures of the whole run: the heading, idle time, predictions and the tables. The summary is in seconds.

/** @param {number} seconds @returns {string} */
function secondsText(seconds) {
  return durationText(seconds * 1e9);
}

/** @param {Recording} rec */
function showHeading({ summary: s, head }) {
  const file = (s.ranks[0].file ?? "").split("/").pop();
  const busy = s.workers.reduce((/** @type {number} */ sum, /** @type {any} */ w) => sum + w.busy, 0);
  byId("file").textContent = file;
  document.title = `${file} - Heddle trace`;
  const facts = [
    [s.simulated ? "simulated makespan" : "makespan", secondsText(s.makespan)],
    ["critical path", `${secondsText(s.critical_path)} (${percentText(s.critical_path, s.makespan)})`],
    ["work", secondsText(s.work)], ["tasks", countText(s.task_count)],
    s.ranks.length > 1 && ["ranks", countText(s.ranks.length)],
    ["workers", countText(s.workers.length)], ["busy", percentText(busy, s.makespan * s.workers.length)],
    s.joules !== null && ["energy", `${s.joules.toPrecision(4)} J`],
    ["policy", s.policy], ["cost of a decision", secondsText(s.policy_seconds / Math.max(s.task_count, 1))],
    ["copied", sizeText(s.bytes_moved)],
    s.messages.count && ["messages", `${countText(s.messages.count)} (${sizeText(s.messages.bytes)})`],
  ].filter(Boolean);
  byId("facts").append(...facts.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));

  const troubles = OUTCOMES.slice(1).filter(outcome => s.outcomes[outcome]).map(outcome => `${countText(s.outcomes[outcome])} ${outcome}`);
  const examples = s.troubles.map((/** @type {any} */ t) => ` ${t.codelet} #${t.task} (${t.outcome})`);
  const partial = head.from > s.start * 1e9 + 1 || head.until < (s.start + s.makespan) * 1e9 - 1;
  const notices = [
    s.cut && "This trace is cut off: the program had not stopped its runtime. Its whole records are shown.",
    troubles.length && `Tasks: ${troubles.join(", ")}.${examples.length ? ` Among them:${examples}.` : ""}`,
    s.round_trips.data && `Waits moved the same data up to ${countText(s.round_trips.waits)} times, which took ` +
      `${sizeText(s.round_trips.bytes)} of repeated copies. heddle_wait_in_place() leaves data on the devices.`,
    partial && `The chart holds only the time from ${durationText(head.from)} to ${durationText(head.until)}` +
      `${head.shortened ? ", as a page has no room for more. --from and --until choose another part" : ""}.`,
  ].filter(Boolean);
  byId("notices").append(...notices.map(text => make("p", {}, text)));
}

/** @param {Recording} rec */
function showIdleTime(rec) {
  const { workers, makespan } = rec.summary, keys = [{ key: "busy", name: "busy", colour: BUSY, hint: "" }, ...CAUSES];
  /** @type {number[][]} */
  const times = workers.map((/** @type {any} */ worker) => [worker.busy, ...CAUSES.map(({ key }) => worker.idle[key])]);
  const means = keys.map((_, k) => times.reduce((sum, row) => sum + row[k], 0) / times.length);
  const rowOf = (/** @type {Node|string} */ title, /** @type {number[]} */ parts) => [title, stackedBar(keys.map(({ colour, name }, k) =>
    ({ colour, share: parts[k] / makespan, hint: `${name}: ${secondsText(parts[k])}, ${percentText(parts[k], makespan)}` }))),
  percentText(parts[0], makespan)];
  byId("idle").append(
    make("div", { className: "legend" }, ...keys.map(({ colour, name, hint }, k) => keyed(colour, `${name} ${percentText(means[k], makespan)}`, hint))),
    fillTable(make("table", {}), ["worker", "", "busy"],
      [rowOf("all", means), ...times.map((parts, i) => rowOf(
        make("span", { title: workers[i].identity }, rec.ranked(workers[i].rank, workers[i].name)), parts))]));
}

/** @param {Recording} rec */
function showTables(rec) {
  const { codelets, links, memories, makespan, work } = rec.summary;
  const colours = new Map(rec.head.codelets.map((/** @type {any} */ { name, colour }) => [name, colour]));
  const longest = [...codelets].sort((a, b) => b.seconds - a.seconds).slice(0, 200);
  fillTable(byId("codelets"),
    ["codelet", "kind", "tasks", "on the critical path", "total", "of the work", "mean", "min", "max", "GFLOP/s", "mean error of predictions"],
    longest.map(c => [keyed(colours.get(c.name), c.name), c.kind, countText(c.tasks), countText(c.critical_tasks), secondsText(c.seconds),
      percentText(c.seconds, work), ...[c.mean, c.min, c.max].map(secondsText), c.gflops ? threeDigits(c.gflops) : "-",
      c.prediction_error === null ? "-" : percentText(c.prediction_error, 1)]));
  fillTable(byId("links"), ["link", "copies", "waited for", "bytes", "busy", "speed"], links.map((/** @type {any} */ l) =>
    [rec.ranked(l.rank, `${l.from} to ${l.to}`), countText(l.copies), countText(l.demanded), sizeText(l.bytes),
      percentText(l.busy, makespan), l.busy ? `${sizeText(l.bytes / l.busy)}/s` : "-"]));
  const used = memories.filter((/** @type {any} */ m) => m.peak);
  fillTable(byId("memories"), ["memory", "peak", "capacity", "evictions", "evicted"], used.map((/** @type {any} */ m) =>
    [rec.ranked(m.rank, m.name), sizeText(m.peak), m.capacity ? sizeText(m.capacity) : "-", countText(m.evictions), sizeText(m.evicted_bytes)]));
  byId("links").parentElement.hidden = !links.length;
  byId("memories").parentElement.hidden = !used.length;
}

/** Predicted against actual durations, on logarithmic axes. */
class Scatter {
  /** @param {Recording} rec */
  constructor(rec) {
    const { predicted, start, end, track, length } = rec.tasks;
    this.rec = rec;
    this.tasks = groupRows(length, 1, task => predicted[task] > 0 && end[task] > start[task] && track[task] >= 0 ? 0 : -1)[0];
    this.actual = gather(this.tasks, task => Math.log10(end[task] - start[task]));
    this.predicted = gather(this.tasks, task => Math.log10(predicted[task]));
    const extreme = (/** @type {(a: number, b: number) => number} */ pick) =>
      this.actual.reduce((so, value, i) => pick(so, pick(value, this.predicted[i])), this.actual[0]);
    this.low = Math.floor(extreme(Math.min) - 0.05);
    this.high = Math.ceil(extreme(Math.max) + 0.05);
    /** @type {Map<number, number>} one task for each dot, by its place */
    this.dots = new Map();
    const errors = gather(this.tasks, task => Math.abs(predicted[task] / (end[task] - start[task]) - 1)).sort();
    byId("scatter").hidden = !errors.length;
    byId("scatter-note").textContent = !errors.length ? "No task in this trace has a prediction."
      : `${countText(errors.length)} tasks have a prediction. The median error is ${percentText(errors[errors.length >> 1], 1)}. Click a dot to see its task.`;
  }

  draw() {
    if (!this.tasks.length) return;
    const painter = new CanvasPainter(byId("scatter"), 300), left = 64, right = painter.width - 24, bottom = 264;
    const xOf = (/** @type {number} */ log) => left + (right - left) * (log - this.low) / (this.high - this.low);
    const yOf = (/** @type {number} */ log) => bottom - (bottom - 20) * (log - this.low) / (this.high - this.low);
    for (let decade = this.low; decade <= this.high; decade++) {
      painter.box(Math.round(xOf(decade)), 20, 1, bottom - 20, RULE);
      painter.box(left, Math.round(yOf(decade)), right - left, 1, RULE);
      painter.text(durationText(10 ** decade), xOf(decade), bottom + 12, QUIET, "center");
      painter.text(durationText(10 ** decade), left - 6, yOf(decade), QUIET, "end");
    }
    painter.text("predicted", (left + right) / 2, bottom + 28, INK, "center");
    painter.text("actual", left - 6, 6, INK, "end");
    painter.line([left, bottom, right, 20], QUIET);
    this.dots.clear();
    this.tasks.forEach((task, i) => this.dots.set((xOf(this.predicted[i]) & ~1) << 16 | yOf(this.actual[i]) & ~1, task));
    for (const [place, task] of this.dots)
      painter.box((place >> 16) - 1, (place & 0xffff) - 1, 4, 4, `${this.rec.head.codelets[this.rec.tasks.codelet[task]].colour}a0`);
  }

  /** @param {number} x @param {number} y @returns {number} the task of the nearest dot, or -1 */
  taskNear(x, y) {
    let nearest = 10, found = -1;
    for (const [place, task] of this.dots) {
      const distance = Math.hypot((place >> 16) + 1 - x, (place & 0xffff) + 1 - y);
      if (distance < nearest) [nearest, found] = [distance, task];
    }
    return found;
  }
}
