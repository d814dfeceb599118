// Finishing: the choice of what to certify, the audit's report, and saving.

import { button, count, counted, fill, h, key, percent } from "./dom.js";

// Each accuracy on offer, with a good size for its audit.
const SIZES = new Map([
  [0.7, 100],
  [0.8, 100],
  [0.9, 150],
  [0.95, 300],
  [0.99, 1500],
]);

function targets(chosen, choose) {
  const choice = (share) => {
    const attributes = {
      type: "radio",
      name: "share",
      "data-key": share,
      checked: share === chosen,
    };
    return h(
      "label",
      {},
      h("input", { ...attributes, onchange: () => choose(share) }),
      percent(share),
    );
  };
  const legend = h("legend", {}, "How right must the certified rows be?");
  return h("fieldset", {}, legend, [...SIZES.keys()].map(choice));
}

export function startView(app) {
  const { n_unlabeled } = app.state;
  const size = h("input", { type: "number", min: 1, max: n_unlabeled, required: "" });
  let at_least;
  const choose = (share) => {
    at_least = share;
    size.value = Math.min(SIZES.get(share), n_unlabeled);
  };
  choose(0.95);
  const onsubmit = (event) => {
    event.preventDefault();
    app.act("start_audit", { at_least, size: +size.value });
  };
  const form = h(
    "form",
    { onsubmit },
    targets(at_least, choose),
    h("label.line", {}, "Rows to check", size),
    h("p.quiet", {}, "A larger sample certifies more. It cannot be enlarged later."),
    h("button.primary", { disabled: !n_unlabeled }, "Start the audit", key("↵")),
  );
  const what =
    "You label a random sample, with the model's guess hidden. That measures its accuracy, and certifies as many of its answers as the sample can vouch for.";
  return [
    h("div.subject", {}, h("h2", {}, "Certify the answers"), h("p", {}, what), form),
    h(
      "div.actions",
      {},
      button("", () => app.setFinishing(false), key("Esc"), "Back"),
      button("", () => app.act("save"), "Save without an audit"),
    ),
  ];
}

export function reportView(app) {
  const { audit } = app.state;
  const { accuracy, low, high, n_accepted, coverage, n_needed } = audit.report;
  // Rounded outwards, so that the interval is never narrower than the true one.
  const [from, to] = [Math.floor(1000 * low) / 1000, Math.ceil(1000 * high) / 1000];
  const figure = (value, ...text) => h("p.figure", {}, h("b", {}, value), text);
  const target = percent(audit.at_least);
  const advice = n_needed
    ? `The sample was too small: a fresh audit would need about ${count(n_needed)} rows.`
    : "The model is not right often enough yet. More labels will help.";
  return [
    h(
      "div.subject",
      {},
      h("h2", {}, "The audit's result", h("span.quiet", {}, `from ${counted(audit.size, "row")}`)),
      figure(
        `${percent(accuracy, 1)} right`,
        `With 95% confidence, ${percent(from, 1)} to ${percent(to, 1)} of the rows that you did not label have the right class.`,
      ),
      n_accepted
        ? figure(
            `${counted(n_accepted, "row")} certified`,
            `That is ${percent(coverage)} of those rows. With 95% confidence, they are at least ${target} right as a whole.`,
          )
        : figure("Nothing certified", `This audit cannot vouch for ${target} on any set of rows.`),
      !n_accepted && h("p.tip", {}, advice),
      h(
        "form",
        {},
        targets(audit.at_least, (at_least) => app.act("certify", { at_least })),
      ),
    ),
    h(
      "div.actions",
      {},
      leaveAudit(app, "Label more…"),
      button(".primary", () => app.act("save"), "Save table and model", key("↵")),
    ),
  ];
}

/** A button that asks before it ends the audit, as that cannot be undone. */
export function leaveAudit(app, text) {
  const element = h("span.leave");
  const offer = () => fill(element, button("", ask, text));
  const ask = () => {
    const answers = count(app.state.audit.answered);
    const stay = button("", offer, "Stay");
    fill(
      element,
      h("p", {}, `Its ${answers} answers become labels. To certify then takes a fresh audit.`),
      stay,
      button("", () => app.act("leave_audit"), "End the audit"),
    );
    stay.focus();
  };
  offer();
  return element;
}
