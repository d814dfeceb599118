// The middle panel: every row as a dot.

import { Colouring } from "./colouring.js";
import { button, count, h } from "./dom.js";
import { listen } from "./gestures.js";
import { clusterAt, drawOverlay, namePlaces } from "./overlay.js";
import { Raster, rowsInside } from "./raster.js";
import { tooltip } from "./tooltip.js";
import { View } from "./view.js";

const SETTLE = 90; // milliseconds without a gesture, after which the dots are drawn anew
const BY_POINTER = "Click a row · drag to lasso · scroll to zoom · Shift-drag to move";
const BY_KEYS = "Arrows move · Enter opens · Space adds a lasso's corner · + and − zoom";

export function mapPanel(app) {
  const map = new RowMap(app);
  const reset = button("", () => map.fit(), "Fit all");
  const hints = [h("p.hint.by-pointer", {}, BY_POINTER), h("p.hint.by-keys", {}, BY_KEYS)];
  const unlabeled = h(
    "span.legend.quiet",
    { hidden: "" },
    h("i.unknown", {}, "?"),
    "cluster with no label",
  );
  app.on("state", ({ clusters }) => (unlabeled.hidden = !clusters.length));
  const bar = h("div.bar", {}, map.colouring.element, unlabeled, reset);
  const element = h("section.map", { "aria-label": "Map" }, bar, map.element, hints);
  app.on("state", ({ audit }) => element.classList.toggle("frozen", Boolean(audit)));
  return element;
}

class RowMap {
  #dots = h("canvas");
  #before = h("canvas"); // the last vote's colours, which fade out
  #overlay = h("canvas.overlay");
  #layers = h("div.layers", {}, this.#dots, this.#before);
  #waiting = h("p.empty", {}, "Laying out the map…");
  #names = [];
  #lasso = [];
  #positions;
  #view;
  #raster;
  #cursor;
  #timer;
  #frame;
  #asked = false;
  #highlighted = null;
  #selected = null;

  constructor(app) {
    this.app = app;
    this.colouring = new Colouring(app, () => this.#recolour());
    this.tooltip = tooltip(app);
    const parts = [this.#layers, this.#overlay, this.#waiting, this.tooltip.element];
    const attributes = { tabindex: 0, role: "application", "aria-label": `Map. ${BY_KEYS}` };
    this.element = h("div.plane", attributes, parts);
    listen(this.element, this);
    new ResizeObserver(() => this.fit()).observe(this.element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#annotate());
    app.on("state", ({ map }) => this.#load(map));
    app.on("work", () => this.#showSelection());
    app.on("highlight", (name) => {
      this.#highlighted = app.state.classes.find((own) => own.name === name)?.id ?? null;
      requestAnimationFrame(() => this.#paint());
    });
  }

  get #size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  async #load({ ready, error }) {
    if (error) this.#waiting.textContent = `There is no map: ${error}`;
    if (!ready || this.#asked) return this.#annotate();
    this.#asked = true;
    this.#positions = new Float32Array(await this.app.call("positions", {}));
    this.#waiting.remove();
    this.fit();
  }

  fit() {
    if (!this.#positions || this.#size.includes(0)) return;
    this.#view = View.around(this.#positions, ...this.#size);
    this.#draw();
  }

  pan(dx, dy) {
    this.#move(this.#view?.panned(dx, dy));
  }

  zoom(factor, point) {
    this.#move(this.#view?.zoomed(factor, point));
  }

  hover(point) {
    const cluster = point && clusterAt(this.#clusters(), point);
    const note = cluster && `${count(cluster.size)} rows with no label among them`;
    this.tooltip.show(this.#rowAt(point), point, note);
  }

  pick(point) {
    const row = this.#rowAt(point);
    if (row >= 0) this.app.open(row);
    else if (this.app.selection) this.app.select(null);
  }

  trace(lasso, cursor) {
    this.#lasso = this.app.state?.audit ? [] : lasso;
    this.#cursor = cursor;
    this.#annotate();
  }

  enclose(polygon) {
    if (!this.#view || this.app.state.audit) return;
    this.app.select(rowsInside(polygon, this.#positions, this.#view, ...this.#size));
  }

  #rowAt(point) {
    if (!point || !this.#raster || this.#raster.view !== this.#view) return -1;
    return clusterAt(this.#clusters(), point)?.row ?? this.#raster.rowAt(point);
  }

  #place(row) {
    return this.#view.place(this.#positions, row);
  }

  #clusters() {
    const clusters = this.#view ? this.app.state.clusters : [];
    return clusters.map((cluster) => ({ ...cluster, at: this.#place(cluster.row) }));
  }

  /** During a gesture the picture only moves, however many rows it holds. */
  #move(view) {
    if (!view) return;
    this.#view = view;
    this.#layers.style.transform = view.transformFrom(this.#raster.view);
    this.hover(null);
    this.#annotate();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#draw(), SETTLE);
  }

  #draw() {
    this.#raster = new Raster(this.#positions, this.#view, ...this.#size);
    this.#layers.style.transform = "";
    this.#paint();
  }

  #recolour() {
    [this.#dots, this.#before] = [this.#before, this.#dots];
    this.#layers.append(this.#before);
    this.#dots.className = "";
    this.#before.className = "fading";
    this.#paint();
  }

  #showSelection() {
    const { selection, state } = this.app;
    if (!selection && !this.#selected) return this.#annotate();
    this.#selected = selection && new Uint8Array(state.n_rows);
    for (const row of selection ?? []) this.#selected[row] = 1;
    this.#paint();
  }

  #paint() {
    if (!this.#raster) return;
    const { values, mode, vote } = this.colouring;
    const classes = mode === "classes" && values;
    const [selected, id] = [this.#selected, this.#highlighted];
    const isLit = selected
      ? (row) => selected[row]
      : classes && id && ((row) => classes[row] === id);
    this.#raster.paint(this.#dots, values, this.colouring.palette(), isLit);
    this.#names = classes ? namePlaces(this.#positions, classes, this.#view, ...this.#size) : [];
    this.element.dataset.vote = vote;
    this.#annotate();
  }

  #annotate() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#drawOverlay());
  }

  #drawOverlay() {
    if (!this.#view) return;
    const { state, card, selection, finishing } = this.app;
    const nameOf = new Map(state.classes.map(({ id, name }) => [id, name]));
    const isShown = (id) => nameOf.has(id) && (this.#highlighted ?? id) === id;
    // In an audit, the nearest label's colour would be as good as the model's guess.
    const isColoured = this.colouring.mode === "classes" && state.stage !== "audit";
    const [width, height] = this.#size;
    const mark = (row, id) => {
      const name = nameOf.get(id);
      const colour = isColoured ? this.app.colourOf(name) : null;
      return { name, colour, at: this.#place(row) };
    };
    drawOverlay(this.#overlay, {
      width,
      height,
      labels: state.marks.filter(([, id]) => isShown(id)).map(([row, id]) => mark(row, id)),
      names: this.#names
        .filter(({ id, isStray }) => isShown(id) && (this.#highlighted || !isStray))
        .map(({ id, row }) => mark(row, id)),
      clusters: this.#clusters(),
      current: card && !selection && !finishing && this.#place(card.row),
      lasso: this.#lasso,
      cursor: this.#cursor,
    });
  }
}
