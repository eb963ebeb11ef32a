// Which lines are on show, and their cards. Only one screenful is in the document, so the rest works on plain arrays.
const AT_ONCE = 20;
const UNLIKELY = 0.5;
const FILTERS = ["query", "show", "lm", "order", "document", "limit"];
let chosen = [];
let firstShown = 0;
let limit = 0;
let cursor = null; // {line, word}

const isDoubtful = (line, word) => line.confidences[word] < limit && isOpen(line, word);
const cardOf = (line) => byId(`line${line.index}`);

// In ground truth, a confidence only marks the words that were read otherwise. No error is expected there.
const errorIn = (line, word) => (line.status !== "reference" && isOpen(line, word) ? 1 - line.confidences[word] : 0);

function errorsLeft(line) {
  if (!line.work && line.status === "machine") return line.keys.expected;
  return sum(line.confidences.map((_, word) => errorIn(line, word)));
}

function wordView(line, word) {
  const piece = workOn(line).pieces[word];
  const confidence = line.confidences[word];
  const corrected = piece.trim() !== line.pieces[word].trim();
  let [kind, state] = ["", ""];
  if (corrected) [kind, state] = ["checked corrected", "corrected"];
  else if (isChecked(line, word)) [kind, state] = ["checked", "checked"];
  else if (isDoubtful(line, word)) [kind, state] = [confidence < UNLIKELY ? "doubtful unlikely" : "doubtful", line.status === "reference" ? "read otherwise" : `doubtful, ${percent(confidence)} sure`];
  const current = cursor?.line === line ? cursor.word : null;
  const text = piece.trim() || NOTHING;
  const attributes = {
    class: `word ${kind} ${word === current ? "here" : ""}`,
    role: "button",
    tabindex: word === (current ?? 0) ? 0 : -1,
    "aria-label": state && `${text}, ${state}`,
    onclick: () => pointAt(line, word),
  };
  return [/^\s/.test(piece || line.pieces[word]) ? " " : "", element("span", attributes, text)];
}

// Brings a card, if it is on show, up to date with its line's work and the cursor.
function paint(line) {
  const card = cardOf(line);
  if (!card) return;
  const accepted = isAccepted(line);
  card.className = `${accepted ? "accepted" : ""} ${cursor?.line === line ? "current" : ""}`;
  card.querySelector(".words").replaceChildren(...line.pieces.flatMap((_, word) => wordView(line, word)));
  const accept = card.querySelector(".accept");
  accept.setAttribute("aria-pressed", accepted);
  accept.textContent = accepted ? "✓ Accepted" : "Accept line";
  card.querySelector(".expected").textContent =
    accepted ? "" : line.status === "reference" ? "ground truth" : `${errorsLeft(line).toFixed(1)} errors expected`;
  const trace = card.querySelector(".trace");
  if (trace) markWords(trace, line, (word) => isDoubtful(line, word), cursor?.line === line ? cursor.word : null);
}

function cardView(line) {
  const { offset, duration } = detailsOf(line).place;
  const listen = () => (playing?.line === line && !player.paused ? player.pause() : play(line));
  const buttons = element("div", "buttons",
    hasSound(line) ? element("button", { onclick: listen }, "Play or stop") : null,
    element("button", { onclick: () => retype(line) }, "Retype"),
    element("button", { class: "accept", onclick: () => toggleAccepted(line) }));
  const head = element("div", "head",
    element("h3", "", element("bdi", "", report.documents[line.group] ?? line.id), line.group < 0 ? "" : `, line ${line.number}`),
    offset === undefined ? null : element("span", "dim when", `${clock(offset)} to ${clock(offset + duration)}`),
    element("span", "dim expected"), buttons);
  const words = element("p", { class: "words", dir: report.direction, onkeydown: (event) => onLineKey(event, line) });
  return element("article", { id: `line${line.index}`, "data-id": line.id },
    head, stripView(line, (word) => pointAt(line, word)), words, outcomeView(line, () => takeReading(line)), foldsView(line));
}

function showFrom(first) {
  firstShown = first;
  const shown = chosen.slice(first, first + AT_ONCE);
  byId("items").replaceChildren(...shown.map(cardView));
  shown.forEach(paint);
  byId("pages").hidden = chosen.length <= AT_ONCE;
  byId("range").textContent = `${figure(first + 1)} to ${figure(first + shown.length)} of ${figure(chosen.length)}`;
  byId("earlier").disabled = first === 0;
  byId("later").disabled = first + AT_ONCE >= chosen.length;
}

// Turns to the line, dropping the filters if they hide it.
function reveal(line) {
  if (cardOf(line)) return;
  if (!chosen.includes(line)) choose({});
  const place = chosen.indexOf(line);
  if (!cardOf(line)) showFrom(place - (place % AT_ONCE));
}

