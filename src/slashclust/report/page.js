// The user's text reaches the page only through text nodes and the canvas, so markup in a cell stays text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("content").textContent);
const count = data.rows.length;
const PAGE = 200;
const state = { layer: data.chosen, tab: "Clusters", selected: null, matches: null, listed: PAGE };
const view = { zoom: 1, x: 0, y: 0, width: 0, height: 0, unit: 1 };
const canvas = byId("map");
const pixels = data.images && (await inflate(data.images.pixels));
let centres = [];
let haystacks = null;

const layer = () => data.layers[state.layer];
const colourOf = (label) => (label < 0 ? data.outlierColour : data.colours[label]);
const number = (value) => value.toLocaleString("en");
const counted = (value, thing) => `${number(value)} ${thing}${value === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === ""));
  return node;
}

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// The map

const screenX = (x) => view.width / 2 + view.x + (x - 5000) * view.unit * view.zoom;
const screenY = (y) => view.height / 2 + view.y - (y - 5000) * view.unit * view.zoom;
const extent = (values) => values.reduce((most, value) => Math.max(most, 2 * Math.abs(value - 5000)), 1);

function resize() {
  view.width = canvas.clientWidth;
  view.height = canvas.clientHeight;
  view.unit = Math.min((view.width - 90) / extent(data.x), (view.height - 90) / extent(data.y));
  canvas.width = view.width * devicePixelRatio;
  canvas.height = view.height * devicePixelRatio;
  draw();
}

function findCentres() {
  const members = layer().clusters.map(() => []);
  layer().labels.forEach((label, place) => members[label]?.push(place));
  const quantile = (places, values, share) =>
    places.map((place) => values[place]).sort((a, b) => a - b)[Math.floor(share * places.length)];
  centres = members.map((places) => [quantile(places, data.x, 0.5), ...[0.5, 0.9].map((q) => quantile(places, data.y, q))]);
}

function isLit(place) {
  if (state.matches && !state.matches.has(place)) return false;
  if (state.tab === "Outliers") return layer().labels[place] < 0;
  return state.selected === null || layer().labels[place] === state.selected;
}

function draw() {
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);
  const radius = Math.min(6, Math.max(1.4, 13 / count ** 0.22) * view.zoom ** 0.35);
  const dot = (place, size) => {
    const [x, y] = [screenX(data.x[place]), screenY(data.y[place])];
    if (x < -9 || y < -9 || x > view.width + 9 || y > view.height + 9) return;
    pen.fillStyle = colourOf(layer().labels[place]);
    pen.beginPath();
    pen.arc(x, y, size, 0, 2 * Math.PI);
    pen.fill();
  };
  const lit = [];
  pen.globalAlpha = state.matches ? 0.1 : 0.22;
  for (let place = 0; place < count; place++) isLit(place) ? lit.push(place) : dot(place, radius);
  pen.globalAlpha = 0.8;
  for (const place of lit) dot(place, lit.length < count / 50 ? radius + 1 : radius);
  pen.globalAlpha = 1;
  drawNames(pen);
}

function drawNames(pen) {
  const style = getComputedStyle(document.body);
  Object.assign(pen, { font: `600 11.5px ${style.fontFamily}`, textAlign: "center", textBaseline: "middle" });
  const taken = [];
  const gap = centres.length > 15 ? 24 : 0;
  const labels = [...centres.keys()];
  for (const label of state.selected === null ? labels : [state.selected, ...labels]) {
    const { name, size } = layer().clusters[label];
    if (!size || taken.length >= 40) continue;
    const text = mapName(name, label);
    const half = pen.measureText(text).width / 2 + 6;
    const [x, middle, top] = [screenX(centres[label][0]), screenY(centres[label][1]), screenY(centres[label][2])];
    const y = half > 20 && middle - top < 60 ? top - 16 : middle; // a long name would hide a small cluster
    if (!(x > 0 && y > 0 && x < view.width && y < view.height)) continue;
    const inside = Math.max(half + 2, Math.min(view.width - half - 2, x));
    if (taken.some((box) => Math.abs(box.x - inside) < box.half + half + gap && Math.abs(box.y - y) < 21 + gap)) continue;
    taken.push({ x: inside, y, half });
    pen.globalAlpha = state.selected === null || state.selected === label ? 0.95 : 0.8;
    Object.assign(pen, { fillStyle: style.backgroundColor, strokeStyle: colourOf(label) });
    pen.beginPath();
    pen.roundRect(inside - half, y - 9, 2 * half, 18, 6);
    pen.fill();
    pen.stroke();
    pen.fillStyle = style.color;
    pen.fillText(text, inside, y + 0.5);
  }
}

function mapName(name, label) {
  if (name === `cluster ${label}`) return `${label}`;
  const parts = name.split(", ");
  const short = parts.slice(0, 2).join(", ").length > 26 ? parts[0] : parts.slice(0, 2).join(", ");
  return `${label}  ${short.length > 30 ? `${short.slice(0, 29)}…` : short}`;
}

let drawPending = false;
function drawSoon() {
  if (drawPending) return;
  drawPending = true;
  requestAnimationFrame(() => {
    drawPending = false;
    draw();
  });
}

function zoomBy(factor, x = view.width / 2, y = view.height / 2) {
  const change = Math.min(500, Math.max(0.5, view.zoom * factor)) / view.zoom;
  view.x += (x - view.width / 2 - view.x) * (1 - change);
  view.y += (y - view.height / 2 - view.y) * (1 - change);
  view.zoom *= change;
  drawSoon();
}

function nearest(x, y) {
  let [best, least] = [null, 14 ** 2];
  for (let place = 0; place < count; place++) {
    const square = (screenX(data.x[place]) - x) ** 2 + (screenY(data.y[place]) - y) ** 2 + (isLit(place) ? 0 : 60);
    if (square < least) [best, least] = [place, square];
  }
  return best;
}

function hover(place, x, y) {
  const tip = byId("tip");
  tip.hidden = place === null;
  if (place === null) return;
  const label = layer().labels[place];
  const cells = data.columns.filter((column) => column.cells[place]).slice(0, 18);
  tip.replaceChildren(
    element("b", {}, `Row ${number(data.rows[place] + 1)} · ${label < 0 ? "outlier" : layer().clusters[label].name}`),
    ...(pixels ? [picture(place)] : []),
    element("dl", {}, cells.flatMap((column) => [element("dt", {}, column.name), element("dd", {}, column.cells[place])])),
  );
  tip.style.left = tip.style.top = 0;
  tip.style.left = `${Math.max(4, x + 16 + tip.offsetWidth < view.width ? x + 16 : x - 16 - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(4, Math.min(y + 12, view.height - tip.offsetHeight - 8))}px`;
}

function listenToMap() {
  let dragged = 0;
  canvas.onpointerdown = (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!event.buttons) return hover(nearest(event.offsetX, event.offsetY), event.offsetX, event.offsetY);
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    view.x += event.movementX;
    view.y += event.movementY;
    hover(null);
    drawSoon();
  };
  canvas.onpointerleave = () => hover(null);
  canvas.onclick = (event) => {
    if (dragged > 4) return;
    const label = layer().labels[nearest(event.offsetX, event.offsetY)] ?? -1;
    update({ tab: "Clusters", selected: label < 0 ? null : label, listed: Math.max(state.listed, label + 1) });
    document.querySelector(".cluster.open")?.scrollIntoView({ block: "nearest" });
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
  };
  byId("zoom-in").onclick = () => zoomBy(1.6);
  byId("zoom-out").onclick = () => zoomBy(1 / 1.6);
  byId("zoom-reset").onclick = () => {
    Object.assign(view, { zoom: 1, x: 0, y: 0 });
    drawSoon();
  };
  new ResizeObserver(resize).observe(canvas);
}

// The panel

function picture(place) {
  const [height, width, channels] = data.images.shape;
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const start = (place * width * height + pixel) * channels;
    image.data.set([0, 1, 2].map((channel) => pixels[start + (channel % channels)]).concat(255), 4 * pixel);
  }
  const node = element("canvas", { className: "picture", width, height, title: `Row ${data.rows[place] + 1}` });
  node.getContext("2d").putImageData(image, 0, 0);
  return node;
}

function table(headings, rows) {
  const head = element("tr", {}, headings.map((heading) => element("th", { title: heading }, heading)));
  return element("div", { className: "rows" }, element("table", {}, head, rows.map((cells) => element("tr", {}, cells))));
}

function rowTable(places, { withCluster = false, telling = [] } = {}) {
  const rank = (column) => (column.isText ? -1 : telling.includes(column.name) ? telling.indexOf(column.name) : 99);
  const columns = [...data.columns].sort((a, b) => rank(a) - rank(b));
  const cell = (content, isText) => element("td", isText ? { className: "text" } : {}, content);
  return table(
    ["Row", ...(withCluster ? ["Cluster"] : []), ...(pixels ? [""] : []), ...columns.map((column) => column.name)],
    places.map((place) => [
      cell(number(data.rows[place] + 1)),
      withCluster && cell(`${layer().labels[place]}`),
      pixels && cell(picture(place)),
      ...columns.map((column) => cell(column.cells[place], column.isText)),
    ]),
  );
}

function barLine(label, detail, part) {
  const bar = element("span", { className: "bar" });
  bar.style.setProperty("--part", `${100 * part}%`);
  return element("div", { className: "trait" }, bar, element("span", {}, label), element("span", { className: "size" }, detail));
}

function details(cluster) {
  const section = (heading, children) => (children.length ? [element("h3", {}, heading), ...children] : []);
  const share = ([name, rows]) => barLine(name, percent(rows / cluster.size), rows / cluster.size);
  return element(
    "div",
    { className: "details" },
    section("Keywords", cluster.keywords.map((word) => element("span", { className: "keyword" }, word))),
    section("This cluster against the rest", cluster.traits.map((trait) => barLine(...trait))),
    section(`Known classes: ${data.truth}`, cluster.classes.map(share)),
    section("Examples", [rowTable(cluster.examples.slice(0, 5), { telling: cluster.traits.map((trait) => trait[3]) })]),
  );
}

function clusterCard(cluster, label) {
  const open = label === state.selected;
  const heading = element(
    "button",
    { ariaExpanded: open, onclick: () => update({ selected: open ? null : label }) },
    element("span", { className: "badge" }, `${label}`),
    element("span", { className: "name" }, cluster.name),
    element("span", { className: "size" }, `${number(cluster.size)} · ${percent(cluster.size / data.rowCount)}`),
    pixels && element("span", { className: "pictures" }, cluster.examples.map(picture)),
  );
  const card = element("div", { className: open ? "cluster open" : "cluster" }, heading, open && details(cluster));
  card.style.setProperty("--colour", colourOf(label));
  return card;
}

const panels = {
  Clusters() {
    const { clusters } = layer();
    const cards = clusters.slice(0, state.listed).map(clusterCard).filter((_, label) => clusters[label].size);
    const onclick = () => update({ listed: state.listed + PAGE });
    if (clusters.length > state.listed) cards.push(element("button", { className: "more", onclick }, "Show more"));
    return cards.length ? cards : [element("p", {}, "There are no clusters.")];
  },
  Outliers() {
    const total = data.layers[data.chosen].outlierCount;
    if (!total) return [element("p", {}, "Every row belongs to a cluster.")];
    const part = total > data.outliers.length ? ` ${data.outliers.length} are listed.` : "";
    return [element("p", {}, `${counted(total, "row")} in no cluster.${part}`), rowTable(data.outliers)];
  },
  Columns() {
    const rows = data.readings.map(([name, how, missing]) => [name, how, missing ? number(missing) : ""]);
    return [table(["Column", "Read as", "Missing"], rows.map((row) => row.map((text) => element("td", { title: text }, text))))];
  },
  Matches() {
    const places = [...state.matches];
    const scope = count < data.rowCount ? ` among the ${number(count)} on the map` : "";
    const part = places.length > PAGE ? ` The first ${PAGE} are listed.` : "";
    return [element("p", {}, `${counted(places.length, "row")} found${scope}.${part}`), rowTable(places.slice(0, PAGE), { withCluster: true })];
  },
};

function update(changes) {
  Object.assign(state, changes);
  if ("layer" in changes) findCentres();
  const clusterCount = layer().clusters.filter((cluster) => cluster.size).length;
  const totals = [counted(data.rowCount, "row"), counted(clusterCount, "cluster"), counted(layer().outlierCount, "outlier")];
  byId("totals").textContent = totals.join(" · ");
  const tabs = ["Clusters", "Outliers", data.readings.length && "Columns", state.matches && "Matches"].filter(Boolean);
  const tab = (name) => element("button", { ariaPressed: name === state.tab, onclick: () => update({ tab: name }) }, name);
  byId("tabs").replaceChildren(...tabs.map(tab));
  byId("panel").replaceChildren(...panels[state.tab]());
  drawSoon();
}

function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return update({ matches: null, tab: "Clusters" });
  haystacks ??= data.rows.map((_, place) => data.columns.map((column) => column.cells[place]).join("\n").toLowerCase());
  const isMatch = (place) => query.trim() === `${data.rows[place] + 1}` || words.every((word) => haystacks[place].includes(word));
  update({ matches: new Set([...haystacks.keys()].filter(isMatch)), tab: "Matches", selected: null });
}

const layerName = ({ clusters }, place) => counted(clusters.length, "cluster") + (place === data.chosen ? " (chosen)" : "");
byId("layer").append(...data.layers.map((one, place) => new Option(layerName(one, place), place, false, place === data.chosen)));
byId("layer").onchange = (event) => update({ layer: Number(event.target.value), selected: null, listed: PAGE });
byId("layer-switch").hidden = data.layers.length < 2;
byId("search").oninput = (event) => search(event.target.value);
byId("hint").textContent = `${count < data.rowCount ? `A sample of ${number(count)} rows. ` : ""}Scroll to zoom, drag to move, click a cluster.`;
listenToMap();
update({ layer: data.chosen });
