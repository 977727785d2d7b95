// Finding rows by whole words, "quoted phrases", beginnings* and row numbers.

import { allPlaces, data } from "./data.js";

// A character that would carry a word on. Scripts that are written without spaces have none.
const JOINING = String.raw`[[\p{L}\p{N}\p{M}]--[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{scx=Thai}\p{scx=Laoo}\p{scx=Khmr}\p{scx=Mymr}]]`;
const joining = new RegExp(JOINING, "v");
let haystacks = null;
let lastSearch = { query: "", found: allPlaces };

const folded = (text) =>
  text
    .replace(/[‘’ʼ´`]/g, "'")
    .replace(/[“”„«»]/g, '"')
    .normalize("NFKC")
    .toLowerCase();

function pattern(term) {
  const text = term.replace(/(?<=.)\*$/, "");
  const characters = [...text];
  const before = joining.test(characters[0]) ? `(?<!${JOINING})` : "";
  const after = text === term && joining.test(characters.at(-1)) ? `(?!${JOINING})` : "";
  return new RegExp(before + text.split(/\s+/).map(RegExp.escape).join(String.raw`\s+`) + after, "v");
}

/** The places that match. A row that is asked for by its number comes first. */
export function matches(query) {
  if (query === lastSearch.query) return lastSearch.found;
  haystacks ??= allPlaces.map((place) => folded(data.columns.map(({ cells }) => cells[place]).join("\0")));
  const text = folded(query).trim();
  const terms = [...text.matchAll(/"([^"]*)"?|[^\s"]+/g)].map(([word, phrase]) => (phrase ?? word).trim());
  const patterns = terms.filter(Boolean).map(pattern);
  const digits = text.match(/^(?:row\s*|#)?(\d+|\d{1,3}(?:,\d{3})+)$/)?.[1];
  const numbered = digits ? data.rows.indexOf(Number(digits.replaceAll(",", "")) - 1) : -1;
  const found = allPlaces.filter((place) => place !== numbered && patterns.every((one) => one.test(haystacks[place])));
  lastSearch = { query, found: numbered < 0 ? found : [numbered, ...found] };
  return lastSearch.found;
}
