// Saving rows as CSV.

import { data, isSample } from "./data.js";
import { layer } from "./state.js";

/** A spreadsheet would run a cell that starts like a formula, unless an apostrophe marks it as text. */
function field(cell) {
  const isFormula = /^\s*[-=+@＝＋－＠]|^[\t\r]/.test(cell) && !/^[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?$/i.test(cell);
  return `"${isFormula ? "'" : ""}${cell.replaceAll('"', '""')}"`;
}

export function saveRows(places, name) {
  const { labels, clusters } = layer();
  const taken = data.columns.map((column) => column.name);
  const free = (heading) => (taken.includes(heading) ? free(`${heading}_`) : heading);
  const lines = places.map((place) => {
    const cluster = clusters[labels[place]] ?? { id: -1, name: "outlier" };
    return [`${data.rows[place] + 1}`, ...data.columns.map(({ cells }) => cells[place]), `${cluster.id}`, cluster.name];
  });
  const headings = [free("row"), ...taken, free("cluster"), free("cluster_name")];
  const text = [headings, ...lines].map((cells) => `${cells.map(field).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // the mark tells Excel of UTF-8
  Object.assign(document.createElement("a"), { href, download: `${name}${isSample ? "-sample" : ""}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
