// The Gantt chart, with memory and ready tasks on the same axis, and the strip that shows the whole run.

const AXIS_HEIGHT = 22, OVERVIEW_HEIGHT = 34, MOST_ARROWS = 400, DIMMED = "#b4bcc6";
const COPY_KEYS = [{ colour: "#7fa6bd", name: "copy ahead of need" }, { colour: "#c9584f", name: "copy that a task waited for" }];
const ERROR_KEYS = [
  { colour: "#2166ac", name: "under half the prediction", below: 0.5 }, { colour: "#7fb2d6", name: "faster", below: 0.9 },
  { colour: "#9aa5a0", name: "within 10%", below: 1.1 }, { colour: "#ef9a6f", name: "slower", below: 2 },
  { colour: "#b2182b", name: "over twice", below: Infinity }, { colour: DIMMED, name: "no prediction", below: NaN },
];
const ORDER_KEYS = ["#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#8fc93a", "#d4c21b", "#f08c1d"]
  .map((colour, i) => ({ colour, name: i === 0 ? "first" : i === 7 ? "last" : "" }));

/** @type {Record<string, {keys: (rec: Recording) => any[], pick: (rec: Recording, task: number) => number}>} */
const COLOURINGS = {
  codelet: { keys: rec => rec.head.codelets, pick: (rec, task) => rec.tasks.codelet[task] },
  wait: {
    keys: () => [{ colour: DIMMED, name: "none" }, ...CAUSES.slice(2, 7)],
    pick({ stages }, task) {
      const waits = [0, ...[2, 3, 4, 5, 6].map(stage => stages[stage][task] - stages[stage - 1][task])];
      return waits.indexOf(Math.max(...waits));
    },
  },
  error: {
    keys: () => ERROR_KEYS,
    pick: ({ tasks: { start, end, predicted } }, task) => !predicted[task] ? ERROR_KEYS.length - 1
      : ERROR_KEYS.findIndex(key => (end[task] - start[task]) / predicted[task] < key.below),
  },
  order: { keys: () => ORDER_KEYS, pick: ({ tasks }, task) => Math.floor(ORDER_KEYS.length * task / tasks.length) },
};

class Chart {
  /** @param {Recording} rec @param {Line[]} tracks @param {Line[]} others */
  constructor(rec, tracks, others) {
    this.rec = rec;
    this.tracks = tracks;
    this.lines = stackLines([...tracks, ...others]);
    this.tops = this.lines.map(line => line.top);
    this.messageLines = others.filter(line => line.kind === "messages");
    const last = this.lines[this.lines.length - 1], { tasks, messages } = rec;
    this.fullHeight = AXIS_HEIGHT + last.top + last.height + 2;
    const longestName = this.lines.reduce((most, line) => Math.max(most, line.name.length), 0);
    this.left = Math.min(240, Math.ceil(14 + LETTER_WIDTH * longestName));
    this.critical = new Spans(groupRows(tasks.length, 1, row => tasks.critical[row] - 1)[0], tasks.start, tasks.end);
    this.flights = groupRows(messages.length, 1, () => 0)[0].sort((a, b) => messages.start[a] - messages.start[b]);

    this.first = this.from = rec.head.from;
    this.last = this.until = Math.max(rec.head.until, this.first + 1);
    this.width = 1;
    this.scroll = 0;
    this.colouring = COLOURINGS.codelet;
    this.keys = this.colouring.keys(rec);
    this.show = { critical: false, idle: true, messages: true };
    /** @type {Uint8Array|null} the tasks that a search found */
    this.matches = null;
    /** @type {{task: number, predecessors: number[], successors: number[]}|null} */
    this.selection = null;
    /** @type {number[]} how busy the workers are at each pixel of the overview, up to 1 */
    this.activity = [];
  }

  /** @returns {number} the time that a pixel covers */
  get grain() { return (this.until - this.from) / (this.width - this.left); }
  /** @param {number} time @returns {number} */
  xOf(time) { return this.left + (time - this.from) / this.grain; }
  /** @param {number} x @returns {number} */
  timeAt(x) { return this.from + (x - this.left) * this.grain; }
  /** @param {Line} line @returns {number} */
  yOf(line) { return AXIS_HEIGHT + line.top - this.scroll; }

  /** @param {number} y @returns {Line|undefined} */
  lineAt(y) {
    const line = this.lines[countUpTo(this.tops, y + this.scroll - AXIS_HEIGHT) - 1];
    return y >= AXIS_HEIGHT && line && y < this.yOf(line) + line.height ? line : undefined;
  }

