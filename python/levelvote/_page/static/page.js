// The front end as a page of its own, which calls the server over HTTP.

import { mount } from "./app.js";

const GONE =
  "levelvote has stopped. Your labels are on disk: run the same command again, and open the address that it prints.";

async function call(name, body) {
  // The address is relative, so it carries the token.
  const sent = fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) });
  const response = await sent.catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  const isJson = response.headers.get("content-type") === "application/json";
  return isJson ? response.json() : response.arrayBuffer();
}

sessionStorage.tab ??= crypto.randomUUID(); // outlives a reload, and so does the tab's undo
mount(document.body, call, {
  tab: sessionStorage.tab,
  heartbeat: 2000,
  patience: 0.3,
}).root.focus();
