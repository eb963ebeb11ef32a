// The user's work: kept in the browser, undone, saved and loaded.
// A line's `work` is {pieces, checked, accepted}, with a piece and a flag for each word that was read.
const FORMAT = "lmdecode-corrections";
const VERSION = 1;
const SAME_PLACE = 0.8; // the least intersection over union of two stretches of one line
const undoable = [];
let unsaved = false; // whether some work is neither in the browser's storage nor in a file

const tidy = (text) => text.replace(/\s+/g, " ").trim();
const workOn = (line) => line.work ?? { pieces: line.pieces, checked: line.pieces.map(() => false), accepted: false };
const textOf = (line) => tidy((line.work ?? line).pieces.join(""));
const isCorrected = (line) => Boolean(line.work) && textOf(line) !== tidy(line.pieces.join(""));
const isOpen = (line, word) => !line.work || !(line.work.accepted || line.work.checked[word]);
const storageKey = (line) => `lmdecode:${report.key}:${line.id}`;

// The stretch of time, or those of the page's width and height, that a line takes up.
function reachOf({ offset, duration, polygon }) {
  if (offset !== undefined) return [[offset, offset + duration]];
  if (!Array.isArray(polygon)) return [];
  return [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...polygon.map((point) => point[axis]))));
}

// Utterances and a detector's lines are numbered anew in every run, so an id may have passed to another.
function liesAt(line, reach = []) {
  const own = reachOf(detailsOf(line).place);
  return reach.every(([from, to], axis) => {
    const [start, end] = own[axis] ?? [from, to];
    return Math.min(to, end) - Math.max(from, start) >= SAME_PLACE * (Math.max(to, end) - Math.min(from, start));
  });
}

function store(line) {
  const kept = { ...line.work, read: line.pieces, reach: reachOf(detailsOf(line).place) };
  try {
    if (line.work) localStorage.setItem(storageKey(line), JSON.stringify(kept));
    else localStorage.removeItem(storageKey(line));
  } catch {
    unsaved = true;
  }
}

// `changes` pairs lines with their new work. They are undone together, and `word` is where that leads back to.
function record(changes, word) {
  const real = changes.filter(([line, work]) => JSON.stringify(work) !== JSON.stringify(workOn(line)));
  if (!real.length) return;
  undoable.push({ word, before: real.map(([line]) => [line, line.work]) });
  for (const [line, work] of real) {
    line.work = work;
    store(line);
  }
}

function undoLast() {
  const step = undoable.pop();
  for (const [line, work] of step?.before ?? []) {
    line.work = work;
    store(line);
  }
  return step && { line: step.before[0][0], word: step.word };
}

// The work with `text` in the place of the words from `first` to `last`.
function withWords(line, first, last, text) {
  const work = structuredClone(workOn(line));
  const space = /^\s/.test(work.pieces[first] || line.pieces[first]) ? " " : "";
  work.pieces.fill("", first, last + 1)[first] = tidy(text) && space + tidy(text);
  work.checked.fill(true, first, last + 1);
  return work;
}

// The work with a whole new text. Its characters go to the words that hold their longest common subsequence.
function withText(line, text, old = workOn(line)) {
  const from = old.pieces.flatMap((piece, word) => [...piece].map((char) => [char, word]));
  const to = [...tidy(text)];
  const common = Array.from({ length: from.length + 1 }, () => new Uint16Array(to.length + 1));
  for (let i = from.length - 1; i >= 0; i--) {
    for (let j = to.length - 1; j >= 0; j--) {
      common[i][j] = from[i][0] === to[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const pieces = old.pieces.map(() => "");
  let [i, word, space] = [0, 0, ""];
  to.forEach((char, j) => {
    while (i < from.length && from[i][0] !== char && common[i + 1][j] > common[i][j + 1]) i++;
    if (from[i]?.[0] === char) word = from[i++][1];
    if (char !== " ") pieces[word] += space + char;
    space = char === " " ? " " : "";
  });
  return { ...old, pieces, checked: pieces.map((piece, at) => old.checked[at] || piece !== old.pieces[at]) };
}

const fromText = (line, text, accepted) => ({
  ...withText(line, text, workOn({ pieces: line.pieces })),
  accepted,
});

function restore(line) {
  const kept = JSON.parse(localStorage.getItem(storageKey(line)));
  if (kept && !liesAt(line, kept.reach)) return;
  // A report that was made again with other models may have read the line otherwise.
  if (kept && JSON.stringify(kept.read) !== JSON.stringify(line.pieces)) {
    line.work = fromText(line, kept.pieces.join(""), kept.accepted);
  } else {
    line.work = kept ? { pieces: kept.pieces, checked: kept.checked, accepted: kept.accepted } : undefined;
  }
}

function restoreAll() {
  try {
    const keys = new Set(Object.keys(localStorage));
    if (keys.size) lines.filter((line) => keys.has(storageKey(line))).forEach(restore);
  } catch {
    // Storage is turned off, which the first correction reports.
  }
}

function download(name, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

function saveText() {
  const parted = (line, at) => at > 0 && line.group !== lines[at - 1].group;
  download("transcript.txt", lines.map((line, at) => `${parted(line, at) ? "\n" : ""}${textOf(line)}\n`).join(""));
}

const isWorthSaving = (line) => Boolean(line.work?.accepted) || isCorrected(line);

function saveCorrections() {
  const rows = lines.filter(isWorthSaving).map((line) => ({
    id: line.id,
    text: textOf(line),
    accepted: line.work.accepted,
    read: tidy(line.pieces.join("")),
    ...detailsOf(line).place,
    format: FORMAT,
    version: VERSION,
  }));
  download("corrections.jsonl", rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  unsaved = false;
}

// Returns what to tell the user.
async function loadCorrections(file) {
  let rows;
  try {
    rows = (await file.text()).split("\n").filter((row) => row.trim()).map((row) => JSON.parse(row));
  } catch {
    rows = [];
  }
  if (!rows.length || !rows.every((row) => row?.format === FORMAT && typeof row.text === "string")) {
    return `${file.name} is not a file that “Save corrections” made. Nothing was changed.`;
  }
  if (rows.some((row) => row.version > VERSION)) return `${file.name} comes from a newer lmdecode. Nothing was changed.`;
  const known = new Map(lines.map((line) => [line.id, line]));
  const ours = rows.filter((row) => known.has(row.id) && liesAt(known.get(row.id), reachOf(row)));
  record(ours.map((row) => [known.get(row.id), fromText(known.get(row.id), row.text, row.accepted === true)]), 0);
  const others = rows.length - ours.length;
  return `Loaded ${counted(ours.length, "line")}${others ? `, and left out ${figure(others)} that this report lacks` : ""}.`;
}
