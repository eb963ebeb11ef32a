// What the user's clicks and keys do.
let told = "";
let drafted = null; // the line whose keeper has text that is typed and not yet entered

// On a Greek, Russian or Arabic keyboard, a shortcut is the key in the place of its Latin letter or digit.
const keyOf = (event) => (/[^\0-\x7f]/.test(event.key) ? event.code.replace(/^(Key|Digit)/, "") : event.key);

function tell(message = "") {
  told = message;
  byId("notice").textContent = unkept.size ? `${message} ${keeper.warning}` : message;
}

// Typing goes to the keeper key by key, so that it outlasts a crash.
function keepDraft(line, work) {
  drafted = line;
  byId("save-corrections").disabled = false;
  keep([rowOf(line, work, Date.now())]);
}

function closeEditor() {
  document.querySelector(".editor")?.remove();
  if (drafted) keep([rowOf(drafted, workOn(drafted), drafted.time ?? 0)]);
  drafted = null;
}

// Puts the cursor on a word, and the focus too unless a form is opened.
function moveTo(line, word, form = null) {
  const before = cursor?.line;
  closeEditor();
  reveal(line);
  cursor = { line, word };
  if (before && before !== line) paint(before);
  paint(line);
  const card = cardOf(line);
  if (form) {
    const editor = element("div", "editor", form, sheetView(line));
    editor.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && moveTo(line, word));
    card.querySelector(".words").after(editor);
  }
  card.scrollIntoView({ block: card.offsetHeight > innerHeight - 120 ? "start" : "nearest" });
  // A touch screen's keyboard would cover the alternatives.
  const typing = form && (form.querySelector("textarea") || !matchMedia("(pointer: coarse)").matches);
  (typing ? byId("entry") : card.querySelector(".word.here")).focus();
  if (typing && byId("entry").tagName === "INPUT") byId("entry").select();
  showProgress();
  writeAddress();
  tell();
}

function finisher(line, word) {
  return (work, how) => {
    record([[line, how === "accept" ? { ...work, accepted: true } : work]], word);
    if (how === "stay") moveTo(line, word);
    else if (how === "back") correct(line, Math.max(word - 1, 0));
    else if (how === "accept") goToNextLine(correct);
    else goToDoubtful(1, correct);
  };
}

function correct(line, word) {
  moveTo(line, word, wordForm(line, word, finisher(line, word)));
  play(line, word);
}

// What was typed is kept when the user turns to something else; only Esc drops it.
function keepTyping() {
  const entry = byId("entry");
  if (!entry || !cursor || entry.value === entry.defaultValue) return;
  record([[cursor.line, entry.form.work()]], cursor.word);
  drafted = null;
  paint(cursor.line);
  showProgress();
  entry.defaultValue = entry.value;
}

function pointAt(line, word) {
  keepTyping();
  correct(line, word);
}

function retype(line) {
  keepTyping();
  const word = cursor?.line === line ? cursor.word : 0;
  moveTo(line, word, lineForm(line, finisher(line, word)));
}

function takeReading(line) {
  keepTyping();
  record([[line, { ...withText(line, detailsOf(line).reading, false), accepted: false }]], 0);
  moveTo(line, 0);
}

function goToDoubtful(step, go) {
  const { value: found } = doubtfulWords(step).next();
  if (found) return go(found.line, found.word);
  if (cursor) moveTo(cursor.line, cursor.word);
  tell("No doubtful word is left in these lines. Raise “Doubtful below” to see more.");
}

// Lines are taken one by one, since a line without a doubtful word may be accepted too.
function goToNextLine(go) {
  const line = chosen.slice(chosen.indexOf(cursor.line) + 1).find(TESTS.open);
  if (line) return go(line, Math.max(line.pieces.findIndex((_, word) => isDoubtful(line, word)), 0));
  moveTo(cursor.line, cursor.word);
  tell("That was the last line.");
}

function toggleAccepted(line) {
  keepTyping();
  record([[line, { ...workOn(line), accepted: !isAccepted(line) }]], cursor?.line === line ? cursor.word : 0);
  if (cursor?.line === line) closeEditor();
  paint(line);
  showProgress();
  tell();
}

