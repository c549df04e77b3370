const PAGE = 100;
const MAP = { width: 520, height: 280, margin: 34, labels: 5 };
const SHAPES = { macro: "l6 10h-12z", medium: "l5.5 5.5-5.5 5.5-5.5-5.5z", other: "a4 4 0 1 0 .01 0z" };
const { columns, rows } = JSON.parse(byId("data").textContent);
const bridges = rows.map((row) => {
  const bridge = Object.fromEntries(columns.map((name, index) => [name, row[index]]));
  bridge.state ??= "unknown";
  bridge.changes = changesOf(bridge);
  bridge.changed = bridge.changes.length;
  bridge.words = [bridge.bridge_id, bridge.name, bridge.priority_reason].join(" ").toLowerCase();
  return bridge;
});
let limit = PAGE;

function changesOf({ state, previous_state: before, new: fresh, growing, not_found: gone }) {
  const counts = Object.entries({ new: fresh, growing, "not found again": gone });
  const changes = counts.filter(([, count]) => count).map(([what, count]) => `${count} ${what}`);
  return before && before !== state ? [`was ${before}`, ...changes] : changes;
}

function make(tag, attributes, ...children) {
  const isDrawn = ["path", "text", "title"].includes(tag) || "data-drawn" in attributes;
  const space = isDrawn ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml";
  const element = document.createElementNS(space, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children); // strings go in as text
  return element;
}

function rowOf(bridge) {
  const link = make("a", { href: `bridges/${bridge.page}` }, bridge.name ?? bridge.bridge_id);
  const reason = bridge.priority_reason.replace(/^./, (first) => first.toUpperCase());
  const unscored = bridge.unscored ? `${bridge.unscored} not scored` : "";
  const unchanged = make("span", { class: "soft" }, bridge.previous_state ? "no change" : "–");
  return make(
    "tr",
    {},
    make("td", { class: "number rank" }, bridge.priority_rank),
    make("td", { class: "name" }, link, make("small", {}, bridge.name ? bridge.bridge_id : "")),
    make("td", {}, make("span", { class: `state ${bridge.state}` }, bridge.state)),
    make("td", {}, reason),
    make("td", {}, bridge.changes.join(", ") || unchanged),
    make("td", { class: "date" }, bridge.latest_date ?? "–", make("small", {}, unscored)),
  );
}

function plot(shown) {
  const placed = shown.filter((bridge) => bridge.latitude !== null);
  byId("map").hidden = !bridges.some((bridge) => bridge.latitude !== null);
  const caption = `Positions of ${placed.length} of ${shown.length}, north up, the first by rank.`;
  byId("map").lastChild.textContent = caption;
  const rangeOf = (name) => {
    const values = placed.map((bridge) => bridge[name]).sort((a, b) => a - b);
    return [(values[0] + values.at(-1)) / 2, Math.max(values.at(-1) - values[0], 0.01)];
  };
  const [[north, tall], [east, wide]] = [rangeOf("latitude"), rangeOf("longitude")];
  const squeeze = Math.cos((north * Math.PI) / 180);
  const room = (side) => side - 2 * MAP.margin;
  const zoom = Math.min(room(MAP.height) / tall, room(MAP.width) / wide / squeeze);
  const marks = placed.map((bridge, index) => {
    const x = MAP.width / 2 + (bridge.longitude - east) * squeeze * zoom;
    const y = MAP.height / 2 - (bridge.latitude - north) * zoom;
    const shape = `M${x} ${y - 5}${SHAPES[bridge.state] ?? SHAPES.other}`;
    return make(
      "a",
      { "data-drawn": "", href: `bridges/${bridge.page}`, tabindex: -1 },
      make("title", {}, `${bridge.name ?? bridge.bridge_id}: ${bridge.state}`),
      make("path", { class: bridge.state, d: shape }),
      index < MAP.labels ? make("text", { x: x + 8, y: y + 4 }, bridge.priority_rank) : "",
    );
  });
  const drawing = document.createDocumentFragment();
  for (const mark of marks.reverse()) drawing.append(mark); // the most urgent on top
  if (placed.length) drawing.append(...scaleBar(zoom / 111.2));
  byId("map").firstChild.replaceChildren(drawing);
}

function scaleBar(perKm) {
  const power = 10 ** Math.floor(Math.log10(MAP.width / 5 / perKm));
  const km = [5, 2, 1].map((step) => step * power).find((own) => own * perKm <= MAP.width / 5);
  return [
    make("path", { class: "ruler", d: `M10 ${MAP.height - 14}v5h${km * perKm}v-5` }),
    make("text", { x: 16 + km * perKm, y: MAP.height - 8 }, `${+km.toPrecision(1)} km`),
  ];
}

function show() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [state, only] = [byId("state").value, byId("only").value];
  const shown = bridges.filter(
    (bridge) =>
      (!state || bridge.state === state) &&
      (!only || bridge[only]) &&
      words.every((word) => bridge.words.includes(word)),
  );
  byId("ranking").tBodies[0].replaceChildren(...shown.slice(0, limit).map(rowOf));
  byId("shown").textContent = `${shown.length.toLocaleString()} of ${bridges.length.toLocaleString()}`;
  byId("more").hidden = shown.length <= limit;
  return shown;
}

function filter() {
  limit = PAGE;
  plot(show());
}

for (const id of ["search", "state", "only"]) byId(id).oninput = filter;
for (const tile of document.querySelectorAll(".tile")) {
  tile.onclick = () => {
    for (const id of ["state", "only"]) {
      const own = tile.dataset[id] ?? "";
      byId(id).value = byId(id).value === own ? "" : own;
    }
    filter();
  };
}
byId("more").onclick = () => {
  limit += 5 * PAGE;
  show();
};
filter();
