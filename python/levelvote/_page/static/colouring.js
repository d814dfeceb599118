// What the map's colours stand for: the choice, its key, and the value of each row.

import { NO_CLASS, classColour, confidenceColour, pixel, swatch } from "./colours.js";
import { button, fill, h } from "./dom.js";

const levels = Array.from({ length: 256 }, (_, level) => confidenceColour(level / 255));

const MODES = {
  classes: {
    title: "Class",
    type: Uint16Array,
    colours(app) {
      const colours = [NO_CLASS];
      for (const { id, name } of app.state.classes) colours[id] = app.colourOf(name);
      return Array.from({ length: app.state.n_ids }, (_, id) => colours[id] ?? NO_CLASS);
    },
    legend: () => [],
  },
  confidence: {
    title: "Confidence",
    type: Uint8Array,
    colours: () => levels,
    legend: () => {
      const background = `linear-gradient(to right in oklab, ${levels[0]}, ${levels[255]})`;
      return ["unsure", h("i.ramp", { style: { background } }), "sure"];
    },
  },
  accepted: {
    title: "Certified",
    type: Uint8Array,
    colours: () => [classColour(1), classColour(0)],
    legend: () => [swatch(classColour(0)), "certified", swatch(classColour(1)), "not"],
  },
};

export class Colouring {
  element = h("div.modes", { role: "group", "aria-label": "Colour the map by" });
  mode = "classes"; // of `values`
  values = null; // none before the first vote, and during an audit
  vote = null; // that they come from
  #chosen = "classes";
  #loaded = "";
  #loading = false;

  constructor(app, onChange) {
    Object.assign(this, { app, onChange });
    app.on("state", () => this.#update());
  }

  palette() {
    const colours = this.values ? MODES[this.mode].colours(this.app) : [NO_CLASS];
    return Uint32Array.from(colours, pixel);
  }

  #update() {
    const { stage } = this.app.state;
    const offered = { label: ["classes", "confidence"], audit: [], report: Object.keys(MODES) }[
      stage
    ];
    if (!offered.includes(this.#chosen)) this.#chosen = "classes";
    const choice = (mode) => {
      const choose = () => {
        this.#chosen = mode;
        this.#update();
      };
      const element = button("", choose, MODES[mode].title);
      Object.assign(element, { ariaPressed: mode === this.#chosen }).dataset.key = mode;
      return element;
    };
    fill(
      this.element,
      offered.map(choice),
      h("span.legend.quiet", {}, MODES[this.#chosen].legend()),
    );
    this.#load();
  }

  /** Fetch the values of the latest vote, one request at a time. */
  async #load() {
    const [{ stage, vote }, mode] = [this.app.state, this.#chosen];
    const wanted = `${stage} ${vote} ${mode}`;
    if (this.#loading || wanted === this.#loaded) return;
    this.#loading = true;
    const bytes = stage === "audit" ? null : await this.app.call(mode, {}).catch(() => null);
    this.#loading = false;
    this.#loaded = wanted;
    Object.assign(this, {
      mode,
      vote,
      values: bytes?.byteLength ? new MODES[mode].type(bytes) : null,
    });
    this.onChange();
    this.#load();
  }
}
