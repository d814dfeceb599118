// The right panel: what the last labels changed, the classes, and the labels to look at again.

import { swatch } from "./colours.js";
import { byName, count, counted, fill, h, percent, span } from "./dom.js";
import { leaveAudit } from "./finish.js";

const DELAY = 50; // milliseconds, in which the next row is drawn first
const MOST_LISTED = 300;
const FEW_VOTES = 15; // too few to judge by

export function progressPanel(app) {
  const element = h("aside.overview", { "aria-label": "Progress" });
  element.addEventListener("pointerout", () => app.emit("highlight", null));
  let timer;
  app.on("state", () => {
    clearTimeout(timer);
    timer = setTimeout(() => render(app.state), DELAY);
  });
  function render(state) {
    const parts = state.audit
      ? [state.audit.report ? shares(app) : auditing(app)]
      : [changes(state), suspects(app), classes(app)];
    fill(element, parts);
  }
  return element;
}

const section = (title, note, ...content) =>
  h("section", {}, h("h2", {}, title, note && h("span.quiet", {}, note)), content);

function changes({ changes: history, n_rows }) {
  if (!history.length) {
    return section(
      "Rows changed",
      null,
      h("p.quiet", {}, "Each label shows here what it changed."),
    );
  }
  const last = history.at(-1);
  // A root, or the first few labels would dwarf the rest.
  const bar = (share) => h("i", { style: { height: `${100 * Math.sqrt(share)}%` } });
  return section(
    "Rows changed",
    "by the last labels",
    h("p.figure", {}, h("b", {}, count(Math.round(last * n_rows))), ` ${percent(last, 1)}`),
    h("div.history", { "aria-hidden": "true" }, history.map(bar)),
    history.length >= FEW_VOTES && h("p.quiet", {}, "When the bars stay low, finish."),
  );
}

function suspects(app) {
  const line = ({ row, number, given, suggested }) =>
    h(
      "button.suspect",
      {
        type: "button",
        title: `${given}, or ${suggested}?`,
        "data-key": `row ${row}`,
        onclick: () => app.open(row),
      },
      h(
        "span.line",
        {},
        h("span.name", {}, `“${given}”`),
        h("span.quiet", {}, `row ${count(number)}`),
      ),
      h("span.name.quiet", {}, `may be “${suggested}”`),
    );
  const { suspects: found } = app.state;
  return found.length > 0 && section("Look again", null, found.map(line));
}

function classes(app) {
  const { classes: all, n_skipped } = app.state;
  if (!all.length) return section("Classes", null, h("p.quiet", {}, "None yet."));
  const largest = Math.max(...all.map(({ share }) => share), 1e-9);
  const line = ({ name, n_labels, share }) =>
    classLine(app, name, [count(n_labels), percent(share)], span(".bar", 0, share / largest));
  return section(
    `${all.length} ${all.length === 1 ? "class" : "classes"}`,
    "labels, share",
    h("ul.classes", {}, byName(all).slice(0, MOST_LISTED).map(line)),
    all.length > MOST_LISTED &&
      h("p.quiet", {}, `${count(all.length - MOST_LISTED)} are not listed.`),
    n_skipped > 0 && h("p.quiet", {}, `${counted(n_skipped, "row")} skipped.`),
  );
}

function shares(app) {
  const all = app.state.audit.report.shares;
  const largest = Math.max(...all.map(({ high }) => high));
  const line = ({ name, share, low, high }) => {
    const range = `${Math.floor(100 * low)}–${Math.ceil(100 * high)}%`;
    return classLine(
      app,
      name,
      [percent(share), range],
      span(".range", low / largest, high / largest),
    );
  };
  const list = h("ul.classes", {}, byName(all).slice(0, MOST_LISTED).map(line));
  return section("Shares", "corrected by the audit", list);
}

function classLine(app, name, [first, second], mark) {
  mark.style.background = app.colourOf(name);
  return h(
    "li",
    { onpointerover: () => app.emit("highlight", name) },
    h(
      "div.line",
      {},
      swatch(app.colourOf(name)),
      h("span.name", { title: name }, name),
      h("span.number", {}, first),
      h("span.number.quiet", {}, second),
    ),
    h("div.track", {}, mark),
  );
}

function auditing(app) {
  const { answered, size } = app.state.audit;
  return section(
    "Audit",
    `${count(size - answered)} to go`,
    h("div.track", {}, span(".bar", 0, answered / size)),
    h("p", {}, "These rows are drawn at random, and the model's answers are hidden."),
    h("p", {}, "“Cannot tell” counts against the model."),
    leaveAudit(app, "Give up…"),
  );
}