  /** Moves the view, and keeps it inside the run. @param {number} from @param {number} length */
  view(from, length) {
    length = Math.min(Math.max(length, 20, this.last * 1e-12), this.last - this.first);
    this.from = Math.max(this.first, Math.min(from, this.last - length));
    this.until = this.from + length;
  }

  /** @param {number} factor under 1 to zoom in @param {number} [time] stays where it is */
  zoom(factor, time = (this.from + this.until) / 2) {
    const share = (time - this.from) / (this.until - this.from);
    this.view(this.from, (this.until - this.from) * factor);
    const length = this.until - this.from;
    this.view(time - share * length, length);
  }

  /** @param {number} task @returns {Line|undefined} */
  lineOf(task) {
    return this.tracks[this.rec.tasks.track[task]] ?? this.messageLines[this.rec.tasks.source[task]];
  }

  /** @param {number} task @returns {string} */
  taskColour(task) {
    const { tasks } = this.rec;
    if ((this.matches && !this.matches[task]) || (this.show.critical && !tasks.critical[task])) return DIMMED;
    return OUTCOMES[tasks.outcome[task]] === "failed" ? RED : this.keys[this.colouring.pick(this.rec, task)].colour;
  }

  /** @param {Spans} spans @param {number} time in a gap @returns {number} the index of its cause */
  idleCause(spans, time) {
    const next = spans.rows[spans.after(time)];
    if (next === undefined) return CAUSES.length - 1;
    let stage = 0;
    while (stage < CAUSES.length - 2 && this.rec.stages[stage][next] <= time) stage++;
    return stage;
  }

  /**
   * Draws a bar for each pixel, and joins neighbours that are alike.
   * @param {Painter} painter @param {number} bottom
   * @param {(from: number, until: number) => [number, string]} barOf its height and colour
   */
  drawColumns(painter, bottom, barOf) {
    const { grain } = this;
    let since = this.left, height = 0, colour = "";
    for (let x = this.left, time = this.from; x < this.width + 1; x++, time += grain) {
      const [nextHeight, nextColour] = x < this.width ? barOf(time, time + grain) : [0, ""];
      if (nextHeight === height && nextColour === colour) continue;
      if (height) painter.box(since, bottom - height, x - since, height, colour);
      [since, height, colour] = [x, nextHeight, nextColour];
    }
  }

  /**
   * Spans that are wide enough are boxes. Elsewhere a pixel's bar is as high as the line was busy.
   * @param {Painter} painter @param {Line} line @param {Spans} spans
   */
  drawSpans(painter, line, spans) {
    const { rec, grain } = this, top = this.yOf(line) + 1, height = line.height - 2, isTasks = line.kind === "tasks";
    const colourOf = (/** @type {number} */ row) => isTasks ? this.taskColour(row) : COPY_KEYS[rec.copies.demanded[row]].colour;
    if (isTasks && this.show.idle && !line.track.level) {
      const tints = CAUSES.map(cause => `${cause.colour}48`);
      this.drawColumns(painter, top + height, (from, until) => {
        const i = spans.after(from), gap = spans.start[i] < from ? spans.end[i] : from;
        return gap >= until ? [0, ""] : [height, tints[this.idleCause(spans, gap)]];
      });
    }
    /** @type {number[]} */
    const wide = [];
    this.drawColumns(painter, top + height, (from, until) => {
      const first = spans.after(from), last = spans.after(until);
      let before = spans.busyUntil(from), after = spans.busyUntil(until);
      for (const i of first === last ? [first] : [first, last]) {
        if (!(spans.end[i] - spans.start[i] >= 1.5 * grain && spans.start[i] < until)) continue;
        if (wide[wide.length - 1] !== i) wide.push(i);
        if (i === last) after = spans.busyBefore[i];
        if (i === first) before = spans.busyBefore[i + 1];
      }
      if (after <= before) return [0, ""];
      return [Math.max(2, Math.round(height * (after - before) / grain)), colourOf(spans.rowAtBusy((before + after) / 2))];
    });
    for (const i of wide) {
      const x = Math.max(this.xOf(spans.start[i]), this.left), width = Math.min(this.xOf(spans.end[i]), this.width + 1) - x;
      const row = spans.rows[i], colour = colourOf(row);
      painter.box(x, top, width > 5 ? width - 0.7 : width, height, colour);
      if (width > 40 && height >= 10) {
        const name = isTasks ? rec.taskName(row) : rec.datumName(line.source, rec.copies.datum[row]);
        painter.text(fitted(name, width - 6), x + 3, top + height / 2, colour === DIMMED ? INK : "#ffffff");
      }
    }
  }

