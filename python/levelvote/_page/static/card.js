// One row: its picture, its text, and its values beside those of the likeliest classes.

import { swatch } from "./colours.js";
import { h, percent, span } from "./dom.js";

export function cardView(app, card) {
  return [
    card.picture && picture(app, card),
    card.texts.map((text) => h("blockquote", { dir: "auto" }, text)),
    card.columns.length > 0 && comparison(app, card),
    card.details.length > 0 &&
      h(
        "p.details",
        {},
        card.details.map(([name, text]) => h("span", {}, h("span.quiet", {}, name), " ", text)),
      ),
    card.n_hidden > 0 && h("p.quiet", {}, `${card.n_hidden} more columns are not shown.`),
  ];
}

export function picture(app, { row, picture: name }) {
  const figure = h("figure");
  app.call("picture", { row }).then(
    (bytes) => {
      const src = URL.createObjectURL(new Blob([bytes]));
      const image = h("img", { src, alt: name });
      image.onload = () => {
        URL.revokeObjectURL(src);
        image.classList.toggle("tiny", image.naturalWidth < 100);
      };
      figure.append(image);
    },
    (error) => figure.append(h("figcaption.quiet", {}, error.message)),
  );
  return figure;
}

function comparison(app, { columns, compared }) {
  const heading = (name) =>
    h("th", { scope: "col", title: name }, swatch(app.colourOf(name)), name || "All rows");
  const line = (column) =>
    h(
      "tr",
      {},
      h("th", { scope: "row", title: column.name }, column.name),
      h("td.value", { title: column.text }, column.text || h("span.quiet", {}, "blank")),
      column.classes.map((cell, at) => classCell(cell, column.rank, app.colourOf(compared[at]))),
    );
  return h(
    "table.values",
    {},
    h("caption", {}, "The median and the middle half, or the share with this value."),
    h(
      "thead",
      {},
      h("tr", {}, h("td"), h("th", { scope: "col" }, "This row"), compared.map(heading)),
    ),
    h("tbody", {}, columns.map(line)),
  );
}

/** For a number, the middle half of the class with a tick at the row. Otherwise, a share. */
function classCell({ median, low, high, same }, rank, colour) {
  if (same !== undefined) {
    return h("td", {}, percent(same), h("div.track", {}, span(".bar", 0, same, colour)));
  }
  if (median === undefined) return h("td");
  const marks = [span(".range", low, high, colour), span(".tick", rank, rank)];
  return h("td", {}, median, h("div.track", {}, marks));
}
