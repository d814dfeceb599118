// What lies over the map's dots: labels, class names, unlabeled clusters, the row at hand, the lasso.

const GRID = 48; // pixels to a cell, in the search for where a class is densest
const SAMPLE = 20_000;
const STRAY = 0.2; // of the rows in a cell
const MOST_NAMES = 12;
const NAME_LENGTH = 22;
const CLUSTER_RADIUS = 10;

/** A row in the densest part of each visible class, the largest first, and if it is a stray there. */
export function namePlaces(positions, values, view, width, height) {
  const [classes, totals] = [new Map(), new Map()];
  const step = Math.max(values.length / SAMPLE, 1);
  for (let at = 0; at < values.length; at += step) {
    const row = Math.floor(at);
    const [x, y] = view.place(positions, row);
    if (!values[row] || x < 0 || y < 0 || x > width || y > height) continue;
    if (!classes.has(values[row])) classes.set(values[row], { size: 0, most: 0, cells: new Map() });
    const own = classes.get(values[row]);
    const cell = Math.floor(x / GRID) * 1000 + Math.floor(y / GRID);
    const inCell = (own.cells.get(cell) ?? 0) + 1;
    own.cells.set(cell, inCell);
    totals.set(cell, (totals.get(cell) ?? 0) + 1);
    own.size++;
    if (inCell > own.most) Object.assign(own, { most: inCell, row, cell });
  }
  const bySize = [...classes].sort(([, one], [, other]) => other.size - one.size);
  return bySize.map(([id, { row, most, cell }]) => ({
    id,
    row,
    isStray: most < STRAY * totals.get(cell),
  }));
}

/** The unlabeled cluster whose mark is at a point, if any. */
export const clusterAt = (clusters, [x, y]) =>
  clusters.find(({ at }) => Math.hypot(at[0] - x, at[1] - y) <= CLUSTER_RADIUS);

export function drawOverlay(
  canvas,
  { width, height, labels, names, clusters, current, lasso, cursor },
) {
  Object.assign(canvas, { width: devicePixelRatio * width, height: devicePixelRatio * height });
  const context = canvas.getContext("2d");
  const { color: ink, outlineColor: paper, fontFamily } = getComputedStyle(canvas);
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  context.font = `600 12px ${fontFamily}`;

  const circle = ([x, y], radius, strokeStyle, lineWidth, fillStyle = "transparent") => {
    Object.assign(context, { strokeStyle, lineWidth, fillStyle });
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  };
  const write = (text, x, y) =>
    Object.assign(context, { fillStyle: ink }).fillText(text, x, y + 0.5);

  const size = labels.length > 150 ? 2.5 : 4;
  for (const { at, colour } of labels) circle(at, size, ink, size / 3.2, colour ?? paper);
  for (const { text, x, y, half, colour } of uncrowded(names, context, width)) {
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.5, fillStyle: paper });
    context.beginPath();
    context.roundRect(x - half, y - 9, 2 * half, 18, 5);
    context.fill();
    context.stroke();
    write(text, x, y);
  }
  for (const { at } of clusters) {
    circle(at, CLUSTER_RADIUS, ink, 1.2, paper);
    write("?", at[0], at[1]);
  }
  if (current) {
    circle(current, 12, paper, 7);
    circle(current, 12, ink, 3);
    circle(current, 3, paper, 1.5, ink);
  }
  if (cursor) circle(cursor, 7, ink, 1.5);
  if (lasso.length) {
    Object.assign(context, { strokeStyle: ink, lineWidth: 1.5, fillStyle: "#8883" });
    context.setLineDash([5, 4]);
    context.beginPath();
    for (const [x, y] of cursor ? [...lasso, cursor] : lasso) context.lineTo(x, y);
    context.closePath();
    context.fill();
    context.stroke();
  }
}

/** The first names that do not cover each other. */
function uncrowded(names, context, width) {
  const placed = [];
  for (const { name, at, colour } of names) {
    const text = name.length > NAME_LENGTH ? `${name.slice(0, NAME_LENGTH - 1)}…` : name;
    const half = context.measureText(text).width / 2 + 5;
    const [x, y] = [Math.min(Math.max(at[0], half), width - half), Math.max(at[1] - 22, 10)];
    const covers = (other) =>
      Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 20;
    if (!placed.some(covers) && placed.push({ text, x, y, half, colour }) === MOST_NAMES) break;
  }
  return placed;
}
