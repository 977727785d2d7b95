// The header's controls, and the start.

import { colourable } from "./colours.js";
import { data } from "./data.js";
import { byId, counted } from "./dom.js";
import { startMap } from "./map.js";
import { showPanel, tabNames } from "./panel.js";
import { followAddress, go, layer, onChange, state } from "./state.js";

function chooser(id, options, choose) {
  const select = byId(id);
  select.append(...options.map(([text, value], at) => new Option(text, value ?? at)));
  select.parentElement.hidden = options.length < 2;
  select.onchange = () => go(choose(select.value));
}

function showHeader() {
  const { clusters, outlierCount } = layer();
  const totals = [counted(data.rowCount, "row"), counted(clusters.length, "cluster"), counted(outlierCount, "outlier")];
  byId("totals").textContent = totals.join(" · ");
  const values = { layer: state.layer, colour: state.colour, projection: state.map, search: state.query };
  for (const [id, value] of Object.entries(values)) if (byId(id).value !== `${value}`) byId(id).value = value;
}

const layerOption = ({ clusters }, at) => [
  counted(clusters.length, "cluster") + (at === data.chosen ? " (chosen)" : ""),
];
chooser("layer", data.layers.map(layerOption), (value) => ({ layer: Number(value), label: null }));
chooser("colour", [["by cluster", ""], ...colourable.map(({ name }) => [name, name])], (colour) => ({ colour }));
chooser(
  "projection",
  data.maps.map(({ name }) => [name]),
  (value) => ({ map: Number(value) }),
);
byId("search").oninput = ({ target: { value: query } }) => {
  const isSameSearch = Boolean(query && state.query && state.label === null); // typing is one step in the history
  go({ query, tab: query ? "Rows" : "Clusters", label: null }, { replace: isSameSearch });
};

onChange(showHeader);
onChange(showPanel);
startMap();
history.scrollRestoration = "manual";
addEventListener("popstate", () => followAddress(tabNames));
followAddress(tabNames);
