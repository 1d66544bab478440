// What the side panel says about a task, and the tip about whatever is under the pointer.

const MOST_LISTED = 50;
const HELP = [
  ["Zoom", "wheel, + and \u2212"], ["Zoom to a range", "shift and drag"], ["Zoom to a task", "double click"],
  ["Move", "drag, \u2190 and \u2192"], ["Show everything", "0"], ["Dependencies", "click a task"],
  ["Last predecessor", "p"], ["First successor", "s"], ["Next match", "enter"], ["Clear", "escape"],
];

/** @param {string} title @param {(Node|string)[][]} rows @returns {HTMLElement[]} */
function detailBlock(title, rows) {
  return rows.length ? [make("h3", {}, title), fillTable(make("table", {}), [], rows)] : [];
}

/** @param {Recording} rec @param {number} task @returns {string[][]} */
function runRows(rec, task) {
  const t = rec.tasks, duration = t.end[task] - t.start[task], track = rec.head.tracks[t.track[task]];
  const outcome = OUTCOMES[t.outcome[task]], ended = outcome !== "unfinished";
  return [
    ["task", `#${t.serial[task]}${t.internal[task] ? ", Heddle's own" : ""}`],
    ["outcome", outcome],
    t.parent[task] && ["child of", `#${t.parent[task]}`],
    track && ["worker", rec.sourced(track.source, track.name)],
    t.width[task] > 1 && ["cores", countText(t.width[task])],
    [ended ? "start" : "submitted", momentText(t.start[task], Math.max(duration / 100, 10))],
    ended && ["duration", durationText(duration)],
    t.predicted[task] && ["predicted", durationText(t.predicted[task])],
    t.finished[task] > t.end[task] && ["finished later by", durationText(t.finished[task] - t.end[task])],
    t.flops[task] && duration && ["GFLOP/s", threeDigits(t.flops[task] / duration)],
    t.batch[task] > 1 && ["in a batch of", countText(t.batch[task])],
    t.critical[task] && ["critical path", "on it"],
  ].filter(Boolean);
}

/** @param {Recording} rec @param {number} task @returns {string[][]} */
function memberRows(rec, task) {
  const { track, start, end } = rec.members;
  return rec.membersOf(task).slice(0, MOST_LISTED).map(row => {
    const { source, name } = rec.head.tracks[track[row]];
    return [rec.sourced(source, name), durationText(end[row] - start[row])];
  });
}

/** @param {Recording} rec @param {number} task @returns {string[][]} */
function decisionRows(rec, task) {
  const t = rec.tasks, queue = rec.head.queues[t.queue[task]];
  return !queue ? [] : [
    ["queue", `${queue}${t.early[task] ? ", early" : ""}`], ["key", String(t.key[task])],
    ["priority", String(t.priority[task])], ["cost", durationText(t.deciding[task])],
  ];
}

/** @param {Recording} rec @param {number} task @returns {(Node|string)[][]} */
function waitRows({ stages }, task) {
  return CAUSES.slice(1, -1).flatMap(({ colour, name, hint }, i) => {
    const wait = stages[i + 1][task] - stages[i][task];
    return wait > 0 ? [[keyed(colour, name, hint), durationText(wait)]] : [];
  });
}

/** @param {Recording} rec @param {number} task @returns {string[][]} */
function dataRows(rec, task) {
  const { datum, mode, bytes } = rec.accesses, rows = [];
  for (let i = rec.firstAccess[task]; i < rec.firstAccess[task + 1] && rows.length < MOST_LISTED; i++)
    rows.push([rec.datumName(rec.tasks.source[task], datum[i]), ["scratch", "read", "write", "update"][mode[i]], sizeText(bytes[i])]);
  return rows;
}

/**
 * @param {Recording} rec @param {string} title @param {number[]} tasks
 * @param {(task: number) => number} gapOf its distance in time @param {(task: number) => void} goTo
 * @returns {HTMLElement[]}
 */
