// The user's work on a line, and undoing it.
// A line's `work` is {pieces, checked, joined, accepted}, with an entry for each word that the line began with.
// A `joined` word has been taken into the one before it, by an alternative that replaces several.
const undoable = [];

const tidy = (text) => text.replace(/\s+/g, " ").trim();
const plainWork = (pieces) => ({ pieces, checked: pieces.map(() => false), joined: pieces.map(() => false), accepted: false });
const firstWork = (line) => ({
  ...plainWork(line.pieces),
  checked: line.pieces.map((_, word) => line.confirmed.includes(word)),
  accepted: line.status === "accepted",
});
const workOn = (line) => line.work ?? firstWork(line);
const textOf = (line) => tidy((line.work ?? line).pieces.join(""));
const firstText = (line) => tidy(line.pieces.join(""));
const isCorrected = (line) => Boolean(line.work) && textOf(line) !== firstText(line);
const isAccepted = (line) => (line.work ? line.work.accepted : line.status === "accepted");
const isChecked = (line, word) => (line.work ? line.work.checked[word] : line.confirmed.includes(word));
const isOpen = (line, word) => !isAccepted(line) && !isChecked(line, word);
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// `changes` pairs lines with their new work. They are undone together, and `word` is where that leads back to.
function record(changes, word) {
  const real = changes.filter(([line, work]) => !isSame(work, workOn(line)));
  if (real.length) undoable.push({ word, before: real.map(([line]) => [line, line.work]) });
  setWork(real);
}

function setWork(changes) {
  for (const [line, work, time = Date.now()] of changes) Object.assign(line, { work, time });
  keep(changes.map(([line]) => rowOf(line)));
}

function undoLast() {
  const step = undoable.pop();
  if (step) setWork(step.before);
  return step && { line: step.before[0][0], word: step.word };
}

// The first and last of the words that have been made one with this.
function joinedWith({ joined }, word) {
  let [first, last] = [word, word];
  while (joined[first]) first--;
  while (joined[last + 1]) last++;
  return [first, last];
}

// The work with the words from `first` to `last` as they began, and with them any that they were joined with.
function withFirstWords(line, first, last) {
  const work = structuredClone(workOn(line));
  const [from, to] = [joinedWith(work, first)[0], joinedWith(work, last)[1]];
  for (let word = from; word <= to; word++) {
    [work.pieces[word], work.checked[word], work.joined[word]] = [line.pieces[word], first <= word && word <= last, false];
  }
  return work;
}

// The work with `text` in the place of the words from `first` to `last`.
function withWords(line, first, last, text, old = workOn(line)) {
  const work = structuredClone(old);
  const space = /^\s/.test(work.pieces[first] || line.pieces[first]) ? " " : "";
  work.pieces.fill("", first, last + 1)[first] = tidy(text) && space + tidy(text);
  work.checked.fill(true, first, last + 1);
  work.joined.fill(true, first + 1, last + 1)[first] &&= !tidy(text);
  return work;
}

// A whole new text as pieces. Its characters go to the words that hold their longest common subsequence.
function piecesOf(text, old) {
  const from = old.flatMap((piece, word) => [...piece].map((char) => [char, word]));
  const to = [...tidy(text)];
  const common = Array.from({ length: from.length + 1 }, () => new Uint16Array(to.length + 1));
  for (let i = from.length - 1; i >= 0; i--) {
    for (let j = to.length - 1; j >= 0; j--) {
      common[i][j] = from[i][0] === to[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const pieces = old.map(() => "");
  let [i, word, space] = [0, 0, ""];
  to.forEach((char, j) => {
    while (i < from.length && from[i][0] !== char && common[i + 1][j] > common[i][j + 1]) i++;
    if (from[i]?.[0] === char) word = from[i++][1];
    if (char !== " ") pieces[word] += space + char;
    space = char === " " ? " " : "";
  });
  return pieces;
}

// The work with a whole new text. Words that change count as checked, unless a machine proposed them.
function withText(line, text, typed = true) {
  const old = workOn(line);
  if (tidy(text) === textOf(line)) return old;
  const pieces = piecesOf(text, old.pieces);
  // Words that are added between two others go with the second, which in subtitles may begin a new cue.
  old.pieces.slice(0, -1).forEach((piece, at) => {
    if (!piece || !pieces[at].startsWith(`${piece} `) || !pieces[at + 1].startsWith(" ")) return;
    [pieces[at], pieces[at + 1]] = [piece, pieces[at].slice(piece.length) + pieces[at + 1]];
  });
  return {
    ...old,
    pieces,
    checked: pieces.map((piece, at) => (piece.trim() === old.pieces[at].trim() ? old.checked[at] : typed)),
    joined: pieces.map((piece, at) => old.joined[at] && !piece),
  };
}