function undo() {
  const go = byId("entry") ? correct : moveTo;
  const place = undoLast();
  if (!place) return tell("There is nothing to undo.");
  chosen.slice(firstShown, firstShown + AT_ONCE).forEach(paint);
  go(place.line, place.word);
}

// Single letters act only while a line has the focus.
function onLineKey(event, line) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const word = [...event.currentTarget.children].indexOf(event.target);
  const forwards = getComputedStyle(event.currentTarget).direction === "rtl" ? -1 : 1;
  const along = (step) => moveTo(line, Math.min(Math.max(word + step, 0), line.pieces.length - 1));
  const across = (step) => moveTo(chosen[chosen.indexOf(line) + step] ?? line, 0);
  const here = (then) => () => {
    moveTo(line, word);
    then();
  };
  const actions = {
    ArrowRight: () => along(forwards),
    ArrowLeft: () => along(-forwards),
    ArrowDown: () => across(1),
    ArrowUp: () => across(-1),
    Enter: () => correct(line, word),
    Escape: () => moveTo(line, word),
    " ": () => (hasSound(line) ? play(line, word) : correct(line, word)),
    n: here(() => goToDoubtful(1, moveTo)),
    p: here(() => goToDoubtful(-1, moveTo)),
    r: () => retype(line),
    u: undo,
    a: here(() => {
      toggleAccepted(line);
      if (isAccepted(line)) goToNextLine(moveTo);
    }),
  };
  alternativesOf(line, word).forEach((alternative, at) => {
    actions[at + 1] = () => {
      record([[line, withAlternative(line, word, alternative)]], word);
      moveTo(line, word);
    };
  });
  const action = actions[keyOf(event)] ?? actions[keyOf(event).toLowerCase()];
  if (!action) return;
  event.preventDefault();
  if (event.key !== "Escape") keepTyping();
  action();
}

// In a field that has been typed in, Ctrl+Z is the field's own.
document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.shiftKey || keyOf(event).toLowerCase() !== "z") return;
  const field = event.target.closest("input, textarea");
  if (field && (field.id !== "entry" || field.value !== field.defaultValue)) return;
  event.preventDefault();
  undo();
});

function on(target, event, action) {
  target.addEventListener(event, () => {
    keepTyping();
    action();
    writeAddress();
  });
}

for (const id of FILTERS) on(byId(id), "input", refresh);
for (const id of ["start", "next"]) on(byId(id), "click", () => goToDoubtful(1, correct));
on(byId("start"), "click", () => cursor || byId("proofreading").scrollIntoView());
on(byId("ahead"), "input", showProgress);
on(byId("undo"), "click", undo);
on(byId("save-text"), "click", saveText);
on(byId("save-corrections"), "click", saveCorrections);
on(byId("load"), "change", async () => {
  const message = await loadCorrections(byId("load").files[0]);
  byId("load").value = "";
  refresh();
  tell(message);
});
for (const [id, step] of [["earlier", -AT_ONCE], ["later", AT_ONCE]]) {
  on(byId(id), "click", () => moveTo(chosen[firstShown + step], 0));
}
for (const button of document.querySelectorAll("[data-item]")) {
  on(button, "click", () => moveTo(lines[button.dataset.item], 0));
}
for (const button of document.querySelectorAll(".find, [data-show]")) {
  on(button, "click", () => {
    const text = button.dataset.show ? "" : button.textContent;
    const whole = text && lines.map((line) => line.haystack).some(matcherOf(`"${text}"`));
    choose({ query: whole ? `"${text}"` : text, show: button.dataset.show ?? (report.scored ? "wrong" : "all") });
    byId("proofreading").scrollIntoView();
    byId("query").focus();
  });
}
document.addEventListener("visibilitychange", keepTyping);
addEventListener("beforeunload", (event) => {
  keepTyping();
  if (unkept.size || underway) event.preventDefault();
});

function takeIn(rows) {
  restore(rows);
  chosen.slice(firstShown, firstShown + AT_ONCE).forEach(paint);
  showProgress();
}

// The lines are shown only once their work is known, so that nothing is typed over it.
Promise.resolve(keeper.load()).then((rows) => {
  restore(rows);
  followAddress();
  keeper.watch(takeIn);
});
