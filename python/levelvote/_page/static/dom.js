// Building elements. Strings become text nodes, so a cell or a class name is never markup.

/** An element, from a tag with classes ("p.hint"), its attributes and its children. */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  element.append(...present(children));
  return element;
}

/** Replace the children. The focus stays on the control with the same `data-key`, if any. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...present(children));
  if (!focused || focused.isConnected) return;
  const controls = [...parent.querySelectorAll("[data-key]")];
  const twin = controls.find((control) => control.dataset.key === focused.dataset.key);
  (twin ?? parent.closest(".levelvote")).focus({ preventScroll: true });
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

export const button = (kind, onclick, ...children) =>
  h(`button${kind}`, { type: "button", onclick }, ...children);

export const key = (text) => h("kbd", {}, text);

export const count = new Intl.NumberFormat("en").format;

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const { compare } = new Intl.Collator("en", { numeric: true });

export const byName = (items) => items.toSorted((one, other) => compare(one.name, other.name));

/** A share in per cent. It is never rounded to none or to all. */
export function percent(share, digits = 0) {
  const step = 10 ** -digits;
  if (share > 0 && 100 * share < step) return `<${step}%`;
  if (share < 1 && 100 * share > 100 - step) return `>${100 - step}%`;
  return `${(100 * share).toFixed(digits)}%`;
}

/** A mark that spans part of its parent's width. */
export const span = (kind, from, to, background) =>
  h(`i${kind}`, { style: { left: `${100 * from}%`, width: `${100 * (to - from)}%`, background } });
