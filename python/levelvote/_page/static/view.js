// The part of the plane that the map shows.

const MARGIN = 0.9;
const SAMPLE = 20_000;
const OUTLIERS = 0.001; // on each side, may lie beyond the first view

export class View {
  /** The view that fits the `positions`, which are x and y in turn. */
  static around(positions, width, height) {
    const n = positions.length / 2;
    const size = Math.min(n, SAMPLE);
    const [[left, right], [bottom, top]] = [0, 1].map((axis) => {
      const at = (_, i) => positions[2 * Math.floor((i * n) / size) + axis];
      const sorted = Float32Array.from({ length: size }, at).sort();
      const cut = Math.floor(OUTLIERS * size);
      return [sorted[cut], sorted[size - 1 - cut]];
    });
    const scale = MARGIN * Math.min(width / (right - left || 1), height / (top - bottom || 1));
    const [x, y] = [(left + right) / 2, (bottom + top) / 2];
    return new View(scale, width / 2 - x * scale, height / 2 + y * scale);
  }

  /** The plane's origin is at (`x`, `y`) on the screen, and a unit is `scale` pixels long. */
  constructor(scale, x, y) {
    Object.assign(this, { scale, x, y });
  }

  place(positions, row) {
    return [this.x + positions[2 * row] * this.scale, this.y - positions[2 * row + 1] * this.scale];
  }

  panned(dx, dy) {
    return new View(this.scale, this.x + dx, this.y + dy);
  }

  zoomed(factor, [x, y]) {
    return new View(this.scale * factor, x + (this.x - x) * factor, y + (this.y - y) * factor);
  }

  /** The CSS transform that makes a picture of the `other` view fit this one. */
  transformFrom(other) {
    const k = this.scale / other.scale;
    return `translate(${this.x - k * other.x}px, ${this.y - k * other.y}px) scale(${k})`;
  }
}
