// The tabs that are lists: clusters, rows, outliers and columns. Each gives its first `listed` entries, and `more`.

import { colourOf, named } from "./colours.js";
import { saveRows } from "./csv.js";
import { allPlaces, data, isSample, pixels } from "./data.js";
import { barLine, button, counted, element, note, number, percent, section, span, table } from "./dom.js";
import { picture, rowButton, rowNumber, rowTable } from "./rows.js";
import { matches } from "./search.js";
import { go, layer, openCluster, state } from "./state.js";

const FRAGILE = 0.5; // a cluster that is less stable than this is as likely to dissolve as to come back
const within = (places, label) => (label === null ? places : places.filter((one) => layer().labels[one] === label));
const actions = (...children) => element("div", { className: "actions" }, children);

function saveButton(places, label) {
  const group = label === null ? "rows" : label < 0 ? "outliers" : `cluster-${layer().clusters[label].id}`;
  const save = () => saveRows(places, state.query ? `${group}-found` : group);
  return places.length > 0 && button("save", "plain", save, isSample ? "Save the sample as CSV" : "Save as CSV");
}

function rowActions(label, size) {
  const places = within(allPlaces, label);
  const which = places.length < size ? `a sample of ${number(places.length)} rows` : `all ${counted(size, "row")}`;
  const read = button("read", "plain", () => go({ tab: "Rows", label }), `Read ${which}`);
  return actions(read, saveButton(places, label));
}

function details(cluster, label) {
  const { stability, keywords, traits, classes, examples, size, place } = cluster;
  const share = ([name, rows]) => barLine(name, percent(rows / size), rows / size);
  const keyword = (word) => span("keyword", word);
  const trust = stability < FRAGILE ? "It may not come back" : "How surely it would come back";
  return element(
    "div",
    { className: "details" },
    section("Place", place ? [element("div", {}, place)] : []),
    section(data.keywordsAre, keywords.map(keyword)),
    section(
      "This cluster against the rest",
      traits.map((trait) => barLine(...trait)),
    ),
    section(`Known classes: ${data.truth}`, classes.map(share)),
    section(
      "Stability",
      stability === null ? [] : [barLine(`${trust} from another sample`, stability.toFixed(2), stability)],
    ),
    section("Examples", [rowTable(examples.slice(0, 5), { telling: traits.map((trait) => trait[3]) })]),
    rowActions(label, size),
  );
}

function clusterCard(cluster, label) {
  const { size, stability, examples } = cluster;
  const isOpen = label === state.label;
  const heading = button(
    `cluster-${label}`,
    "heading",
    () => openCluster(isOpen ? null : label),
    named(label),
    span("size", `${number(size)} · ${percent(size / data.rowCount)}`),
    span(stability < FRAGILE ? "stability fragile" : "stability", stability?.toFixed(2)),
    pixels && span("pictures", examples.map(picture)),
  );
  heading.ariaExpanded = isOpen;
  const className = isOpen ? "cluster open" : "cluster";
  const card = element("div", { className }, heading, isOpen && details(cluster, label));
  card.style.setProperty("--colour", colourOf(label));
  return card;
}

export function clustersTab(listed, more) {
  const { clusters } = layer();
  if (!clusters.length) return [note("There are no clusters.")];
  const hasStability = clusters.some(({ stability }) => stability !== null);
  const key = element("div", { className: "key" }, span("", "Rows"), hasStability && span("", "Stability"));
  return [key, ...clusters.slice(0, listed).map(clusterCard), clusters.length > listed && more];
}

/** How many of the rows that were found lie in each cluster. A click keeps only that cluster's. */
function tally(found) {
  const groups = [...Map.groupBy(found, (place) => layer().labels[place])].sort((a, b) => b[1].length - a[1].length);
  const line = ([label, { length }]) => {
    const toggle = () => go({ label: label === state.label ? null : label });
    const node = button(`tally-${label}`, "heading", toggle, named(label), span("size", number(length)));
    node.ariaPressed = label === state.label;
    return node;
  };
  return element("div", { id: "tally" }, groups.map(line));
}

export function rowsTab(listed, more) {
  const { label, query } = state;
  const found = matches(query);
  const places = within(found, label);
  const size = label === null ? data.rowCount : (layer().clusters[label]?.size ?? layer().outlierCount);
  const scope = isSample ? ` in this page's sample of ${number(allPlaces.length)}` : "";
  const whole = places.length < size ? `A sample of ${number(places.length)} of the ` : "";
  const advice = found.length ? "" : " Whole words are matched: end one with * to match its beginning.";
  const telling = layer().clusters[label]?.traits.map((trait) => trait[3]);
  const chosen = button("open", "link", () => openCluster(label < 0 ? null : label), named(label));
  return [
    note(query ? `${counted(found.length, "row")} found${scope}.${advice}` : `${whole}${counted(size, "row")}.`),
    query && found.length > 0 && tally(found),
    actions(
      label !== null && [chosen, button("all", "plain", () => go({ label: null }), "All clusters")],
      saveButton(places, label),
    ),
    data.cut && note(data.cut),
    places.length > 0 && rowTable(places.slice(0, listed), { withCluster: label === null, telling }),
    places.length > listed && more,
  ];
}

function outlierCard({ place, nearest, reasons }) {
  const text = data.columns.find(({ isText }) => isText)?.cells[place];
  const open = () => openCluster(nearest, data.chosen);
  const cluster = button(`nearest-${place}`, "link", open, named(nearest, data.layers[data.chosen]));
  const reason = ([cell, usual]) => element("li", {}, `${cell} `, span("size", `(${usual})`));
  return element(
    "div",
    { className: "outlier" },
    element(
      "div",
      {},
      rowButton(place, `Row ${rowNumber(place)}`),
      nearest >= 0 && [span("size", "is nearest to"), cluster],
    ),
    pixels && picture(place),
    text && element("p", {}, text.slice(0, 240)),
    reasons.length > 0 && element("ul", {}, reasons.map(reason)),
  );
}

export function outliersTab(listed, more) {
  const total = data.layers[data.chosen].outlierCount;
  if (!total) return [note("Every row belongs to a cluster.")];
  const part = total > data.outliers.length ? ` ${number(data.outliers.length)} are listed here.` : "";
  return [
    note(`${counted(total, "row")} in no cluster.${part}`),
    rowActions(-1, layer().outlierCount),
    ...data.outliers.slice(0, listed).map(outlierCard),
    data.outliers.length > listed && more,
  ];
}

export function columnsTab() {
  const cells = ([name, how, missing]) => [name, how, missing ? number(missing) : ""];
  const rows = data.readings.map((reading) => cells(reading).map((text) => element("td", {}, text)));
  return [table("readings", ["Column", "Read as", "Missing"], rows)];
}
