// The tabs that are heat maps: each cluster against each column, and against each known class.

import { named } from "./colours.js";
import { data, isSample } from "./data.js";
import { barLine, button, element, note, number, percent, section, table } from "./dom.js";
import { layer, openCluster } from "./state.js";

/** `heat` runs from -1, which is blue, to 1, which is orange. */
function heatCell(text, heat, title) {
  const cell = element("td", { title }, text);
  if (heat) cell.style.background = `rgb(${heat < 0 ? "59 130 230" : "240 120 30"} / ${0.6 * Math.abs(heat)})`;
  return cell;
}

const rowHeading = (...children) => element("th", { scope: "row" }, ...children);

function clusterHeading(label) {
  const open = () => openCluster(label);
  return rowHeading(label < 0 ? named(label) : button(`grid-${label}`, "link", open, named(label)));
}

export function profileTab(listed, more) {
  const { headings, overall, cells, heats, drivers } = layer().profile;
  const cell = (label) => (text, at) =>
    heatCell(text, heats[label][at], `${headings[at]}: ${text} against ${overall[at]} overall`);
  const rows = cells.slice(0, listed).map((texts, label) => [clusterHeading(label), ...texts.map(cell(label))]);
  const everyone = [rowHeading("All rows"), ...overall.map((text) => heatCell(text, 0, ""))];
  const scope = isSample ? ", estimated from a sample" : "";
  const part = cells.length < layer().clusters.length ? ` The first ${number(cells.length)} clusters are shown.` : "";
  const bars = drivers.map(([name, share]) => barLine(name, percent(share), share));
  return [
    note(`Each cluster's mean, or its share of rows${scope}. Orange is above average, and blue is below.${part}`),
    table("grid", ["Cluster", ...headings], [everyone, ...rows]),
    cells.length > listed && more,
    element("div", { id: "drivers" }, section("Drivers: how much of each one's variation the clusters explain", bars)),
  ];
}

export function classesTab(listed, more) {
  const { classes, counts } = layer().crosstab;
  const line = ([label, pairs]) => {
    const rows = new Map(pairs);
    const total = pairs.reduce((sum, pair) => sum + pair[1], 0);
    const cell = (name, at) => {
      const share = (rows.get(at) ?? 0) / total;
      return share
        ? heatCell(number(rows.get(at)), 0.1 + 0.9 * share, `${name}: ${percent(share)}`)
        : heatCell("", 0, name);
    };
    return [clusterHeading(label), ...classes.map(cell)];
  };
  return [
    note(`How many rows of each cluster have each ${data.truth}. The deeper the colour, the more of the cluster.`),
    table("grid", ["Cluster", ...classes], counts.slice(0, listed).map(line)),
    counts.length > listed && more,
  ];
}
