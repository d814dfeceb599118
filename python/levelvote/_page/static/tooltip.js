// A glimpse of the row under the pointer.

import { picture } from "./card.js";
import { swatch } from "./colours.js";
import { count, fill, h, percent } from "./dom.js";

const PAUSE = 60; // milliseconds, so that a sweep over the map asks for no rows
const MOST_VALUES = 6;

export function tooltip(app) {
  const element = h("div.glimpse", { role: "status", hidden: "" });
  let [wanted, timer] = [-1];

  function show(row, point, note) {
    if (row === wanted) return;
    wanted = row;
    element.hidden = true;
    clearTimeout(timer);
    if (row < 0) return;
    timer = setTimeout(async () => {
      const card = await app.call("card", { row }).catch(() => null);
      if (!card || row !== wanted) return;
      fill(element, note && h("p", {}, h("b", {}, note)), glimpse(app, card));
      // It opens towards the middle of the map, so that it stays inside.
      const { clientWidth, clientHeight } = element.parentElement;
      const away = (value, size) => (value > size / 2 ? "calc(-100% - 12px)" : "12px");
      const translate = `${away(point[0], clientWidth)} ${away(point[1], clientHeight)}`;
      Object.assign(element.style, { left: `${point[0]}px`, top: `${point[1]}px`, translate });
      element.hidden = false;
    }, PAUSE);
  }

  return { element, show };
}

function glimpse(app, card) {
  const [guess, chance] = card.guesses[0] ?? [];
  const name = card.label ?? guess;
  const values = card.picture || card.texts.length ? [] : card.columns.slice(0, MOST_VALUES);
  return [
    h(
      "div.line",
      {},
      h("span.quiet", {}, `Row ${count(card.number)}`),
      name !== undefined && [
        swatch(app.colourOf(name)),
        h("b.name", {}, name),
        h("span.quiet", {}, card.label === null ? percent(chance) : "labeled"),
      ],
    ),
    card.picture && picture(app, card),
    card.texts.slice(0, 1).map((text) => h("p.excerpt", {}, text)),
    values.map(({ name, text }) => h("div.line", {}, h("span.name.quiet", {}, name), text)),
  ];
}
