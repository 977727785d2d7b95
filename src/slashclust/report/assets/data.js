// What Python wrote into the page. A "place" is a position among the rows that the page holds.
// A "label" is a position among a layer's clusters, or -1; readers see the cluster's id.

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

export const data = JSON.parse(new TextDecoder().decode(await inflate(document.getElementById("content").textContent)));
export const pixels = data.images && new Uint8Array(await inflate(data.images.pixels));
export const allPlaces = [...data.rows.keys()];
export const isSample = data.rows.length < data.rowCount;
