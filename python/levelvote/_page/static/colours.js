// The colours of classes and of confidence, which serve on light and on dark.

import { h } from "./dom.js";

// Okabe and Ito's seven, then five that stay as far from them, and from each other, under
// simulated protanopia, deuteranopia and tritanopia.
const DISTINCT =
  "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #e6d72e #9c3000 #00f0b4 #84546c #9c78fc #9cb484";
const FIRST = DISTINCT.split(" ");

export const NO_CLASS = "#8b929c";

/** The colour of the class at a position. Beyond twelve, the names on the map tell them apart. */
export function classColour(position) {
  if (position < 0) return NO_CLASS;
  const lightness = [0.56, 0.68, 0.8][position % 3];
  return FIRST[position] ?? `oklch(${lightness} 0.14 ${(position * 137.508) % 360})`;
}

/** From orange, for doubt, to blue. */
export const confidenceColour = (share) =>
  `color-mix(in oklab, #0072b2 ${Math.round(100 * share)}%, #ff9d1c)`;

export const swatch = (colour) => h("i.swatch", { style: { background: colour } });

const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const pixels = new Map();

/** A CSS colour as the pixel of an `ImageData`, without its opacity. */
export function pixel(colour) {
  if (!pixels.has(colour)) {
    probe.fillStyle = colour;
    probe.fillRect(0, 0, 1, 1);
    pixels.set(colour, new Uint32Array(probe.getImageData(0, 0, 1, 1).data.buffer)[0] & 0xffffff);
  }
  return pixels.get(colour);
}
