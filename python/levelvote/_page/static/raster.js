// The rows as pixels. Each pixel shows one row, so colouring and hovering cost the same for a
// million rows as for a thousand. Only a new view passes over the rows.

const REACH = 8; // of the pointer, in CSS pixels
const CELL = 6; // the area that the rows take up is measured in squares of 2 ** CELL pixels
const FAINT = 28; // the opacity of a row that is dimmed, out of 255

// Which row a pixel shows must not depend on the table's order.
const priority = (row) => Math.imul(row, 0x9e3779b1);

export class Raster {
  constructor(positions, view, width, height) {
    this.view = view;
    this.ratio = 2; // pixels to a CSS pixel; on a plain screen, that smooths the dots
    this.width = Math.ceil(width * this.ratio);
    this.height = Math.ceil(height * this.ratio);
    const { centres, spacing } = this.#project(positions);
    const radius = Math.min(Math.max(0.36 * spacing, 0.5), 4.5);
    this.rows = this.#grow(centres, radius * this.ratio);
  }

  #project(positions) {
    const { width, height, ratio } = this;
    const [scale, left, top] = [this.view.scale * ratio, this.view.x * ratio, this.view.y * ratio];
    const centres = new Int32Array(width * height).fill(-1);
    const used = new Uint8Array(((height >> CELL) + 1) * width);
    let nVisible = 0;
    for (let row = 0; 2 * row < positions.length; row++) {
      const x = left + positions[2 * row] * scale;
      const y = top - positions[2 * row + 1] * scale;
      if (!(x >= 0 && x < width && y >= 0 && y < height)) continue;
      const at = (y | 0) * width + (x | 0);
      if (centres[at] < 0 || priority(row) > priority(centres[at])) centres[at] = row;
      used[(y >> CELL) * width + (x >> CELL)] = 1;
      nVisible++;
    }
    const area = used.reduce((sum, isUsed) => sum + isUsed) * (2 ** CELL / ratio) ** 2;
    return { centres, spacing: Math.sqrt(area / (nVisible || 1)) };
  }

  /** Each centre as a disc. */
  #grow(centres, radius) {
    const { width, height } = this;
    const rows = new Int32Array(centres.length).fill(-1);
    const reach = Math.floor(radius);
    const halves = Int32Array.from({ length: reach + 1 }, (_, dy) =>
      Math.sqrt(radius ** 2 - dy ** 2),
    );
    for (let at = 0; at < centres.length; at++) {
      const row = centres[at];
      if (row < 0) continue;
      const [x, y] = [at % width, (at / width) | 0];
      for (let line = Math.max(y - reach, 0); line <= Math.min(y + reach, height - 1); line++) {
        const half = halves[Math.abs(line - y)];
        const end = line * width + Math.min(x + half, width - 1);
        for (let to = line * width + Math.max(x - half, 0); to <= end; to++) {
          if (rows[to] < 0 || priority(row) > priority(rows[to])) rows[to] = row;
        }
      }
    }
    return rows;
  }

  /** Colour each row by `palette[values[row]]`. With `isLit`, the other rows are dimmed. */
  paint(canvas, values, palette, isLit) {
    const { rows, width, height } = this;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at];
      if (row < 0) continue;
      pixels[at] = palette[values ? values[row] : 0] | ((!isLit || isLit(row) ? 225 : FAINT) << 24);
    }
    Object.assign(canvas, { width, height });
    canvas.getContext("2d").putImageData(image, 0, 0);
  }

  /** The row nearest to a point of the screen, or -1 if none is within reach. */
  rowAt(point) {
    const [x, y] = point.map((value) => Math.round(value * this.ratio));
    const reach = REACH * this.ratio;
    let [best, least] = [-1, Infinity];
    for (let j = Math.max(y - reach, 0); j <= Math.min(y + reach, this.height - 1); j++) {
      for (let i = Math.max(x - reach, 0); i <= Math.min(x + reach, this.width - 1); i++) {
        const [row, distance] = [this.rows[j * this.width + i], (i - x) ** 2 + (j - y) ** 2];
        if (row >= 0 && distance < least) [best, least] = [row, distance];
      }
    }
    return best;
  }
}

/** All rows inside a polygon on the screen, also those that others hide. */
export function rowsInside(polygon, positions, view, width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d");
  for (const [x, y] of polygon) context.lineTo(x, y);
  context.fill();
  const { data } = context.getImageData(0, 0, width, height);
  const rows = [];
  for (let row = 0; 2 * row < positions.length; row++) {
    const [x, y] = view.place(positions, row);
    const isVisible = x >= 0 && x < width && y >= 0 && y < height;
    if (isVisible && data[4 * ((y | 0) * width + (x | 0)) + 3] > 127) rows.push(row);
  }
  return rows;
}
