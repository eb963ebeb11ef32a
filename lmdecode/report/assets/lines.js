// The lines of the report, and the helpers that every other script uses.
// The scripts are joined into one. Users' text only ever enters the document as text nodes and attribute values.
"use strict";
const NOTHING = "∅";
const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const figure = (value) => Math.round(value).toLocaleString("en");
const counted = (value, noun) => `${figure(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;
const percent = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`);
// Keyboards and transcribers differ in their apostrophes, quotation marks and hyphens.
const searchable = (text) =>
  text.normalize("NFKC").toLowerCase().replace(/[‘’‚‛ʼ′`]/g, "'").replace(/[“”„‟]/g, '"').replace(/[‐-―−]/g, "-");

function element(tag, attributes, ...children) {
  const svg = ["svg", "path", "polygon"].includes(tag);
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== "" && value !== null) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== null));
  return node;
}

const report = JSON.parse(byId("data").textContent);

// A line's `pieces` are the words that it begins with, each with the space before it, if it has one: those of its file's
// own text, or else as they were read. `status` says who wrote them, and `confirmed` lists those that a person checked.
// `effects` has, for each stage after the first, how many changes it made to the one before and the errors that it removed.
const lines = report.items.map(([id, group, pieces, thousandths, errors, kinds, others, effects, status = "machine", confirmed = []], index) => {
  const confidences = thousandths.map((value) => value / 1000);
  const expected = sum(confidences.map((confidence) => 1 - confidence));
  return {
    id, index, group, pieces, confidences, kinds, effects, status, confirmed,
    haystack: searchable(` ${id} \n ${pieces.join("")} \n ${others} `),
    keys: { input: -index, expected, doubt: expected / pieces.length, errors },
  };
});
lines.forEach((line, at) => (line.number = lines[at - 1]?.group === line.group ? lines[at - 1].number + 1 : 1));

// What only a line on show needs stays unparsed until then, so that a large report opens quickly.
const detailRecords = byId("details").textContent.split("\n");
const detailsOf = (line) => (line.details ??= JSON.parse(detailRecords[line.index]));
const mediaOf = (name) => byId(name)?.textContent;
