// Building blocks. The user's text reaches the page only through text nodes, so markup in a cell stays text.

export const byId = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const counted = (value, thing) => `${number(value)} ${thing}${value === 1 ? "" : "s"}`;
export const percent = (share) =>
  share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

export const span = (className, ...children) => element("span", { className }, ...children);
/** Lets a line break after each underscore of a column's name, and not in the middle of a word. */
export const breakable = (text) => text.split(/(?<=_)/).flatMap((part, at) => [at > 0 && element("wbr"), part]);
export const note = (...children) => element("p", { className: "note" }, ...children);
export const section = (heading, children) => (children.length ? [element("h3", {}, heading), ...children] : []);

/** `key` names the button across redrawings, so that it can keep the keyboard's focus. */
export function button(key, className, onclick, ...children) {
  const node = element("button", { type: "button", className, onclick }, ...children);
  node.dataset.key = key;
  return node;
}

export function table(className, headings, rows) {
  const head = headings.map((text) => element("th", { scope: "col", title: text }, element("span", {}, text)));
  const body = rows.map((cells) => element("tr", {}, cells));
  const parts = [element("thead", {}, element("tr", {}, head)), element("tbody", {}, body)];
  return element("div", { className: `table ${className}` }, element("table", {}, parts));
}

export function barLine(label, detail, part) {
  const bar = span("bar");
  bar.style.setProperty("--part", `${100 * part}%`);
  return element("div", { className: "trait" }, bar, span("", breakable(label)), span("size", detail));
}
