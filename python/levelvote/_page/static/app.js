// The front end: a header, the work at hand, the map and the progress, around one controller.

import { Controller } from "./controller.js";
import { button, count, counted, fill, h } from "./dom.js";
import { mapPanel } from "./map.js";
import { progressPanel } from "./progress.js";
import { workPanel } from "./work.js";

/** Show the front end in `parent`. `call(name, body)` reaches the session, by any transport. */
export function mount(parent, call, options) {
  const app = new Controller(call, options);
  const work = workPanel(app);
  const panels = h("main", {}, work.element, mapPanel(app), notice(app), progressPanel(app));
  const root = h("div.levelvote", { tabindex: 0 }, header(app), panels);
  root.addEventListener("keydown", (event) => {
    if (!event.defaultPrevented && !event.isComposing) work.onKey(event);
    if (!event.ctrlKey && !event.metaKey) event.stopPropagation(); // from a notebook's handlers
  });
  root.addEventListener("click", (event) => {
    // A clicked button would keep Enter for itself.
    if (event.detail && event.target.closest("button")) root.focus({ preventScroll: true });
  });
  root.addEventListener("focusin", (event) => root.contains(event.relatedTarget) || app.refresh());
  parent.append(root);
  app.refresh();
  return { root, stop: () => app.stop() };
}

function header(app) {
  const [table, saved] = [h("span.source"), h("span.saved", { role: "status" })];
  const busy = h("span.busy", {}, "Working");
  const finish = button(".primary", () => app.setFinishing(true), "Finish…");
  app.on("state", ({ title, n_rows, n_saved, file, audit }) => {
    fill(table, title, h("span.quiet", {}, ` ${count(n_rows)} rows`));
    const what = audit ? counted(audit.answered, "answer") : counted(n_saved, "label");
    saved.textContent = `${what} saved in ${audit?.file ?? file}`;
    finish.hidden = Boolean(audit);
    finish.disabled = !app.state.classes.length;
  });
  app.on("busy", (isBusy) => busy.classList.toggle("on", isBusy));
  return h("header", {}, h("h1", {}, "levelvote"), table, busy, saved, finish);
}

function notice(app) {
  const element = h("p.notice", { role: "alert", onclick: () => app.emit("notice", "") });
  app.on("notice", (text) => (element.textContent = text));
  return element;
}