  /** @param {Painter} painter @param {Line} line @param {Steps} steps */
  drawLevel(painter, line, steps) {
    const top = this.yOf(line), { ceiling = 1, evictions } = line, colour = evictions ? "#9db8d9" : "#8fc7b5";
    this.drawColumns(painter, top + line.height, (from, until) =>
      [Math.ceil((line.height - 8) * steps.most(from, until) / ceiling), colour]);
    if (evictions?.length)
      this.drawColumns(painter, top + 7, (from, until) => [countUpTo(evictions, until) > countUpTo(evictions, from) ? 5 : 0, RED]);
    painter.box(this.left, top + 8, this.width, 0.5, QUIET);
    painter.text(line.amountText?.(ceiling) ?? "", this.left + 4, top + 16, INK);
  }

  /** @param {Painter} painter */
  drawMessages(painter) {
    const { start, end, from, to } = this.rec.messages;
    const inView = this.flights.filter(row => start[row] <= this.until && end[row] >= this.from);
    const stride = Math.ceil(inView.length / MOST_ARROWS), colour = inView.length > 60 ? `${INK}50` : `${INK}b0`;
    const middle = (/** @type {number} */ source) => this.yOf(this.messageLines[source]) + 8;
    for (let i = 0; i < inView.length; i += stride) {
      const row = inView[i];
      drawArrow(painter, [this.xOf(start[row]), middle(from[row]), this.xOf(end[row]), middle(to[row])], colour);
    }
    if (stride > 1) painter.text(`one message in ${stride} is drawn`, this.width - 4, AXIS_HEIGHT + 8, INK, "end");
  }

  /** @param {Painter} painter */
  drawCriticalPath(painter) {
    const { critical } = this, points = [];
    for (let i = Math.max(critical.after(this.from) - 1, 0); i < critical.rows.length;) {
      const line = this.lineOf(critical.rows[i]);
      for (const time of line ? [critical.start[i], critical.end[i]] : [])
        points.push(Math.max(-1e4, Math.min(1e4, this.xOf(time))), line ? this.yOf(line) + line.height - 3 : 0);
      if (critical.start[i] > this.until) break;
      i = Math.max(i + 1, critical.after(critical.end[i] + 2 * this.grain) - 1);
    }
    painter.line(points, RED, 1.5);
  }

  /** @param {Painter} painter @param {{task: number, predecessors: number[], successors: number[]}} selection */
  drawSelection(painter, { task, predecessors, successors }) {
    const { start, end, ready } = this.rec.tasks;
    const outline = (/** @type {number} */ row, /** @type {string} */ colour) => {
      const line = row < 0 ? undefined : this.lineOf(row);
      if (!line) return NaN;
      const [x0, x1] = [start[row], end[row]].map(time => Math.max(-9, Math.min(this.width + 9, this.xOf(time))));
      const y0 = this.yOf(line) + 1, y1 = y0 + line.height - 2;
      painter.line([x0, y0, x1, y0, x1, y1, x0, y1, x0, y0], colour, 2);
      return (y0 + y1) / 2;
    };
    const y = outline(task, INK);
    for (const row of predecessors.slice(0, MOST_ARROWS))
      drawArrow(painter, [this.xOf(end[row]), outline(row, INK), this.xOf(start[task]), y], INK);
    for (const row of successors.slice(0, MOST_ARROWS))
      drawArrow(painter, [this.xOf(end[task]), y, this.xOf(start[row]), outline(row, BLUE)], BLUE);
    const line = this.lineOf(task), since = Math.max(this.xOf(ready[task]), 0);
    if (line && since < this.xOf(start[task]))
      painter.box(since, this.yOf(line) + line.height - 3, Math.min(this.xOf(start[task]), this.width) - since, 3, INK);
  }

