// Showing rows: as pictures, in a table, and one in full.

import { badge, named, shortened } from "./colours.js";
import { data, pixels } from "./data.js";
import { button, byId, element, number, table } from "./dom.js";
import { layer, openCluster } from "./state.js";

export const rowNumber = (place) => number(data.rows[place] + 1);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

export function picture(place) {
  const [height, width, channels] = data.images.shape;
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const start = (place * width * height + pixel) * channels;
    image.data.set([0, 1, 2].map((channel) => pixels[start + (channel % channels)]).concat(255), 4 * pixel);
  }
  const node = element("canvas", { className: "picture", width, height, title: `Row ${rowNumber(place)}` });
  node.getContext("2d").putImageData(image, 0, 0);
  return node;
}

export function cellList(place, mostCells = Infinity, mostCharacters = Infinity) {
  const filled = data.columns.filter(({ cells }) => cells[place]).slice(0, mostCells);
  const pair = ({ name, cells }) => [element("dt", {}, name), element("dd", {}, clipped(cells[place], mostCharacters))];
  return [pixels && picture(place), element("dl", {}, filled.map(pair))];
}

function showRow(place) {
  const dialog = byId("row");
  const label = layer().labels[place];
  const leave = () => {
    dialog.close();
    if (label >= 0) openCluster(label);
  };
  const heading = element(
    "div",
    { className: "actions" },
    element("h2", {}, `Row ${rowNumber(place)}`),
    button("close", "plain", () => dialog.close(), "Close"),
  );
  dialog.replaceChildren(element("div", {}, heading, button("its", "link", leave, named(label)), cellList(place)));
  dialog.showModal();
}

export const rowButton = (place, ...children) => button(`row-${place}`, "link", () => showRow(place), ...children);

/** Text comes first, and then the `telling` columns. */
export function rowTable(places, { withCluster = false, telling = [] } = {}) {
  const rank = ({ name, isText }) => (isText ? -1 : telling.includes(name) ? telling.indexOf(name) : telling.length);
  const columns = data.columns.toSorted((a, b) => rank(a) - rank(b)).slice(0, 40);
  const cell = (content, isText) =>
    isText ? element("td", { className: "text" }, element("div", {}, content)) : element("td", {}, content);
  const clusterButton = (place, label) =>
    label < 0 ? badge(label) : button(`cluster-of-${place}`, "link", () => openCluster(label), badge(label));
  return table(
    "rows",
    ["Row", ...(withCluster ? ["Cluster"] : []), ...(pixels ? ["Image"] : []), ...columns.map(({ name }) => name)],
    places.map((place) => [
      cell(rowButton(place, rowNumber(place))),
      withCluster && cell(clusterButton(place, layer().labels[place])),
      pixels && cell(picture(place)),
      ...columns.map(({ cells, isText }) => cell(clipped(shortened(cells[place], 5), 240), isText)),
    ]),
  );
}
