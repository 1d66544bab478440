// The chart is drawn through one of two painters: to a canvas, or to SVG for a paper.

/** @typedef {CanvasPainter|SvgPainter} Painter */

const FONT = "11px sans-serif";

class CanvasPainter {
  /** Sizes and clears the canvas. @param {HTMLCanvasElement} canvas @param {number} height */
  constructor(canvas, height) {
    canvas.style.height = `${height}px`;
    this.width = canvas.clientWidth;
    this.height = height;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = FONT;
    this.context.textBaseline = "middle";
    this.colour = "";
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height @param {string} colour */
  box(x, y, width, height, colour) {
    if (colour !== this.colour) this.context.fillStyle = this.colour = colour;
    this.context.fillRect(x, y, width, height);
  }

  /** @param {number[]} points x and y in turn @param {string} colour @param {number} [width] */
  line(points, colour, width = 1) {
    const { context } = this;
    context.strokeStyle = colour;
    context.lineWidth = width;
    context.lineJoin = "bevel";
    context.beginPath();
    for (let i = 0; i < points.length; i += 2) context.lineTo(points[i], points[i + 1]);
    context.stroke();
  }

  /** @param {string} text @param {number} x @param {number} y @param {string} colour @param {CanvasTextAlign} [align] */
  text(text, x, y, colour, align = "start") {
    this.context.fillStyle = this.colour = colour;
    this.context.textAlign = align;
    this.context.fillText(text, x, y);
  }
}

class SvgPainter {
  /** @param {number} width @param {number} height */
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.root = SvgPainter.element("svg", { width, height, viewBox: `0 0 ${width} ${height}`, style: `font:${FONT}` });
    this.box(0, 0, width, height, "#ffffff");
  }

  /** @param {string} tag @param {Record<string, string|number>} attributes @returns {Element} */
  static element(tag, attributes) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes))
      element.setAttribute(name, typeof value === "number" ? String(Number(value.toFixed(2))) : value);
    return element;
  }

  /** Drawing programs do not all read #rrggbbaa. @param {string} part @param {string} colour @returns {object} */
  static paint(part, colour) {
    const opacity = colour.length > 7 ? { [`${part}-opacity`]: parseInt(colour.slice(7), 16) / 255 } : {};
    return { [part]: colour.slice(0, 7), ...opacity };
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height @param {string} colour */
  box(x, y, width, height, colour) {
    this.root.append(SvgPainter.element("rect", { x, y, width, height, ...SvgPainter.paint("fill", colour) }));
  }

  /** @param {number[]} points @param {string} colour @param {number} [width] */
  line(points, colour, width = 1) {
    this.root.append(SvgPainter.element("polyline", {
      points: points.map(value => value.toFixed(1)).join(" "), fill: "none", "stroke-width": width,
      "stroke-linejoin": "bevel", ...SvgPainter.paint("stroke", colour),
    }));
  }

  /** @param {string} text @param {number} x @param {number} y @param {string} colour @param {string} [align] */
  text(text, x, y, colour, align = "start") {
    const element = SvgPainter.element("text", { x, y: y + 4, fill: colour, "text-anchor": align === "center" ? "middle" : align });
    element.textContent = text.replace(/[\u0000-\u001f\ufffe\uffff]/g, " "); // XML has no such characters
    this.root.append(element);
  }

  /** @returns {string} */
  source() {
    return new XMLSerializer().serializeToString(this.root);
  }
}

const LETTER_WIDTH = 6.2;

/** @param {string} text @param {number} width @returns {string} about as much as fits */
function fitted(text, width) {
  const room = Math.floor(width / LETTER_WIDTH);
  return text.length <= room ? text : `${[...text].slice(0, Math.max(room - 1, 0)).join("")}\u2026`;
}

/** @param {Painter} painter @param {number[]} ends x and y of the tail, then of the head @param {string} colour */
function drawArrow(painter, [x0, y0, x1, y1], colour) {
  // A canvas drops lines that reach too far outside it.
  const within = (/** @type {number} */ x) => Math.max(-1e4, Math.min(1e4, x));
  const point = (/** @type {number} */ x, /** @type {number} */ y) =>
    within(x) === x || x1 === x0 ? [x, y] : [within(x), y0 + (y1 - y0) * (within(x) - x0) / (x1 - x0)];
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const barb = (/** @type {number} */ turn) => [x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn)];
  painter.line([...point(x0, y0), ...point(x1, y1)], colour, 1.3);
  painter.line([...barb(0.4), x1, y1, ...barb(-0.4)], colour, 1.3);
}