  /** @returns {{step: number, times: number[]}} */
  ticks() {
    const least = Math.max(this.grain * 110, 1), decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find(factor => decade * factor >= least) ?? 10), times = [];
    for (let tick = Math.ceil(this.from / step); tick * step <= this.until; tick++) times.push(tick * step);
    return { step, times };
  }

  /** @param {Painter} painter @param {number} scroll */
  draw(painter, scroll) {
    this.width = Math.max(painter.width, this.left + 1);
    this.scroll = scroll;
    const { step, times } = this.ticks();
    const visible = this.lines.filter(line => this.yOf(line) + line.height > 0 && this.yOf(line) < painter.height);
    for (const time of times) painter.box(Math.round(this.xOf(time)), 0, 1, this.fullHeight, RULE);
    for (const line of visible) {
      if (line.spans) this.drawSpans(painter, line, line.spans);
      else if (line.steps) this.drawLevel(painter, line, line.steps);
      else painter.box(this.left, this.yOf(line) + 8, this.width, 1, "#c3c9d0");
    }
    if (this.show.messages) this.drawMessages(painter);
    if (this.show.critical) this.drawCriticalPath(painter);
    if (this.selection) this.drawSelection(painter, this.selection);

    painter.box(0, 0, this.left, this.fullHeight, "#ffffff");
    for (const line of visible)
      painter.text(fitted(line.name, this.left - 8), this.left - 8, this.yOf(line) + line.height / 2, line.kind === "tasks" ? INK : QUIET, "end");
    painter.box(0, 0, this.width, AXIS_HEIGHT, "#ffffff");
    for (const time of times) {
      painter.box(Math.round(this.xOf(time)), AXIS_HEIGHT - 6, 1, 6, QUIET);
      if (this.xOf(time) < this.width - 30) painter.text(momentText(time, step, this.until), this.xOf(time), 9, QUIET, "center");
    }
  }

  /** @param {Painter} painter */
  drawOverview(painter) {
    const pixels = Math.max(Math.floor(painter.width - this.left), 1), grain = (this.last - this.first) / pixels;
    if (this.activity.length !== pixels) {
      const lanes = this.tracks.filter(line => line.kind === "tasks" && !line.track.level);
      const done = Array.from({ length: pixels + 1 }, (_, x) =>
        lanes.reduce((sum, line) => sum + (line.spans?.busyUntil(this.first + x * grain) ?? 0), 0));
      const busy = done.slice(1).map((until, x) => until - done[x]), most = Math.max(...busy) || 1;
      this.activity = busy.map(time => time / most);
    }
    const height = painter.height - 6, [x0, x1] = [this.from, this.until].map(time => this.left + (time - this.first) / grain);
    painter.box(this.left, 1, pixels, height, "#f3f4f6");
    this.activity.forEach((share, x) => painter.box(this.left + x, 1 + height * (1 - share), 1, height * share, "#a9b6c3"));
    painter.box(x0, 1, Math.max(x1 - x0, 1), height, `${BLUE}28`);
    painter.line([x0, 1, x1, 1, x1, 1 + height, x0, 1 + height, x0, 1], BLUE);
    painter.text("whole run", this.left - 8, 1 + height / 2, QUIET, "end");
  }

  /** @returns {{colour: string, name: string, hint?: string}[]} what the colours now in use mean */
  legend() {
    const ran = new Set(this.rec.summary.codelets.map((/** @type {any} */ codelet) => codelet.name));
    return [
      ...this.keys.filter(key => this.colouring !== COLOURINGS.codelet || ran.has(key.name)).slice(0, 60),
      ...this.rec.copies.length ? COPY_KEYS : [],
      ...this.rec.summary.outcomes.failed ? [{ colour: RED, name: "failed" }] : [],
      ...this.rec.evictions.length ? [{ colour: RED, name: "eviction" }] : [],
    ];
  }

  /** @returns {string} the present view with all its lines, and a legend */
  svg() {
    const idle = this.show.idle ? CAUSES.map(({ colour, name }) => ({ colour: `${colour}48`, name: `idle: ${name}` })) : [];
    let x = this.left, y = this.fullHeight + 14;
    const keys = [...this.legend(), ...idle].map(({ colour, name }) => {
      const text = fitted(name, 200), width = 28 + text.length * LETTER_WIDTH;
      if (x + width > this.width) [x, y] = [this.left, y + 16];
      x += width;
      return { colour, text, x: x - width, y };
    });
    const painter = new SvgPainter(this.width, y + 12), { scroll } = this;
    this.draw(painter, 0);
    this.scroll = scroll;
    for (const key of keys) {
      painter.box(key.x, key.y - 5, 10, 10, key.colour);
      painter.text(key.text, key.x + 14, key.y, INK);
    }
    return painter.source();
  }
}
