// Drawing the map, and what the pointer is over.

import { colouring, nameOf } from "./colours.js";
import { allPlaces, data, isSample } from "./data.js";
import { byId, element, number } from "./dom.js";
import { makeNames, placeNames } from "./names.js";
import { cellList, rowNumber } from "./rows.js";
import { matches } from "./search.js";
import { go, layer, onChange, openCluster, state } from "./state.js";
import { listenToGestures, MIDDLE, pointOf, resetView, screenX, screenY, view } from "./view.js";

const canvas = byId("map");
const shown = { colours: null, lit: new Set(), labels: null, isPending: false };

function resize() {
  const { x, y } = data.maps[state.map];
  const extent = (values) => values.reduce((most, value) => Math.max(most, 2 * Math.abs(value - MIDDLE)), 1);
  if (!canvas.clientWidth) return;
  view.width = canvas.clientWidth;
  view.height = canvas.clientHeight;
  view.unit = Math.min((0.92 * view.width) / extent(x), (view.height - 90) / extent(y));
  canvas.width = view.width * devicePixelRatio;
  canvas.height = view.height * devicePixelRatio;
  makeNames();
  draw();
}

/** Meridians and parallels, for a map of places. */
function drawGraticule(pen, { longitude, latitude, perX, perY }) {
  const across = view.width / (view.unit * view.zoom * perX);
  const step = [0.001, 0.005, 0.02, 0.1, 0.5, 2, 5, 10, 30].find((degrees) => across / degrees < view.width / 70) ?? 60;
  const lines = (middle, per, offset, length) => {
    const scale = view.unit * view.zoom * per;
    const first = Math.ceil((middle + (offset - length / 2) / scale) / step);
    return Array.from({ length: Math.ceil(length / scale / step) }, (_, at) => (first + at) * step);
  };
  const text = (degrees, [less, more]) =>
    `${Number(Math.abs(degrees).toFixed(3))}°${degrees % 180 ? (degrees < 0 ? less : more) : ""}`;
  const mark = (words, at, ...line) => {
    pen.globalAlpha = 0.18;
    pen.fillRect(...line);
    pen.globalAlpha = 1;
    pen.fillText(words, ...at);
  };
  Object.assign(pen, { fillStyle: getComputedStyle(byId("hint")).color, font: "10px system-ui" });
  for (const degrees of lines(longitude, perX, -view.x, view.width)) {
    const x = screenX(MIDDLE + (degrees - longitude) * perX);
    mark(text(degrees - 360 * Math.round(degrees / 360), "WE"), [x + 3, 10], x, 0, 1, view.height);
  }
  for (const degrees of lines(latitude, perY, view.y, view.height).filter((one) => Math.abs(one) <= 90)) {
    const y = screenY(MIDDLE + (degrees - latitude) * perY);
    mark(text(degrees, "SN"), [3, y - 3], 0, y, view.width, 1);
  }
}

function draw() {
  const map = data.maps[state.map];
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);
  if (map.globe) drawGraticule(pen, map.globe);
  const usual = Math.max(1.4, 14 / allPlaces.length ** 0.22) * Math.min(1, view.width / 700) ** 0.5;
  const radius = Math.min(6, usual * view.zoom ** 0.35);
  const dot = (place, size) => {
    const [x, y] = [screenX(map.x[place]), screenY(map.y[place])];
    if (x < -9 || y < -9 || x > view.width + 9 || y > view.height + 9) return;
    pen.fillStyle = shown.colours[place];
    pen.beginPath();
    pen.arc(x, y, size, 0, 2 * Math.PI);
    pen.fill();
  };
  pen.globalAlpha = state.query ? 0.08 : 0.16;
  for (const place of allPlaces) if (!shown.lit.has(place)) dot(place, radius);
  pen.globalAlpha = 0.8;
  const more = shown.lit.size < Math.min(10, allPlaces.length) ? 4 : shown.lit.size < allPlaces.length / 50 ? 1 : 0;
  for (const place of shown.lit) dot(place, radius + more);
  placeNames(shown.labels);
}

function drawSoon() {
  byId("tip").hidden = true;
  if (shown.isPending) return;
  shown.isPending = true;
  requestAnimationFrame(() => {
    shown.isPending = false;
    draw();
  });
}

function placeUnder(event) {
  const [map, [x, y]] = [data.maps[state.map], pointOf(event)];
  let [best, least] = [null, 14 ** 2];
  for (const place of allPlaces) {
    const square = (screenX(map.x[place]) - x) ** 2 + (screenY(map.y[place]) - y) ** 2;
    const handicapped = square < least && !shown.lit.has(place) ? square + 60 : square;
    if (handicapped < least) [best, least] = [place, handicapped];
  }
  return best;
}

function hover(event) {
  const [tip, [x, y]] = [byId("tip"), pointOf(event)];
  const place = event.buttons || event.pointerType === "touch" ? null : placeUnder(event);
  tip.hidden = place === null;
  if (place === null) return;
  const heading = element("b", {}, `Row ${rowNumber(place)} · ${nameOf(layer().labels[place])}`);
  tip.replaceChildren(element("div", {}, heading, cellList(place, 18, 300)));
  Object.assign(tip.style, { left: 0, top: 0 });
  tip.style.left = `${Math.max(4, x + 16 + tip.offsetWidth < view.width ? x + 16 : x - 16 - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(4, Math.min(y + 12, view.height - tip.offsetHeight - 8))}px`;
}

function followState(before) {
  const { labels } = layer();
  const label = state.tab === "Outliers" ? -1 : state.label;
  const found = matches(state.query);
  shown.lit = new Set(label === null ? found : found.filter((place) => labels[place] === label));
  shown.labels = state.query ? new Set(found.map((place) => labels[place])) : null;
  const isNew = (...keys) => !shown.colours || keys.some((key) => state[key] !== before[key]);
  const [isNewMap, isNewLayer] = [isNew("map"), isNew("layer")];
  if (isNew("layer", "colour")) {
    const { colours, legend } = colouring(state.colour);
    shown.colours = colours;
    byId("legend").replaceChildren(...legend);
    byId("legend").hidden = !legend.length;
  }
  const sample = isSample ? `A sample of ${number(allPlaces.length)} rows.` : "";
  const gestures = matchMedia("(pointer: coarse)").matches
    ? "Two fingers zoom and move."
    : "Scroll to zoom, drag to move.";
  byId("hint").textContent = [sample, data.maps[state.map].note, gestures].join(" ");
  if (isNewMap) resetView();
  if (isNewMap || isNewLayer) resize();
  drawSoon();
}

export function startMap() {
  listenToGestures(drawSoon);
  canvas.onpointermove = hover;
  canvas.onpointerleave = () => {
    byId("tip").hidden = true;
  };
  canvas.onclick = (event) => {
    const label = layer().labels[placeUnder(event)];
    if (label === undefined) go({ label: null });
    else if (label < 0) go({ tab: "Outliers", label: null, query: "" });
    else openCluster(label);
  };
  onChange(followState);
  new ResizeObserver(resize).observe(canvas);
}
