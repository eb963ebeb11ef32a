// What the language models did to one line, and why.
const VERDICTS = {
  fixed: "✓ better", broken: "✗ worse", changed: "changed",
  search: "search error", model: "model error", unwritable: "out of reach",
};

const replacement = (from, to) => [
  element("bdi", "", element("del", "", from || NOTHING)), " → ", element("bdi", "", to || NOTHING),
];

// A cell is its text with any space before it, or that and a mark.
function rowView(cells) {
  const shown = cells.flatMap((cell) => {
    const [text, mark] = typeof cell === "string" ? [cell, ""] : cell;
    if (!text) return mark === "wrong" ? [" ", element("span", mark, NOTHING)] : [];
    return mark ? [text.startsWith(" ") ? " " : "", element("span", mark, text.trim())] : [text];
  });
  return element("div", { dir: report.direction }, ...shown);
}

// What the line is set against: the reference, or the reading if the line is its file's own text. Then what each LM changed.
function outcomeView(line, takeReading) {
  const { rows, steps, reading } = detailsOf(line);
  const view = element("div", "rows");
  const scored = rows.length > report.stages.length;
  if (reading !== undefined) {
    const cells = scored ? rows.at(-2) : [reading || NOTHING];
    const row = rowView(cells);
    if (line.status === "machine") row.append(" ", element("button", { class: "link", onclick: takeReading }, "Take this"));
    view.append(element("span", "", "Read as"), row);
  } else if (scored) {
    const cells = rows.at(-1).map((text, at) => [text, rows.at(-2)[at][1] === "wrong" ? "wrong" : ""]);
    view.append(element("span", "", "Right text"), rowView(cells));
  }
  const chips = steps.map(([verdict, from, to, by]) =>
    element("span", "change", ...replacement(from, to), " ", element("small", verdict, verdict === "changed" ? "" : `${VERDICTS[verdict]} `),
      by ? element("small", "dim", `(${by})`) : null));
  if (chips.length) view.append(element("span", "", "Changed"), element("div", "", ...chips));
  return view;
}

function whyView(line) {
  const { rows, changes, mistakes } = detailsOf(line);
  const names = [...report.stages, "Right text"];
  const stages = rows.flatMap((row, at) => [element("span", "", names[at]), rowView(row)]);
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(1);
  const votes = [...changes, ...mistakes].flatMap(([kind, from, to, margins]) => [
    element("span", "", VERDICTS[kind]),
    element("div", "", element("span", "change", element("bdi", "", from || NOTHING), " → ", element("bdi", "", to || NOTHING)),
      ...margins.map(([name, value]) => element("span", "margin", `${name} ${signed(value)}`))),
  ]);
  const note = "Each number is a vote for (+) or against (−) the text after the arrow; +2.3 makes it ten times as likely.";
  return [element("div", "rows", ...stages, ...votes), votes.length ? element("p", "dim", note) : ""];
}

async function heatMapView({ labels, columns, levels }) {
  const stream = new Blob([bytesOf(levels)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Uint8Array(await new Response(stream).arrayBuffer());
  const style = `width:${2 * columns}px;height:${12 * labels.length}px`;
  const canvas = element("canvas", { width: columns, height: labels.length, style });
  const image = new ImageData(columns, labels.length);
  values.forEach((value, at) => image.data.set([66, 120, 240, value], 4 * at));
  canvas.getContext("2d").putImageData(image, 0, 0);
  const names = labels.map((label) => (label === report.blank ? "blank" : (report.labels[label] ?? "").replace(/\s/g, "␣")));
  const note = "How likely the recogniser found each symbol (rows) at each step along the line (columns). “blank” is no new symbol.";
  const plot = element("div", { tabindex: 0, role: "img", "aria-label": "A heat map of the recogniser's output" }, canvas);
  return [element("p", "dim", note), element("div", "map", element("div", "dim", names.join("\n")), plot)];
}

function foldsView(line) {
  const fold = (title, build) => {
    const details = element("details", "", element("summary", "", title));
    details.addEventListener("toggle", async () => details.append(...(await build())), { once: true });
    return details;
  };
  const { changes, mistakes, heat } = detailsOf(line);
  return element("div", "folds",
    changes.length + mistakes.length ? fold("Why", () => whyView(line)) : null,
    heat?.labels.length ? fold("The recogniser's output", () => heatMapView(heat)) : null);
}
