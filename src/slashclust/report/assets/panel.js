// The tabs beside the map, and where their scrolling and the keyboard's focus go when they change.

import { data } from "./data.js";
import { button, byId } from "./dom.js";
import { classesTab, profileTab } from "./grids.js";
import { clustersTab, columnsTab, outliersTab, rowsTab } from "./lists.js";
import { go, state } from "./state.js";

const BATCH = 200;
const TABS = {
  Clusters: clustersTab,
  Rows: rowsTab,
  Profile: data.layers[data.chosen].profile.headings.length > 0 && profileTab,
  Classes: data.truth !== null && classesTab,
  Outliers: outliersTab,
  Columns: data.readings.length > 0 && columnsTab,
};
export const tabNames = Object.keys(TABS).filter((name) => TABS[name]);
let entries = BATCH;

const byKey = (key) => document.querySelector(`aside [data-key="${key}"]`);

function tabButton(name) {
  const changes = name === "Rows" ? {} : { query: "", label: state.label < 0 ? null : state.label };
  const node = button(`tab-${name}`, "", () => go({ tab: name, ...changes }), name);
  node.ariaPressed = name === state.tab;
  return node;
}

/** Draw the tab anew. The focus stays on its control, or if that has gone, moves to the nearest thing to it. */
function fill() {
  const focused = document.activeElement.closest("aside [data-key]")?.dataset.key;
  const more = button("more", "plain more", showMore, "Show more");
  byId("tabs").replaceChildren(...tabNames.map(tabButton));
  byId("panel").replaceChildren(...TABS[state.tab](entries, more).filter(Boolean));
  if (focused)
    (byKey(focused) ?? byKey(`cluster-${state.label}`) ?? byKey(`tab-${state.tab}`)).focus({ preventScroll: true });
}

function showMore() {
  const { scrollTop, scrollLeft } = byId("panel").querySelector(".grid") ?? {};
  entries += BATCH;
  fill();
  byId("panel").querySelector(".grid")?.scrollTo(scrollLeft, scrollTop);
}

export function showPanel(before) {
  const panel = byId("panel");
  const changed = (key) => state[key] !== before[key];
  const isNewList = ["tab", "layer", "query"].some(changed) || (state.tab === "Rows" && changed("label"));
  const tallyTop = changed("query") ? 0 : byId("tally")?.scrollTop;
  if (isNewList) entries = BATCH;
  if (state.tab === "Clusters") entries = Math.max(entries, state.label + 1);
  document.body.classList.toggle("wide", state.tab === "Profile" || state.tab === "Classes");
  fill();
  byId("tally")?.scrollTo(0, tallyTop);
  if (isNewList) panel.scrollTo(0, 0);
  if (isNewList && byId("tabs").getBoundingClientRect().top < 0) byId("tabs").scrollIntoView();
  if (isNewList || changed("label")) {
    // As much of the cluster as fits, but above all its heading.
    for (const node of panel.querySelectorAll(".open, .open > .heading")) node.scrollIntoView({ block: "nearest" });
  }
}
