// The front end as a notebook widget, which calls the kernel through its comm.

/** A module's address. A notebook serves no files, so each import becomes a blob as well. */
function link(name, sources, linked = new Map()) {
  if (!linked.has(name)) {
    const linkImport = (_, other) => `from "${link(other, sources, linked)}"`;
    const source = sources[name].replace(/from "\.\/(\w+\.js)"/g, linkImport);
    linked.set(name, URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  }
  return linked.get(name);
}

async function render({ model, el }) {
  const { mount } = await import(link("app.js", model.get("_modules")));
  const tab = Math.random().toString(36);
  const waiting = new Map();
  let sent = 0;

  const call = (name, body) =>
    new Promise((resolve, reject) => {
      const id = `${tab} ${sent++}`; // every view of the widget hears every reply
      waiting.set(id, { resolve, reject });
      model.send({ id, name, body });
    });

  model.on("msg:custom", ({ id, result, error }, [bytes] = []) => {
    const caller = waiting.get(id);
    waiting.delete(id);
    if (error) caller?.reject(new Error(error));
    else if (!bytes) caller?.resolve(result);
    else caller?.resolve(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength));
  });

  const { root, stop } = mount(el, call, { tab });
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys for its cells
  return stop;
}

export default { render };