// What the chosen LM did to a line, or what each did: pairs of the changes made and the errors removed.
const effectsOn = (line) => (byId("lm").value === "" ? line.effects : [line.effects[byId("lm").value]]);
const gainsOn = (line) => effectsOn(line).map(([, gain]) => gain);

const TESTS = {
  all: () => true,
  doubtful: (line) => line.confidences.some((_, word) => isDoubtful(line, word)),
  open: (line) => !isAccepted(line),
  accepted: isAccepted,
  corrected: isCorrected,
  changed: (line) => effectsOn(line).some(([changes]) => changes > 0),
  fixed: (line) => Math.max(...gainsOn(line)) > 0 && Math.min(...gainsOn(line)) >= 0,
  broken: (line) => Math.min(...gainsOn(line)) < 0,
};
const MEASURES = {
  changes: (line) => sum(effectsOn(line).map(([changes]) => changes)),
  fixed: (line) => sum(gainsOn(line)),
  broken: (line) => sum(gainsOn(line).map((gain) => Math.max(-gain, 0))),
};
const sorted = {};
const orderKey = () => `${byId("order").value} ${byId("lm").value}`;

// Scripts without spaces have no edge of a word to look for.
const LETTER = "(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}])[\\p{L}\\p{M}\\p{N}]";

// A test of searchable text. A query in quotation marks matches whole words.
function matcherOf(query) {
  const [, whole] = /^"(.+)"$/.exec(tidy(searchable(query))) ?? [];
  const plain = tidy(whole ?? searchable(query));
  if (!whole) return (text) => text.includes(plain);
  const [before, after] = [`^${LETTER}`, `${LETTER}$`].map((edge) => new RegExp(edge, "u").test(plain));
  const escaped = plain.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const pattern = new RegExp(`${before ? `(?<!${LETTER})` : ""}${escaped}${after ? `(?!${LETTER})` : ""}`, "u");
  return (text) => text.includes(plain) && pattern.test(text);
}

// The order never changes under a proofreader's hands: it goes by what the lines began with.
function refresh() {
  const [kind, order, lm, group] = ["show", "order", "lm", "document"].map((id) => byId(id).value);
  const passes = TESTS[kind] ?? ((line) => line.kinds.includes(kind));
  const holds = matcherOf(byId("query").value);
  const matches = (line) => holds(line.haystack) || (line.work && holds(searchable(textOf(line))));
  const inScope = (line) => (group === "" || line.group === Number(group)) && (lm === "" || TESTS.changed(line));
  const measure = MEASURES[order] ?? ((line) => line.keys[order]);
  limit = Number(byId("limit").value);
  sorted[orderKey()] ??= lines.map((line) => [measure(line), line]).sort(([a], [b]) => b - a).map(([, line]) => line);
  chosen = sorted[orderKey()].filter((line) => inScope(line) && passes(line) && matches(line));
  cursor = null;
  byId("count").textContent = `${figure(chosen.length)} of ${counted(lines.length, "line")}`;
  showFrom(0);
  showProgress();
}

function choose({ query = "", show = "all" }) {
  [byId("query").value, byId("show").value, byId("lm").value, byId("document").value] = [query, show, "", ""];
  refresh();
}

// The unchecked doubtful words in the order of work, from the cursor round to the cursor again.
function* doubtfulWords(step = 1) {
  const start = cursor ? chosen.indexOf(cursor.line) : step > 0 ? firstShown : chosen.length - 1;
  for (let turn = 0; turn < chosen.length + Boolean(cursor); turn++) {
    const line = chosen.at((start + step * turn) % chosen.length);
    const words = line.pieces.length;
    for (let word = step > 0 ? 0 : words - 1; word >= 0 && word < words; word += step) {
      const beyond = cursor?.line !== line || step * (word - cursor.word) > 0 === (turn === 0);
      if (beyond && isDoubtful(line, word)) yield { line, word };
    }
  }
}

function showProgress() {
  const wanted = Math.max(Math.floor(Number(byId("ahead").value)) || 1, 1);
  let [words, errors] = [0, 0];
  for (const { line, word } of doubtfulWords()) {
    errors += errorIn(line, word);
    if (++words === wanted) break;
  }
  const left = `${figure(sum(chosen.map(errorsLeft)))} errors expected`;
  byId("holds").textContent = words
    ? `doubtful words${words < wanted ? ` (only ${figure(words)} left)` : ""} hold about ${figure(errors)} of the ${left}.`
    : `doubtful words: none is left in these lines, with ${left} among the surer words.`;
  const [accepted, corrected] = [isAccepted, isCorrected].map((test) => lines.filter(test).length);
  byId("progress").textContent = `${figure(accepted)} accepted, ${figure(corrected)} corrected`;
  byId("undo").disabled = !undoable.length;
  byId("save-corrections").disabled = !lines.some(isWorthSaving);
}
