// What is being looked at. It is kept in the address, so that a link or Back restores it.

import { data } from "./data.js";

const START = { layer: data.chosen, tab: "Clusters", label: null, query: "", colour: "", map: 0 };
export const state = { ...START };
export const layer = () => data.layers[state.layer];
const listeners = [];

export function onChange(listener) {
  listeners.push(listener);
}

/** Each change is a step in the history, unless it should `replace` the last one. */
export function go(changes, { replace = false } = {}) {
  const before = address();
  show(changes);
  if (address() !== before) history[replace ? "replaceState" : "pushState"](null, "", address());
}

/** A search that was left behind would hide the cluster, so it ends. */
export const openCluster = (label, depth = state.layer) => go({ tab: "Clusters", layer: depth, label, query: "" });

function show(changes) {
  const before = { ...state };
  Object.assign(state, changes);
  for (const listener of listeners) listener(before);
}

function address() {
  const parts = new URLSearchParams();
  if (state.label !== null) parts.set("cluster", layer().clusters[state.label]?.id ?? -1);
  for (const key of ["layer", "tab", "query", "colour", "map"]) {
    if (state[key] !== START[key]) parts.set(key === "query" ? "search" : key, state[key]);
  }
  return `#${parts}`;
}

export function followAddress(tabs) {
  const parts = new URLSearchParams(location.hash.slice(1));
  const among = (key, list) => (Object.keys(list).includes(parts.get(key)) ? Number(parts.get(key)) : START[key]);
  const depth = among("layer", data.layers);
  const label = data.layers[depth].clusters.findIndex(({ id }) => `${id}` === parts.get("cluster"));
  const query = parts.get("search") ?? "";
  show({
    layer: depth,
    map: among("map", data.maps),
    tab: query ? "Rows" : tabs.includes(parts.get("tab")) ? parts.get("tab") : START.tab,
    label: label >= 0 || parts.get("cluster") === "-1" ? label : null,
    query,
    colour: parts.get("colour") ?? "",
  });
}
