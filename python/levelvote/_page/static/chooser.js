// Choosing a class: number keys for the likeliest, and a box that finds or names any other.

import { swatch } from "./colours.js";
import { byName, fill, h, key, percent } from "./dom.js";

const N_KEYS = 9;
const MOST_LISTED = 200;
const SHORT_NAME = 12;

// "card arr" finds card_arrival.
const words = (text) =>
  text
    .toLowerCase()
    .split(/[\s_]+/)
    .filter(Boolean);

export function chooser(app) {
  const list = h("div.choices", { role: "group", "aria-label": "Classes" });
  const box = h("input.search", {
    "aria-label": "Find or name a class",
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => offer(),
  });
  const element = h("div.chooser", {}, list, box);
  let options = []; // each has a name, and perhaps a key and a chance
  let active = -1; // the one that Enter takes

  function offer() {
    const names = app.state.classes.map(({ name }) => name);
    const chances = new Map(app.selection || app.card.guesses.length < 2 ? [] : app.card.guesses);
    const ranked = [...new Set([...chances.keys(), ...names])].filter((name) =>
      names.includes(name),
    );
    const query = box.value.trim();
    options = query ? matches(ranked, query) : keyed(names, ranked, chances.size > 0);
    for (const option of options) option.chance = chances.get(option.name);
    const isLikeliest = ({ name }) => chances.size > 0 && name === ranked[0];
    active = query ? 0 : options.findIndex(isLikeliest);
    box.placeholder = names.length
      ? "Type to find a class, or to name a new one"
      : "Name its class";
    const short = !query && options.length > 4 && names.every((name) => name.length <= SHORT_NAME);
    list.classList.toggle("short", short);
    render();
  }

  function render() {
    fill(list, options.map(optionView));
    requestAnimationFrame(() =>
      list.children[Math.max(active, 0)]?.scrollIntoView({ block: "nearest" }),
    );
  }

  function optionView({ name, shortcut, chance, isNew }, at) {
    return h(
      "button.choice",
      {
        type: "button",
        tabindex: -1,
        "aria-current": at === active,
        onclick: () => app.label(name),
      },
      shortcut && key(shortcut),
      isNew ? h("span.quiet", {}, "New class") : swatch(app.colourOf(name)),
      h("span.name", { title: name }, name),
      at === active && key("↵"),
      chance !== undefined && h("span.chance", {}, percent(chance)),
    );
  }

  function leave() {
    box.value = "";
    if (document.activeElement === box) box.closest(".levelvote").focus({ preventScroll: true });
    offer();
  }

  /** Returns whether the key was used up. */
  function onKey({ key: pressed, target }) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[pressed];
    const chosen = options.find(({ shortcut }) => shortcut === pressed);
    if (step && options.length) {
      active = (Math.max(active, -step) + step + options.length) % options.length;
      render();
    } else if (pressed === "Escape") leave();
    else if (pressed === "Enter" && !target.matches("button") && active >= 0) {
      app.label(options[active].name);
    } else if (target === box) return false;
    else if (chosen) app.label(chosen.name);
    else {
      if (pressed.length === 1 && pressed !== " ") box.focus(); // where the key then lands
      return pressed === "/";
    }
    return true;
  }

  return { element, onKey, reset: leave };
}

/** A few classes keep their keys, so that the fingers learn them. Of many, the likeliest get one. */
function keyed(names, ranked, isGuessed) {
  // Where the names are numbers, typing "12" must not choose twice.
  const areNumbers = names.every((name) => /^\d+$/.test(name));
  const numbered = (name, at) => ({ name, shortcut: !areNumbers && `${at + 1}` });
  if (areNumbers && names.every((name) => name.length === 1)) {
    return names.toSorted().map((name) => ({ name, shortcut: name }));
  }
  if (names.length <= N_KEYS) return names.map(numbered);
  if (isGuessed) return ranked.slice(0, N_KEYS).map(numbered);
  return byName(names.map((name) => ({ name }))).slice(0, MOST_LISTED);
}

/** The classes whose words begin as the query's do, then a new class, then those that hold it. */
function matches(ranked, query) {
  const [lower, wanted] = [query.toLowerCase(), words(query)];
  // Enter must not take "female" for "male", nor "12" for "1".
  const begins = (own, word) => (/\d$/.test(word) ? own === word : own.startsWith(word));
  const rank = (name) => {
    if (name.toLowerCase() === lower) return name === query ? 0 : 1;
    if (wanted.every((word) => words(name).some((own) => begins(own, word)))) return 2;
    return name.toLowerCase().includes(lower) ? 4 : Infinity;
  };
  const options = ranked.map((name) => ({ name, rank: rank(name) }));
  if (!ranked.includes(query)) options.push({ name: query, rank: 3, isNew: true });
  const found = options.filter(({ rank }) => rank < Infinity);
  return found.sort((one, other) => one.rank - other.rank).slice(0, MOST_LISTED);
}