function neighbourBlock(rec, title, tasks, gapOf, goTo) {
  /** @type {(Node|string)[][]} */
  const rows = tasks.filter(task => task >= 0).slice(0, MOST_LISTED).map(task => [
    make("button", { className: "link", onclick: () => goTo(task) }, rec.taskName(task)),
    OUTCOMES[rec.tasks.outcome[task]] === "done" ? durationText(Math.max(gapOf(task), 0)) : OUTCOMES[rec.tasks.outcome[task]],
  ]);
  if (rows.length < tasks.length) rows.push([`and ${countText(tasks.length - rows.length)} more`, ""]);
  return detailBlock(`${title} (${countText(tasks.length)}), and the gap`, rows);
}

/** @param {Chart} chart @param {(task: number) => void} goTo */
function showDetails({ rec, selection }, goTo) {
  if (!selection) {
    byId("details").replaceChildren(make("h2", {}, "No task selected"), ...detailBlock("Controls", HELP));
    return;
  }
  const { task, predecessors, successors } = selection, { start, finished } = rec.tasks;
  byId("details").replaceChildren(
    make("h2", {}, keyed(rec.head.codelets[rec.tasks.codelet[task]].colour, rec.taskName(task))),
    fillTable(make("table", {}), [], runRows(rec, task)),
    ...detailBlock("Stood by", memberRows(rec, task)),
    ...detailBlock("Waited for", waitRows(rec, task)),
    ...neighbourBlock(rec, "Predecessors", predecessors, other => start[task] - finished[other], goTo),
    ...neighbourBlock(rec, "Successors", successors, other => start[other] - finished[task], goTo),
    ...detailBlock("The policy's decision", decisionRows(rec, task)),
    ...detailBlock("Data", dataRows(rec, task)));
}

/** @param {Chart} chart @param {number} x @param {number} y @returns {number} the task there, or -1 */
function taskUnder(chart, x, y) {
  const line = chart.lineAt(y), time = chart.timeAt(x), { messages } = chart.rec;
  if (x < chart.left || !line) return -1;
  if (line.kind === "tasks") return line.spans?.rowNear(time, 2 * chart.grain) ?? -1;
  let nearest = 6 * chart.grain, id = -1;
  for (let row = 0; line.kind === "messages" && row < messages.length; row++) {
    const sends = messages.from[row] === line.source, distance = Math.abs(messages[sends ? "start" : "end"][row] - time);
    if ((sends || messages.to[row] === line.source) && distance < nearest)
      [nearest, id] = [distance, messages[sends ? "send" : "receive"][row]];
  }
  return chart.rec.rowOf(id);
}

/** @param {Chart} chart @param {number} x @param {number} y @returns {string} */
function tipAt(chart, x, y) {
  const { rec, grain } = chart, line = chart.lineAt(y), time = chart.timeAt(x), task = taskUnder(chart, x, y);
  if (!line || x < chart.left) return line?.name ?? "";
  if (task >= 0) return `${rec.taskName(task)}\n${durationText(rec.tasks.end[task] - rec.tasks.start[task])}`;
  if (line.steps) {
    const { evictions = [] } = line, evicted = countUpTo(evictions, time + grain) - countUpTo(evictions, time - grain);
    return `${line.name}: ${line.amountText?.(line.steps.most(time, time + grain))}${evicted ? `\n${evicted} evicted` : ""}`;
  }
  if (!line.spans) return "";
  if (line.kind === "tasks") {
    const cause = CAUSES[chart.idleCause(line.spans, time)], next = line.spans.rows[line.spans.after(time)];
    return `idle: ${cause.name}\n${next === undefined ? "" : `next is ${rec.taskName(next)}, and `}${cause.hint}`;
  }
  const copy = line.spans.rowNear(time, 2 * grain), { datum, bytes, start, end, demanded } = rec.copies;
  return copy < 0 ? "" : `${rec.datumName(line.source, datum[copy])}\n${sizeText(bytes[copy])} in ` +
    `${durationText(end[copy] - start[copy])}\n${COPY_KEYS[demanded[copy]].name}`;
}
