// Which part of the map is on the screen, and the gestures that move it.

import { byId } from "./dom.js";

export const MIDDLE = 50_000; // positions run from 0 to twice this
export const view = { zoom: 1, x: 0, y: 0, width: 0, height: 0, unit: 1 };
export const screenX = (x) => view.width / 2 + view.x + (x - MIDDLE) * view.unit * view.zoom;
export const screenY = (y) => view.height / 2 + view.y - (y - MIDDLE) * view.unit * view.zoom;
export const resetView = () => Object.assign(view, { zoom: 1, x: 0, y: 0 });
export const pageScrolls = matchMedia("(max-width: 800px)");

export function pointOf({ clientX, clientY }) {
  const { left, top } = byId("surface").getBoundingClientRect();
  return [clientX - left, clientY - top];
}

function zoomBy(factor, [x, y] = [view.width / 2, view.height / 2]) {
  const change = Math.min(500, Math.max(0.5, view.zoom * factor)) / view.zoom;
  view.x += (x - view.width / 2 - view.x) * (1 - change);
  view.y += (y - view.height / 2 - view.y) * (1 - change);
  view.zoom *= change;
}

function panBy([x, y], [fromX, fromY]) {
  view.x += x - fromX;
  view.y += y - fromY;
}

function listenToMouse(surface, moved) {
  let from = null;
  let isDrag = false;
  surface.addEventListener("pointerdown", (event) => {
    from = event.pointerType === "touch" ? null : pointOf(event);
    isDrag = false;
  });
  addEventListener("pointerup", () => {
    from = null;
  });
  addEventListener("pointermove", (event) => {
    const to = pointOf(event);
    if (!from || !event.buttons || (!isDrag && Math.hypot(to[0] - from[0], to[1] - from[1]) < 4)) return;
    surface.setPointerCapture(event.pointerId);
    panBy(to, from);
    [from, isDrag] = [to, true];
    moved();
  });
  surface.addEventListener("click", (event) => isDrag && event.stopImmediatePropagation(), { capture: true });
  surface.onwheel = (event) => {
    if (pageScrolls.matches && !event.ctrlKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pointOf(event));
    moved();
  };
}

/** One finger is left to scroll the page. Two move and zoom the map. */
function listenToFingers(surface, moved) {
  let last = null;
  const follow = (event) => {
    if (event.touches.length !== 2) {
      last = null;
      return;
    }
    if (event.cancelable) event.preventDefault();
    const [a, b] = [...event.touches].map(pointOf);
    const now = { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], gap: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1 };
    if (last) {
      panBy(now.middle, last.middle);
      zoomBy(now.gap / last.gap, now.middle);
      moved();
    }
    last = now;
  };
  for (const type of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
    surface.addEventListener(type, follow, { passive: false });
  }
}

export function listenToGestures(moved) {
  listenToMouse(byId("surface"), moved);
  listenToFingers(byId("surface"), moved);
  const actions = { "zoom-in": () => zoomBy(1.6), "zoom-out": () => zoomBy(1 / 1.6), "zoom-reset": resetView };
  for (const [id, act] of Object.entries(actions)) {
    byId(id).onclick = () => {
      act();
      moved();
    };
  }
}
