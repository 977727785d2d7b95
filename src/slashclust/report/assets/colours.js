// The colours of clusters, of any column's values, and of text on top of them.

import { allPlaces, data } from "./data.js";
import { breakable, element, span } from "./dom.js";
import { layer } from "./state.js";

const RAMP = ["#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#f2cf1d"];
export const colourable = [...data.columns, ...data.measures];
export const colourOf = (label, { clusters } = layer()) => clusters[label]?.colour ?? data.outlierColour;

/** Black or white, whichever has more contrast. One of them always reaches 4.5 to 1. */
function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5]
    .map((at) => Number.parseInt(colour.slice(at, at + 2), 16) / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff";
}

export function badge(label, among = layer()) {
  const node = span("badge", `${among.clusters[label]?.id ?? -1}`);
  Object.assign(node.style, { background: colourOf(label, among), color: inkOn(colourOf(label, among)) });
  return node;
}

export const nameOf = (label, { clusters } = layer()) => clusters[label]?.name ?? "outliers";
export const named = (label, among = layer()) => [badge(label, among), span("name", breakable(nameOf(label, among)))];

/** Numbers go in bands of about equal counts, so that a long tail does not take all the colours. */
function bands({ cells, order }) {
  const sorted = allPlaces.filter((place) => order[place] !== null).sort((a, b) => order[a] - order[b]);
  const isFew = new Set(sorted.map((place) => order[place])).size <= RAMP.length;
  const groups = [];
  for (const [rank, place] of sorted.entries()) {
    const group = groups.at(-1);
    const fair = group && (sorted.length - rank + group.length) / (RAMP.length - groups.length + 1);
    if (group && (order[place] === order[group.at(-1)] || (!isFew && group.length < fair))) group.push(place);
    else groups.push([place]);
  }
  return groups.map((places, at) => ({
    places,
    name: [...new Set([places[0], places.at(-1)].map((place) => shortened(cells[place], 3)))].join(" to "),
    colour: RAMP[Math.round((at * (RAMP.length - 1)) / Math.max(1, groups.length - 1))],
  }));
}

function levels({ cells }) {
  const filled = allPlaces.filter((place) => cells[place]);
  const groups = [...Map.groupBy(filled, (place) => cells[place])].sort((a, b) => b[1].length - a[1].length);
  return groups.map(([name, places], at) => ({ name, places, colour: data.palette[at % data.palette.length] }));
}

/** A number with a long fraction, cut to about so many digits. Other text stays as it is. */
export function shortened(cell, digits) {
  if (!/^-?\d+\.\d{3,}$/.test(cell)) return cell;
  return Math.abs(cell) >= 10 ** digits ? Number(cell).toFixed(0) : `${Number(Number(cell).toPrecision(digits))}`;
}

/** A colour for each place, and the lines of a legend: by the column called `name`, or else by cluster. */
export function colouring(name) {
  const column = colourable.find((one) => one.name === name);
  if (!column) return { colours: layer().labels.map((label) => colourOf(label)), legend: [] };
  const groups = column.order ? bands(column) : levels(column);
  const colours = allPlaces.map(() => data.outlierColour);
  for (const { places, colour } of groups) for (const place of places) colours[place] = colour;
  const listed = groups.slice(0, 12);
  if (groups.length > 12) listed.push({ name: `and ${groups.length - 12} more`, colour: "transparent" });
  if (colours.includes(data.outlierColour)) listed.push({ name: "missing", colour: data.outlierColour });
  const line = ({ name: text, colour }) => element("div", {}, element("i", { style: `background: ${colour}` }), text);
  return { colours, legend: [element("b", {}, name), ...listed.map(line)] };
}
