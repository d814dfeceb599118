// The pointer and the keys on the map, as calls of `pan`, `zoom`, `hover`, `pick`, `trace` and `enclose`.

const CLICK = 5; // pixels that a click may wander
const STEP = 12;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function listen(element, map) {
  const root = () => element.closest(".levelvote");
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  let drag = null;

  element.addEventListener("mousedown", (event) => event.preventDefault()); // the keys stay on the row
  element.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    event.stopPropagation();
  });
  element.addEventListener("pointerdown", (event) => {
    root().focus({ preventScroll: true });
    element.setPointerCapture(event.pointerId);
    drag = { path: [pointOf(event)], pans: event.shiftKey || event.button > 0, moved: false };
    map.hover(null);
  });
  element.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    if (!drag) return map.hover(point);
    const [first, last] = [drag.path[0], drag.path.at(-1)];
    drag.moved ||= Math.hypot(point[0] - first[0], point[1] - first[1]) > CLICK;
    drag.path.push(point);
    if (drag.pans) map.pan(point[0] - last[0], point[1] - last[1]);
    else if (drag.moved) map.trace(drag.path);
  });
  element.addEventListener("pointerup", () => {
    if (drag && !drag.pans) drag.moved ? map.enclose(drag.path) : map.pick(drag.path[0]);
  });
  element.addEventListener("lostpointercapture", () => {
    drag = null;
    map.trace([]);
  });
  element.addEventListener("pointerleave", () => map.hover(null));
  element.addEventListener("wheel", (event) => {
    // A notebook scrolls past the map until it is in use.
    if (!root().matches(":focus-within")) return;
    event.preventDefault();
    map.zoom(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), pointOf(event));
  });

  let [cursor, corners] = [null, []];
  const showCursor = () => {
    map.trace(corners, cursor);
    map.hover(cursor);
  };
  element.addEventListener("focus", () => {
    cursor = [element.clientWidth / 2, element.clientHeight / 2];
    showCursor();
  });
  element.addEventListener("blur", () => {
    [cursor, corners] = [null, []];
    showCursor();
  });
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [dx, dy] = ARROWS[event.key] ?? [];
    const within = (value, most) => Math.min(Math.max(value, 0), most);
    if (dx !== undefined && event.shiftKey) map.pan(-4 * STEP * dx, -4 * STEP * dy);
    else if (dx !== undefined) {
      const { clientWidth, clientHeight } = element;
      cursor = [
        within(cursor[0] + STEP * dx, clientWidth),
        within(cursor[1] + STEP * dy, clientHeight),
      ];
    } else if ("+=-".includes(event.key)) map.zoom(event.key === "-" ? 1 / 1.5 : 1.5, cursor);
    else if (event.key === " ") corners = [...corners, cursor];
    else if (event.key === "Enter" || event.key === "Escape") {
      if (event.key === "Enter")
        corners.length ? map.enclose([...corners, cursor]) : map.pick(cursor);
      root().focus({ preventScroll: true });
    } else return;
    event.preventDefault();
    showCursor();
  });
}
