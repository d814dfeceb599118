// The left panel: the row to label, the lasso's rows, or the steps of finishing.

import { cardView } from "./card.js";
import { chooser } from "./chooser.js";
import { button, count, counted, fill, h, key } from "./dom.js";
import { reportView, startView } from "./finish.js";

const PAGES = { PageUp: -1, PageDown: 1 };
const SCROLLS = /Up|Down/; // the only keys that may be held

export function workPanel(app) {
  const element = h("section.work", { "aria-label": "The row to label" });
  const classes = chooser(app);
  const [top, footer] = [h("div.subject", { "aria-live": "polite" }), h("div.actions")];
  const isChoosing = () => classes.element.isConnected;

  function render() {
    const { state, card, selection } = app;
    if (state.stage === "report") return fill(element, reportView(app));
    if (app.finishing) {
      fill(element, startView(app));
      return element.querySelector("input:checked").focus({ preventScroll: true });
    }
    if (!card && !selection) return fill(element, emptyView(app));
    top.scrollTop = 0;
    fill(top, selection ? selectionView(selection) : rowView(app));
    top.dataset.row = selection ? "" : card.number;
    if (!isChoosing()) fill(element, top, classes.element, footer);
    classes.reset();
    renderActions();
  }

  function renderActions() {
    const { state, card, selection } = app;
    if (selection)
      return fill(
        footer,
        button("", () => app.select(null), key("Esc"), "Cancel"),
      );
    const skip = state.audit ? "Cannot tell" : card.label === null ? "Skip" : "Keep";
    fill(
      footer,
      undoButton(app),
      card.removable &&
        button("", () => app.act("remove", { row: card.row, was: card.label }), "Remove label"),
      button("", () => app.skip(), skip, key("→")),
    );
  }

  function onKey(event) {
    const typing = event.target.matches("input") && event.target.value !== "";
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (!app.state || (event.repeat && !typing && !SCROLLS.test(event.key))) return;
    const confirms = event.key === "Enter" && !event.target.matches("button");
    const primary = element.querySelector(".primary");
    if (primary && confirms) primary.click();
    else if (app.state.stage === "report") return;
    else if (event.key === "Escape" && !(typing && isChoosing())) app.setFinishing(false);
    else if (app.finishing) return;
    else if (!typing && event.key === (modified ? "z" : "ArrowLeft")) app.undo();
    else if (modified || !isChoosing()) return;
    else if (!typing && event.key === "ArrowRight" && !app.selection) app.skip();
    else if (event.key in PAGES) top.scrollBy(0, 0.8 * top.clientHeight * PAGES[event.key]);
    else if (!classes.onKey(event)) return;
    event.preventDefault();
  }

  app.on("work", render);
  return { element, onKey };
}

function undoButton(app) {
  const { undo } = app.state;
  const text = h("span.name", {}, "Undo", undo && h("span.quiet", {}, ` ${undo}`));
  const element = button(".undo", () => app.undo(), key("←"), text);
  element.disabled = !undo;
  return element;
}

function rowView(app) {
  const { card, state } = app;
  const title = h("h2", {}, `Row ${count(card.number)}`, h("span.quiet", {}, status(app)));
  const welcome =
    state.classes.length < 2 &&
    !state.audit &&
    h(
      "p.tip",
      {},
      state.classes.length
        ? "If this row is of another class, type its name. The map takes colour as you go."
        : "What is this row? Type a name for its class, and press Enter.",
    );
  return [title, welcome, cardView(app, card)];
}

function status({ card, state: { audit } }) {
  if (audit) return `Audit: ${audit.answered + 1} of ${audit.size}`;
  return card.label === null ? card.why : `labeled “${card.label}”`;
}

function selectionView(rows) {
  return [
    h("h2", {}, `${counted(rows.length, "row")} in the lasso`),
    h("p.tip", {}, "Choose one class for all of them. Rows that have a label keep it."),
  ];
}

function emptyView(app) {
  if (!app.state.exhausted) return h("p.empty", {}, "Choosing the next row…");
  const text = "Each row is labeled or skipped. Click one on the map to change it, or finish.";
  return [h("p.empty", {}, text), h("div.actions", {}, undoButton(app))];
}
