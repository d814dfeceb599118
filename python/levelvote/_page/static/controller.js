// What the page knows, and its calls to the session. The panels listen to it.

import { classColour } from "./colours.js";

const POLL = 40; // milliseconds between looks at a session that is voting

export class Controller {
  state = null;
  card = null; // the row at hand; a vote never changes it under the user's fingers
  selection = null; // the rows in the lasso
  finishing = false;
  #listeners = {};
  #positions = new Map();
  #acting = false;
  #lost = false;
  #timer;

  /** A server may hold a call for `patience` seconds, until it has news. A kernel must not. */
  constructor(call, { tab, heartbeat, patience = 0 }) {
    Object.assign(this, { call, tab, heartbeat, patience });
  }

  on(topic, listener) {
    (this.#listeners[topic] ??= []).push(listener);
  }

  emit(topic, value) {
    for (const listener of this.#listeners[topic] ?? []) listener(value);
  }

  colourOf(name) {
    return classColour(this.#positions.get(name) ?? -1);
  }

  /** Ask for the state, and keep asking while the session is at work. */
  async refresh() {
    this.stop();
    try {
      const { tab, patience, state } = this;
      this.#receive(await this.call("state", { tab, patience, known: state?.revision }));
      if (this.#lost) this.emit("notice", "");
      this.#lost = false;
    } catch (error) {
      this.#lost = true;
      this.emit("busy", false);
      this.emit("notice", error.message);
      this.#schedule(false);
    }
  }

  stop() {
    clearTimeout(this.#timer);
  }

  /** Change something. The page moves on only once the session has it on disk. */
  async act(name, body = {}) {
    if (this.#acting) return; // a key for a row that is not shown yet would be a guess
    this.#acting = true;
    this.emit("busy", true);
    try {
      const reply = await this.call(name, { tab: this.tab, ...body });
      this.emit("notice", reply.notice ?? "");
      this.#receive(reply, true);
    } catch (error) {
      this.emit("notice", error.message);
      this.#schedule(true);
    } finally {
      this.#acting = false;
    }
  }

  /** Give the class to the lasso's rows, or else to the row at hand. */
  label(name) {
    const { selection, card } = this;
    if (selection) this.act("label_many", { rows: selection, name });
    else if (this.state.audit) this.act("answer", { row: card.row, name });
    else this.act("label", { row: card.row, name, was: card.label });
  }

  skip() {
    if (this.state.audit) this.act("answer", { row: this.card.row, name: null });
    else this.act("skip", { row: this.card.row });
  }

  undo() {
    if (this.state.undo) this.act("undo");
  }

  /** Put any row at hand. An audit takes its own rows only. */
  open(row) {
    if (!this.state.audit) this.act("open", { row });
  }

  select(rows) {
    this.selection = rows?.length ? rows : null;
    this.finishing = false;
    this.emit("work");
  }

  setFinishing(finishing) {
    this.selection = null;
    this.finishing = finishing;
    this.emit("work");
  }

  #receive({ state, busy, card }, moveOn = false) {
    const before = this.state;
    if (state && state.revision >= (before?.revision ?? 0)) {
      this.state = state;
      this.#positions = new Map(state.classes.map(({ name }, position) => [name, position]));
      this.emit("state", state);
      if (state.error !== before?.error && (state.error || before?.error)) {
        this.emit("notice", state.error ?? "");
      }
      // Another tab may have begun or ended an audit.
      moveOn ||=
        state.stage !== before?.stage || (!this.card && !this.selection && !this.finishing);
    }
    if (moveOn) {
      this.card = card ?? this.state.next;
      this.select(null);
    }
    this.emit("busy", busy);
    this.#schedule(busy);
  }

  #schedule(busy) {
    this.stop();
    const delay = busy ? (this.patience ? 1 : POLL) : this.heartbeat;
    if (delay) this.#timer = setTimeout(() => this.refresh(), delay);
  }
}
