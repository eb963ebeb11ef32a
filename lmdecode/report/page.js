// Only the items on show are in the document, so sorting and filtering work on plain arrays.
// Users' text is only ever appended as text nodes.
"use strict";
const PAGE = 40;
const DOUBTFUL = 0.7;
const NOTHING = "∅";
const CAUSES = { search: "search error", model: "model error", unwritable: "out of reach" };
const byId = (id) => document.getElementById(id);
const { stages, labels, blank, items } = JSON.parse(byId("data").textContent);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const textOf = (cell) => (typeof cell === "string" ? cell : cell[0]);

items.forEach((item, index) => {
  const gains = item.changes.map((change) => change[4]);
  const texts = item.rows.map((row) => row.map(textOf).filter(Boolean).join(" "));
  item.index = index;
  item.haystack = ` ${[item.id, ...texts].join(" \n ")} `.toLowerCase();
  item.keys = {
    input: -index,
    doubt: sum(item.words.map((word) => 1 - word[1])) / (item.words.length || 1),
    changes: gains.length,
    errors: item.errors?.at(-1) ?? 0,
    fixed: sum(gains.filter((gain) => gain > 0)),
    broken: -sum(gains.filter((gain) => gain < 0)),
  };
  item.kinds = new Set(["all", ...[...item.changes, ...item.mistakes].map((entry) => entry[0])]);
  if (gains.length) item.kinds.add("changed");
  if (item.mistakes.length) item.kinds.add("wrong");
  if (item.words.some((word) => word[1] < DOUBTFUL)) item.kinds.add("doubtful");
});

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children) node.append(child);
  return node;
}

function wordView([text, confidence, start, alternatives], player) {
  const node = element("span", "word", text);
  const percent = (share) => `${(100 * share).toFixed(share < 0.01 ? 1 : 0)}%`;
  const rivals = alternatives.map(([rival, share]) => `or ${rival || NOTHING}  ${percent(share)}`);
  node.dataset.tip = [`confidence ${percent(confidence)}`, ...rivals].join("\n");
  node.style.background = `rgb(var(--doubt) / ${(1 - confidence).toFixed(2)})`;
  if (confidence < DOUBTFUL) node.tabIndex = 0;
  if (player) {
    node.onclick = () => {
      player.currentTime = Math.max(start - 0.3, 0);
      player.play();
    };
  }
  return node;
}

function rowView(item, row, isResult, player) {
  const line = element("div", isResult ? "result" : "");
  line.dir = "auto";
  for (const cell of row) {
    const [text, mark, indices] = typeof cell === "string" ? [cell] : cell;
    if (!text && mark !== "wrong") continue;
    const words = indices?.flatMap((index) => [" ", wordView(item.words[index], player)]).slice(1);
    line.append(mark || words ? element("span", mark, ...(words?.length ? words : [text || NOTHING])) : text, " ");
  }
  return line;
}

function reasonsView(entries) {
  const list = element("div", "reasons");
  for (const [kind, from, to, margins] of entries) {
    const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(1);
    const parts = margins.map(([name, value]) => element("span", "margin", `${name} `, element("b", "", signed(value))));
    const scores = element("span", "", ...parts);
    scores.title = "By how many weighted nats each prefers the text after the arrow";
    const texts = element("span", "", element("bdi", "", from || NOTHING), " → ", element("bdi", "", to || NOTHING));
    list.append(element("div", "", element("span", kind, CAUSES[kind] ?? kind), texts, scores));
  }
  return list;
}

async function heatMap({ labels: rows, columns, levels }) {
  const packed = Uint8Array.from(atob(levels), (char) => char.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Uint8Array(await new Response(stream).arrayBuffer());
  const canvas = Object.assign(element("canvas"), { width: columns, height: rows.length });
  const image = new ImageData(columns, rows.length);
  values.forEach((value, at) => image.data.set([56, 108, 232, value], 4 * at));
  canvas.getContext("2d").putImageData(image, 0, 0);
  Object.assign(canvas.style, { width: `${2 * columns}px`, height: `${12 * rows.length}px` });
  const names = rows.map((label) => (label === blank ? "blank" : (labels[label] ?? "").replace(/\s/g, "␣")));
  return element("div", "map", element("div", "dim", names.join("\n")), element("div", "", canvas));
}

function onDemand(title, build) {
  const details = element("details", "", element("summary", "", title));
  details.addEventListener("toggle", async () => details.append(await build()), { once: true });
  return details;
}

function itemView(item) {
  const errors = item.errors ? `word errors: ${item.errors.join(" → ")}` : "";
  const view = element("article", "", element("h3", "", element("bdi", "", item.id), element("span", "dim", errors)));
  const url = byId(`media${item.index}`)?.textContent;
  let player = null;
  if (url?.startsWith("data:audio/")) {
    player = Object.assign(element("audio"), { controls: true, preload: "metadata", src: url });
    view.append(player);
  } else if (url) {
    view.append(Object.assign(element("img"), { alt: "The line", src: url }));
  }
  const rows = element("div", "rows");
  item.rows.forEach((row, index) => {
    const name = element("span", "dim", stages[index] ?? "reference");
    rows.append(name, rowView(item, row, index === stages.length - 1, player));
  });
  view.append(rows);
  if (item.changes.length) view.append(reasonsView(item.changes));
  if (item.mistakes.length) view.append(onDemand("Remaining errors", () => reasonsView(item.mistakes)));
  if (item.heat?.labels.length) view.append(onDemand("Emissions", () => heatMap(item.heat)));
  return view;
}

let chosen = [];

function showMore() {
  const shown = byId("items").childElementCount;
  byId("items").append(...chosen.slice(shown, shown + PAGE).map(itemView));
  byId("more").hidden = shown + PAGE >= chosen.length;
}

function refresh() {
  // A query in quotation marks matches whole words.
  const query = byId("query").value.toLowerCase().trim().replace(/^"(.+)"$/, " $1 ");
  const [kind, key] = [byId("show").value, byId("order").value];
  chosen = items.filter((item) => item.kinds.has(kind) && item.haystack.includes(query));
  chosen.sort((a, b) => b.keys[key] - a.keys[key]);
  byId("count").textContent = `${chosen.length.toLocaleString("en")} of ${items.length.toLocaleString("en")}`;
  byId("items").replaceChildren();
  showMore();
}

function choose(query, kind) {
  [byId("query").value, byId("show").value] = [query, kind];
  refresh();
}

for (const id of ["query", "show", "order"]) byId(id).addEventListener("input", refresh);
for (const button of document.querySelectorAll(".find")) {
  const text = button.textContent;
  const whole = ` ${text.toLowerCase()} `;
  const kind = items.some((item) => item.errors) ? "wrong" : "all";
  button.onclick = () => choose(items.some((item) => item.haystack.includes(whole)) ? `"${text}"` : text, kind);
}
for (const button of document.querySelectorAll("[data-show]")) button.onclick = () => choose("", button.dataset.show);
// report.html#show=broken&order=errors&query=paris opens with those choices made.
for (const [id, value] of new URLSearchParams(location.hash.slice(1))) {
  const control = ["query", "show", "order"].includes(id) && byId(id);
  if (control && (id === "query" || [...control.options].some((option) => option.value === value))) control.value = value;
}
byId("more").onclick = showMore;
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore()).observe(byId("more"));
refresh();
