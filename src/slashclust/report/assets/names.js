// The clusters' names on the map. They are buttons, so a click on one opens that cluster and no other.

import { colourOf } from "./colours.js";
import { allPlaces, data } from "./data.js";
import { button, byId } from "./dom.js";
import { layer, openCluster, state } from "./state.js";
import { screenX, screenY, view } from "./view.js";

const MOST_TAGS = 400;
let tags = [];

function shortName({ id, name }, most) {
  if (name === `cluster ${id}`) return `${id}`;
  const parts = name.split(/(?=, |、)/);
  while (parts.length > 1 && parts.join("").length > most) parts.pop();
  const text = parts.join("");
  return `${id}  ${text.length > most + 4 ? `${text.slice(0, most + 3)}…` : text}`;
}

/** The member with most of its cluster around it. The middle of a cluster that lies in two parts may be empty. */
function anchor(places) {
  const { x, y } = data.maps[state.map];
  const some = places.filter((_, at) => at % Math.ceil(places.length / 60) === 0);
  const reach = (from) => some.map((to) => Math.hypot(x[from] - x[to], y[from] - y[to])).sort((a, b) => a - b);
  const reaches = some.map((place) => reach(place)[some.length >> 1]);
  const radius = Math.min(...reaches);
  const place = some[reaches.indexOf(radius)];
  return { x: x[place], y: y[place], radius };
}

export function makeNames() {
  const { clusters, labels } = layer();
  const members = Map.groupBy(allPlaces, (place) => labels[place]);
  const largest = [...clusters.keys()].sort((a, b) => clusters[b].size - clusters[a].size).slice(0, MOST_TAGS);
  const most = view.width < 500 ? 16 : clusters.length > 15 ? 24 : 44;
  tags = largest.map((label) => {
    const node = button(`name-${label}`, "tag", () => openCluster(label), shortName(clusters[label], most));
    Object.assign(node, { tabIndex: -1, title: clusters[label].name }); // the list serves the keyboard
    node.style.borderColor = colourOf(label);
    return { label, node, ...anchor(members.get(label)) };
  });
  byId("names").replaceChildren(...tags.map(({ node }) => node));
  for (const tag of tags) tag.half = tag.node.offsetWidth / 2;
}

/** Show as many names as fit: the chosen cluster's first, and none for a cluster that is not among `labels`. */
export function placeNames(labels) {
  const covers = [byId("zoom"), byId("legend"), byId("hint")].filter((node) => !node.hidden);
  const taken = covers.map(({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) => ({
    x: offsetLeft + offsetWidth / 2,
    y: offsetTop + offsetHeight / 2,
    half: offsetWidth / 2,
    tall: offsetHeight / 2,
  }));
  const gap = tags.length > 15 ? 16 : 1;
  for (const tag of tags.toSorted((a, b) => (b.label === state.label) - (a.label === state.label))) {
    const { label, node, half } = tag;
    const [middle, radius] = [screenX(tag.x), tag.radius * view.unit * view.zoom];
    const x = Math.max(half + 2, Math.min(view.width - half - 2, middle));
    const aside = half > 20 && radius < 40 ? 1.3 * radius + 12 : 0; // a long name would hide a small cluster
    const isFree = (at) =>
      at > 10 &&
      at < view.height - 10 &&
      taken.every((box) => Math.abs(box.x - x) > box.half + half + gap || Math.abs(box.y - at) > box.tall + 10 + gap);
    const y = [-aside, Math.max(aside, 22)].map((shift) => screenY(tag.y) + shift).find(isFree);
    node.hidden = y === undefined || middle < 0 || middle > view.width || (labels !== null && !labels.has(label));
    if (node.hidden) continue;
    taken.push({ x, y, half, tall: 10 });
    node.style.translate = `${Math.round(x - half)}px ${Math.round(y - 10)}px`;
    node.classList.toggle("chosen", label === state.label);
  }
}
