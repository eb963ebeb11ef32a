// The forms that open under a line: for one word, and for its whole text.
// A form's `work()` is the line's work with what the form now holds.
const TYPING = { spellcheck: "false", autocomplete: "off", autocapitalize: "off", autocorrect: "off" };

// An alternative is [text, probability, words before, words after]: it may replace its neighbours too.
// Once a word is corrected, what was read comes last among them.
function alternativesOf(line, word) {
  const listed = detailsOf(line).words[word][2] ?? [];
  const work = workOn(line);
  const [first, last] = joinedWith(work, word);
  const [read, present] = [line, work].map(({ pieces }) => tidy(pieces.slice(first, last + 1).join("")));
  return present === read ? listed : [...listed, [read, null, word - first, last - word]];
}

function withAlternative(line, word, [text, probability, before = 0, after = 0]) {
  const restored = withFirstWords(line, word - before, word + after);
  return probability === null ? restored : withWords(line, word - before, word + after, text, restored);
}

// Alt with a digit, wherever the keyboard has it. On a Mac that may be the way to type # or [, which stays so.
const digitOf = (event) =>
  event.altKey && !event.ctrlKey && !/^[#@[\]{}|\\~]$/.test(event.key) ? Number(/^Digit(\d)$/.exec(event.code)?.[1]) : NaN;

// `finish(work, how)` is told "next", "back" or "accept".
function wordForm(line, word, finish) {
  const present = workOn(line).pieces[word].trim();
  const alternatives = alternativesOf(line, word);
  const input = element("input", { ...TYPING, id: "entry", dir: "auto", enterkeyhint: "next", value: present });
  let tried = -1;
  const work = () => (tried < 0 ? withWords(line, word, word, input.value) : withAlternative(line, word, alternatives[tried]));

  const choices = alternatives.map(([text, probability, before = 0, after = 0], at) => {
    const replaced = tidy(workOn(line).pieces.slice(word - before, word + after + 1).join(""));
    const note = probability === null ? (detailsOf(line).reading === undefined ? "as read" : "as it was") : percent(probability);
    const onclick = () => finish(withAlternative(line, word, alternatives[at]), "next");
    return element("button", { type: "button", class: "choice", onclick },
      at < 9 ? element("kbd", "", `Alt ${at + 1}`) : null, text ? element("bdi", "", text) : element("i", "", "no word"),
      element("small", "", ...(before + after ? ["for ", element("bdi", "", replaced), ", "] : []), note));
  });
  const attempt = (at) => {
    tried = at;
    choices.forEach((choice, index) => choice.setAttribute("aria-pressed", index === at));
    keepDraft(line, work());
  };
  input.oninput = () => attempt(-1);
  input.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const places = alternatives.length + 1;
      const at = ((tried + 1 + places + (event.key === "ArrowDown" ? 1 : -1)) % places) - 1;
      input.value = at < 0 ? present : alternatives[at][0];
      input.select();
      attempt(at);
    } else if (alternatives[digitOf(event) - 1]) {
      finish(withAlternative(line, word, alternatives[digitOf(event) - 1]), "next");
    } else if (event.key === "Enter") {
      finish(work(), event.ctrlKey || event.metaKey ? "accept" : event.shiftKey ? "back" : "next");
    } else {
      return;
    }
    event.preventDefault();
  };

  const read = line.pieces[word].trim();
  const isPersons = line.status === "reference" || line.status === "accepted" || line.confirmed.includes(word);
  const odds = isPersons ? "" : ` · ${percent(line.confidences[word])} likely to be right`;
  const label = read
    ? [detailsOf(line).reading === undefined && !isPersons ? "Read as " : "The file has ", element("b", "", element("bdi", "", read)), odds]
    : ["Nothing was read here"];
  const hear = element("button", { type: "button", onclick: () => play(line, word) }, "Hear it");
  const key = (name) => element("kbd", "", name);
  const onsubmit = (event) => {
    event.preventDefault();
    finish(work(), "next");
  };
  return element("form", { onsubmit, work },
    element("label", { for: "entry" }, ...label),
    element("div", "buttons", input, element("button", "primary", "Keep and go on"), hasSound(line) ? hear : null),
    choices.length ? element("div", { class: "buttons", role: "group", "aria-label": "Alternatives" }, ...choices) : null,
    element("p", "dim hint", ...(choices.length ? [key("↓"), " alternatives · "] : []), key("Enter"), " keep and go on · ", key("Ctrl"), " ", key("Enter"),
      " accept the line · ", key("Esc"), " close"));
}

// `finish(work, how)` is told "stay" or "accept".
function lineForm(line, finish) {
  const input = element("textarea", { ...TYPING, id: "entry", dir: "auto", rows: 2, maxlength: 5000 }, textOf(line));
  const work = () => withText(line, input.value);
  input.oninput = () => keepDraft(line, work());
  const done = (how) => (event) => {
    event.preventDefault();
    finish(work(), how);
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) done(event.ctrlKey || event.metaKey ? "accept" : "stay")(event);
  };
  return element("form", { onsubmit: done("stay"), work },
    element("label", { for: "entry" }, "The whole line"), input,
    element("div", "buttons", element("button", "primary", "Keep"),
      element("button", { type: "button", onclick: done("accept") }, "Keep and accept")));
}
