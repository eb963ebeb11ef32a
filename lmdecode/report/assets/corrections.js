// Work as the rows of corrections.jsonl, which is how it is kept, saved and loaded.
// Beside its work, a line has the `time` of its last change, and the `earlier` states that were saved to a file.
// `correct` needs those to tell a correction that was taken back from a word that only its file has.
const FORMAT = "lmdecode-corrections";
const VERSION = 2;
const SAME_PLACE = 0.8; // the least intersection over union of two stretches of one line
const lineById = new Map(lines.map((line) => [line.id, line]));
let unkept = new Set(); // the ids of the lines whose work is neither with the keeper nor in a file
let underway = 0; // calls of the keeper that have not ended

// For each piece, where its characters lie in the line's text, counted in code points.
function rangesOf(pieces) {
  let text = "";
  return pieces.map((piece) => {
    text += piece;
    const end = [...tidy(text)].length;
    return [end - [...tidy(piece)].length, end];
  });
}

const confirmedIn = (work) => rangesOf(work.pieces).filter(([start, end], word) => work.checked[word] && start < end);
const stateOf = (work) => ({ text: tidy(work.pieces.join("")), accepted: work.accepted, confirmed: work.accepted ? [] : confirmedIn(work) });

const isAsItBegan = (line, work = workOn(line)) => isSame(stateOf(work), stateOf(firstWork(line)));

function statusOf(line, work) {
  if (isAsItBegan(line, work)) return line.status;
  return work.accepted ? "accepted" : line.status === "reference" ? "reference" : "edited";
}

function rowOf(line, work = workOn(line), time = line.time) {
  return {
    id: line.id,
    ...stateOf(work),
    confirmed: confirmedIn(work),
    status: statusOf(line, work),
    read: firstText(line),
    earlier: [...(line.status === "accepted" ? [{ text: firstText(line), accepted: true }] : []), ...(line.earlier ?? [])],
    time: new Date(time).toISOString(),
    ...detailsOf(line).place,
    editor: { pieces: work.pieces, checked: work.checked.map(Number), joined: work.joined.map(Number) },
    format: FORMAT,
    version: VERSION,
  };
}

const timeOf = (row) => Date.parse(row.time) || 0;

function workOf(line, row) {
  const accepted = row.accepted === true;
  const kept = [row.editor?.pieces, row.editor?.checked, row.editor?.joined];
  if (row.read === firstText(line) && kept.every((list) => list?.length === line.pieces.length)) {
    const [pieces, checked, joined] = [kept[0].map(String), kept[1].map(Boolean), kept[2].map(Boolean)];
    if (tidy(pieces.join("")) === row.text && !joined[0]) return { pieces, checked, joined, accepted };
  }
  // The line begins otherwise now, so the text is laid over its new words.
  const pieces = piecesOf(row.text, line.pieces);
  const isConfirmed = ([start, end]) => row.confirmed.some(([from, to]) => from < end && start < to);
  const checked = rangesOf(pieces).map((range, word) =>
    pieces[word] && Array.isArray(row.confirmed) ? isConfirmed(range) : pieces[word].trim() !== line.pieces[word].trim());
  return { ...plainWork(pieces), checked, accepted };
}

function addEarlier(line, states) {
  const all = [...(line.earlier ?? []), ...states.map(({ text, accepted }) => ({ text, accepted: accepted === true }))];
  line.earlier = all.filter((state, at) => typeof state.text === "string" && at === all.findIndex((other) => isSame(state, other)));
}

// The stretch of time, or those of the page's width and height, that a line takes up.
function reachOf({ offset, duration, polygon, box }) {
  if (offset !== undefined) return [[offset, offset + duration]];
  if (Array.isArray(box)) return [[box[0], box[2]], [box[1], box[3]]];
  if (!Array.isArray(polygon)) return [];
  return [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...polygon.map((point) => point[axis]))));
}

// Utterances and a detector's lines are numbered anew in every run, so an id may have passed to another.
function lineOf(row) {
  const line = lineById.get(row.id);
  const own = line && reachOf(detailsOf(line).place);
  const fits = ([from, to], axis) => {
    const [start, end] = own[axis] ?? [from, to];
    return Math.min(to, end) - Math.max(from, start) >= SAME_PLACE * (Math.max(to, end) - Math.min(from, start));
  };
  return line && (row.reach ?? reachOf(row)).every(fits) ? line : null;
}

const isProofread = (line) => line.status === "accepted" || line.status === "edited" || line.confirmed.length > 0;

// Whether the report's own file had a person's text for the line that is newer than the row.
function isOvertaken(line, row) {
  const known = [row.read, row.text, ...(row.earlier ?? []).map((state) => state.text)];
  return isProofread(line) && timeOf(row) < report.time && !known.includes(firstText(line));
}

// Takes in what the keeper had. The report may since have been made again, from corrected files or with other models.
function restore(rows) {
  for (const row of rows) {
    const line = lineOf(row);
    if (!line) continue;
    const earlier = row.earlier ?? [];
    const wasSaved = earlier.some((state) => state.text === row.text);
    if (wasSaved && isOvertaken(line, row)) continue;
    addEarlier(line, earlier);
    // Work that was undone matters only while the file still has it.
    const isUndone = row.text === row.read && !row.confirmed.length && ["machine", "reference"].includes(row.status);
    const isInFile = isProofread(line) && earlier.some((state) => state.text === firstText(line));
    Object.assign(line, { work: isUndone && !isInFile ? undefined : workOf(line, row), time: timeOf(row) });
  }
}

async function keep(rows) {
  if (!rows.length) return;
  underway++;
  try {
    await keeper.save(rows);
    rows.forEach((row) => unkept.delete(row.id));
  } catch {
    rows.forEach((row) => unkept.add(row.id));
  } finally {
    underway--;
    tell(told);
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

// A line that was saved once is saved again after an undo, so that `correct` takes the correction back.
const isWorthSaving = (line) => Boolean(line.earlier?.length || (line.work && !isAsItBegan(line)));

async function saveCorrections() {
  const worked = lines.filter(isWorthSaving);
  download("corrections.jsonl", worked.map((line) => `${JSON.stringify(rowOf(line))}\n`).join(""));
  for (const line of worked) addEarlier(line, [stateOf(workOn(line))]);
  await keep(worked.map((line) => rowOf(line)));
  unkept = new Set();
  tell(`Saved ${counted(worked.length, "line")}.`);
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
  const ours = rows.filter(lineOf);
  const isOlder = (row) => {
    const line = lineOf(row);
    const differs = !isSame(stateOf(workOf(line, row)), stateOf(workOn(line)));
    const isWorkedOn = isWorthSaving(line) && line.time >= timeOf(row);
    return differs && (isWorkedOn || isOvertaken(line, row));
  };
  const taken = ours.filter((row) => !isOlder(row));
  for (const row of ours) addEarlier(lineOf(row), [...(row.earlier ?? []), row]);
  for (const row of ours) lineOf(row).time ??= timeOf(row);
  record(taken.map((row) => [lineOf(row), workOf(lineOf(row), row), timeOf(row)]), 0);
  const [older, others] = [ours.length - taken.length, rows.length - ours.length];
  return `Loaded ${counted(taken.length, "line")}${others ? `, and left out ${figure(others)} that this report lacks` : ""}.`
    + (older ? ` Kept the newer work on ${counted(older, "line")}.` : "");
}
