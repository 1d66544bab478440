// Loads the recording, and ties the pointer, the keys and the toolbar to the chart.

class Page {
  /** @param {Chart} chart @param {Scatter} scatter */
  constructor(chart, scatter) {
    this.chart = chart;
    this.scatter = scatter;
    this.frame = 0;
    this.addressTimer = 0;
    /** @type {{x: number, y: number, from: number, scroll: number, ranging: boolean, moved: number}|null} */
    this.drag = null;
    byId("extent").style.height = `${chart.fullHeight}px`;
    byId("messages-choice").hidden = !chart.rec.messages.length;
    this.listenToChart(byId("chart"));
    this.listenToOverview(byId("overview"));
    this.listenToToolbar();
    byId("scatter").onclick = (/** @type {MouseEvent} */ event) => {
      const task = scatter.taskNear(event.offsetX, event.offsetY);
      if (task < 0) return;
      this.goTo(task);
      byId("timeline").scrollIntoView();
    };
    byId("scroller").onscroll = () => this.redraw();
    addEventListener("keydown", event => this.press(event));
    addEventListener("resize", () => { this.redraw(); scatter.draw(); });
    this.readAddress();
    this.draw();
    scatter.draw();
  }

  draw() {
    const { chart, drag } = this, scroller = byId("scroller");
    const painter = new CanvasPainter(byId("chart"), scroller.clientHeight);
    chart.draw(painter, scroller.scrollTop);
    chart.drawOverview(new CanvasPainter(byId("overview"), OVERVIEW_HEIGHT));
    if (drag?.ranging) {
      painter.box(drag.x, 0, drag.moved, painter.height, `${BLUE}28`);
      painter.text(durationText(Math.abs(drag.moved) * chart.grain), drag.x + drag.moved / 2, AXIS_HEIGHT + 8, INK, "center");
    }
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.writeAddress(), 300);
  }

  /** The address keeps the view, so that a reload or a link comes back to it. */
  writeAddress() {
    const { from, until, selection } = this.chart;
    history.replaceState(null, "", `#from=${Math.round(from)}&until=${Math.round(until)}${selection ? `&task=${selection.task}` : ""}`);
  }

  readAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    const [from, until, task] = ["from", "until", "task"].map(name => parseInt(given.get(name) ?? "", 10));
    if (from < until) this.chart.view(from, until - from);
    this.select(task < this.chart.rec.tasks.length ? task : -1);
  }

  /** The nearest neighbour in time comes first. @param {number} task or -1 */
  select(task) {
    const { rec } = this.chart, { start, finished, internal } = rec.tasks;
    this.chart.selection = task < 0 ? null : {
      task,
      predecessors: rec.predecessors(task).sort((a, b) => (finished[b] ?? 0) - (finished[a] ?? 0)),
      successors: rec.successors(task).sort((a, b) => internal[a] - internal[b] || (start[a] ?? 0) - (start[b] ?? 0)),
    };
    showDetails(this.chart, other => this.goTo(other));
    this.redraw();
  }

  /** Selects a task and brings it into view. @param {number} [task] @param {boolean} [closely] */
  goTo(task = -1, closely = false) {
    if (task < 0) return;
    const { chart } = this, start = chart.rec.tasks.start[task], end = chart.rec.tasks.end[task], line = chart.lineOf(task);
    const tooSmall = end > start && end - start < 2 * chart.grain;
    const length = closely ? 8 * (end - start) : tooSmall ? 60 * (end - start) : chart.until - chart.from;
    if (closely || tooSmall || start < chart.from || end > chart.until) chart.view((start + end - length) / 2, length);
    const scroller = byId("scroller");
    if (line && (line.top < scroller.scrollTop || chart.yOf(line) + line.height > scroller.clientHeight))
      scroller.scrollTop = line.top - scroller.clientHeight / 2;
    this.select(task);
  }

  /** @param {HTMLCanvasElement} canvas */
  listenToChart(canvas) {
    const { chart } = this;
    canvas.addEventListener("wheel", event => {
      if (event.offsetX < chart.left) return; // over the names, the wheel scrolls
      event.preventDefault();
      const scale = event.deltaMode ? 30 : 1;
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) chart.view(chart.from + event.deltaX * scale * chart.grain, chart.until - chart.from);
      else chart.zoom(1.003 ** (event.deltaY * scale), chart.timeAt(event.offsetX));
      byId("tip").hidden = true;
      this.redraw();
    }, { passive: false });
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = { x: event.offsetX, y: event.offsetY, from: chart.from, scroll: chart.scroll, ranging: event.shiftKey, moved: 0 };
    };
    canvas.onpointermove = event => this.move(event);
    canvas.onpointerup = event => {
      const { drag } = this;
      this.drag = null;
      if (drag && Math.hypot(drag.moved, event.offsetY - drag.y) < 4) this.select(taskUnder(chart, drag.x, drag.y));
      else if (drag?.ranging) chart.view(chart.timeAt(Math.min(drag.x, event.offsetX)), Math.abs(drag.moved) * chart.grain);
      this.redraw();
    };
    canvas.onpointercancel = () => { this.drag = null; };
    canvas.onpointerleave = () => { byId("tip").hidden = true; };
    canvas.ondblclick = event => this.goTo(taskUnder(chart, event.offsetX, event.offsetY), true);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { chart, drag } = this, tip = byId("tip");
    tip.textContent = drag ? "" : tipAt(chart, event.offsetX, event.offsetY);
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 16}px`;
    if (!drag) return;
    drag.moved = event.offsetX - drag.x;
    if (!drag.ranging) {
      chart.view(drag.from - drag.moved * chart.grain, chart.until - chart.from);
      byId("scroller").scrollTop = drag.scroll - (event.offsetY - drag.y);
    }
    this.redraw();
  }

  /** @param {HTMLCanvasElement} canvas */
  listenToOverview(canvas) {
    const { chart } = this;
    canvas.onpointerdown = canvas.onpointermove = event => {
      if (!event.buttons) return;
      canvas.setPointerCapture(event.pointerId);
      const length = chart.until - chart.from, share = (event.offsetX - chart.left) / (canvas.clientWidth - chart.left);
      chart.view(chart.first + share * (chart.last - chart.first) - length / 2, length);
      this.redraw();
    };
  }

  listenToToolbar() {
    const { chart } = this;
    for (const [id, factor] of Object.entries({ "zoom-in": 0.5, "zoom-out": 2, "zoom-all": Infinity }))
      byId(id).onclick = () => { chart.zoom(factor); this.redraw(); };
    const readChoices = () => {
      chart.colouring = COLOURINGS[byId("colouring").value];
      chart.keys = chart.colouring.keys(chart.rec);
      chart.show = { critical: byId("show-critical").checked, idle: byId("show-idle").checked, messages: byId("show-messages").checked };
      byId("legend").replaceChildren(...chart.legend().map(key => keyed(key.colour, key.name, key.hint)));
      byId("idle-legend").hidden = !chart.show.idle;
      this.redraw();
    };
    byId("idle-legend").append("Idle for:", ...CAUSES.map(cause => keyed(`${cause.colour}48`, cause.name, cause.hint)));
    byId("toolbar").onchange = readChoices;
    readChoices();
    byId("search").oninput = () => this.search(byId("search").value.trim().toLowerCase());
    byId("save").onclick = () => {
      const href = URL.createObjectURL(new Blob([chart.svg()], { type: "image/svg+xml" }));
      make("a", { href, download: "trace.svg" }).click();
    };
  }

  /** @param {string} words in lower case: part of a label or codelet, an outcome, or # and a task's number */
  search(words) {
    const { tasks, head } = this.chart.rec, serial = /^#\d+$/.test(words) ? Number(words.slice(1)) : -1;
    const codelets = head.codelets.map((/** @type {any} */ { name }) => name.toLowerCase().includes(words));
    const outcome = OUTCOMES.indexOf(words), matches = new Uint8Array(tasks.length);
    let count = 0;
    for (let task = 0; words && task < tasks.length; task++)
      count += matches[task] = Number(codelets[tasks.codelet[task]] || tasks.serial[task] === serial ||
        tasks.outcome[task] === outcome || tasks.label[task].toLowerCase().includes(words));
    this.chart.matches = words ? matches : null;
    byId("found").textContent = words ? `${countText(count)} found` : "";
    this.redraw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { chart } = this, { selection, matches } = chart, length = chart.until - chart.from;
    const typing = event.target === byId("search") || event.target === byId("colouring");
    if (event.ctrlKey || event.metaKey || event.altKey || (typing && event.key !== "Enter")) return;
    if (event.key === "Enter" && event.target instanceof HTMLButtonElement) return;
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => chart.zoom(0.5), "=": () => chart.zoom(0.5), "-": () => chart.zoom(2), "0": () => chart.zoom(Infinity),
      ArrowLeft: () => chart.view(chart.from - length / 5, length), ArrowRight: () => chart.view(chart.from + length / 5, length),
      p: () => this.goTo(selection?.predecessors[0]), s: () => this.goTo(selection?.successors[0]),
      Escape: () => this.select(-1),
      Enter: () => {
        const next = matches?.indexOf(1, (selection?.task ?? -1) + 1) ?? -1;
        this.goTo(next < 0 ? matches?.indexOf(1) : next);
      },
    };
    actions[event.key]?.();
    this.redraw();
  }
}

/** @returns {Promise<Page>} */
async function load() {
  let breathed = performance.now();
  /** Lets the browser show progress and take input. @param {number} fraction */
  const breathe = async fraction => {
    if (performance.now() - breathed < 80) return;
    byId("status").textContent = `Loading ${Math.round(100 * fraction)}%`;
    await new Promise(resolve => {
      const { port1, port2 } = new MessageChannel(); // a timer would be slowed in a hidden tab
      port1.onmessage = resolve;
      port2.postMessage(0);
    });
    breathed = performance.now();
  };
  const rec = await Recording.read(fraction => breathe(0.7 * fraction));
  showHeading(rec);
  await breathe(0.7);
  const tracks = trackLines(rec);
  await breathe(0.8);
  const chart = new Chart(rec, tracks, [...messageLines(rec), ...memoryLines(rec), readyLine(rec)]);
  await breathe(0.9);
  showIdleTime(rec);
  showTables(rec);
  const scatter = new Scatter(rec);
  await breathe(1);
  byId("status").hidden = true;
  document.querySelector("main")?.removeAttribute("hidden");
  return new Page(chart, scatter);
}

const loading = load();
loading.catch(error => Object.assign(byId("status"), { hidden: false, textContent: `This page cannot be shown: ${error}` }));
