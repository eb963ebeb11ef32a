// The editor's work, kept in the collection. It stands in the place of the report's keeper.js, which describes it.
//
// One loop does all the talking, so saves keep their order and never cross a look for other people's changes.
// Each row names the revision of its line that this tab has seen, and the server refuses it if there is a later one.
const keeper = (() => {
  const PAUSE_MS = 150;
  const LOOK_MS = 2500;
  const KEEPALIVE_CHARACTERS = 15_000; // browsers let a request of up to 64 KB outlast its page
  const { address, revision: firstRevision, line: wantedLine } = byId("keeping").dataset;
  const unsent = new Map(); // the last row of each line, by its id
  const seen = new Map(); // revisions, by the id of the collection's line
  const stored = new Map(); // what the collection has, where that is not what the page began with
  const given = new Map(); // the state that the editor last gave for each line, which it often gives again
  const unanswered = new Map(); // rows that were sent, and may or may not have been saved
  let lookedUpTo = Number(firstRevision);
  let [whenSaved, wake, changed] = [[], () => {}, null];
  const status = element("span", { id: "saved" });
  byId("undo").parentNode.append(status);

  // A long utterance is edited in parts, whose ids have a number after its own.
  const lineIdOf = ({ id, frames }) => (frames ? id.slice(0, id.lastIndexOf("#")) : id);
  const seenOf = (id) => seen.get(id) ?? Number(firstRevision);
  const gist = ({ text, accepted }) => ({ text, accepted });
  const stateIn = ({ text, status, confirmed }) => JSON.stringify([text, status, confirmed]);

  // This comes before the editor's own listener, which then finds nothing unsaved to ask about.
  addEventListener("beforeunload", () => keepTyping());

  async function ask(url, options) {
    const reply = await fetch(url, options);
    if ([400, 404, 409, 413].includes(reply.status)) await giveUp((await reply.json()).error.message);
    if (!reply.ok) throw new Error(reply.status);
    return reply.json();
  }

  async function send() {
    const rows = [...unsent.values()];
    const body = JSON.stringify(rows.map((row) => ({
      ...row, revision: seenOf(lineIdOf(row)), earlier: [...row.earlier, ...(stored.has(row.id) ? [stored.get(row.id)] : [])],
    })));
    const sentBefore = new Map(unanswered);
    for (const row of rows) unanswered.set(row.id, [...new Set([...(unanswered.get(row.id) ?? []), row])]);
    const answer = await ask(address, { method: "POST", body, keepalive: body.length < KEEPALIVE_CHARACTERS });
    unanswered.clear();
    for (const row of rows.filter((row) => Object.hasOwn(answer.saved, lineIdOf(row)))) {
      seen.set(lineIdOf(row), answer.saved[lineIdOf(row)]);
      stored.set(row.id, gist(row));
      if (unsent.get(row.id) === row) unsent.delete(row.id);
    }
    for (const theirs of answer.changed) {
      const isOwn = sentBefore.get(theirs.id)?.some((row) => isSame(gist(row), gist(theirs)));
      if (!isOwn && !(await isMineChosen(theirs))) dropMine(theirs);
      else note(theirs);
    }
  }

  async function look() {
    const answer = await ask(`${address}&since=${lookedUpTo}`);
    const news = answer.changed.filter((theirs) => theirs.revision > seenOf(theirs.id) && lineById.has(theirs.id));
    // A line that is in hand stays as it is. Saving it will bring up the other text.
    const free = news.filter(({ id }) => !unsent.has(id) && !(cursor?.line.id === id && byId("entry")));
    free.forEach(takeOver);
    if (free.length) tell(`${counted(free.length, "line")} changed in another tab or by someone else.`);
    if (free.length === news.length) lookedUpTo = answer.revision;
  }

  function note(theirs) {
    seen.set(theirs.id, theirs.revision);
    stored.set(theirs.id, gist(theirs));
  }

  function takeOver(theirs) {
    const line = lineById.get(theirs.id);
    const hadFocus = cardOf(line)?.querySelector(".words").contains(document.activeElement);
    note(theirs);
    given.delete(theirs.id);
    // Undoing one's own earlier work on the line would now undo theirs.
    undoable.splice(0, Infinity, ...undoable.filter((step) => step.before.every(([other]) => other !== line)));
    changed([{ ...theirs, time: new Date().toISOString() }]);
    if (hadFocus) cardOf(line).querySelector(".word[tabindex='0']").focus();
  }

  function dropMine(theirs) {
    if (cursor?.line.id === theirs.id) moveTo(cursor.line, cursor.word);
    unsent.delete(theirs.id);
    takeOver(theirs);
  }

  // Resolves to the id of the button that is pressed. No key that is still being typed can press one.
  function dispute(title, cause, theirs, mine, choices) {
    const dialog = byId("dispute");
    for (const [id, text] of [["dispute-title", title], ["dispute-cause", cause], ["theirs", theirs], ["mine", mine]]) byId(id).textContent = text;
    [byId("dispute-saved").hidden, byId("dispute-typed").hidden] = [theirs === null, mine === null];
    const open = () => {
      dialog.showModal();
      dialog.focus();
    };
    status.textContent = "";
    dialog.onclose = open;
    dialog.onkeydown = (event) => event.stopPropagation();
    open();
    return new Promise((resolve) => {
      for (const button of dialog.querySelectorAll("button")) {
        button.hidden = !choices.includes(button.id);
        button.onclick = () => {
          dialog.onclose = () => resolve(button.id);
          dialog.close();
        };
      }
    });
  }

  const described = ({ text, accepted }) => `${text || NOTHING}${accepted ? " (accepted)" : ""}`;

  async function isMineChosen(theirs) {
    const cause = "It was changed in another tab, or by someone else, while you worked on it.";
    if (!lineById.has(theirs.id)) await giveUp(cause);
    const title = `Line ${lineById.get(theirs.id).number} has changed`;
    return (await dispute(title, cause, described(theirs), described(unsent.get(theirs.id)), ["keep-theirs", "use-mine"])) === "use-mine";
  }

  async function giveUp(cause) {
    const mine = unsent.size ? [...unsent.values()].map(described).join("\n") : null;
    await dispute("This page is out of date", cause, null, mine, ["reload"]);
    whenSaved.forEach((resolve) => resolve());
    setTimeout(() => location.reload());
    await new Promise(() => {});
  }

  function showState(isReachable) {
    const isLost = unsent.size > 0 && !isReachable;
    if (isLost) tell("The server cannot be reached. Keep this page open, and your work is saved once it is back.");
    else if (document.body.classList.contains("unsaved")) tell("All your work is saved.");
    document.body.classList.toggle("unsaved", isLost);
    status.textContent = isLost ? "Not saved" : unsent.size ? "Saving…" : "✓ Saved";
    if (!unsent.size) whenSaved.splice(0).forEach((resolve) => resolve());
  }

  async function keepTalking() {
    for (;;) {
      const isReachable = await (unsent.size ? send() : document.hidden ? Promise.resolve() : look()).then(() => true, () => false);
      showState(isReachable);
      await new Promise((resolve) => {
        wake = isReachable && !unsent.size ? resolve : () => {};
        setTimeout(resolve, isReachable && unsent.size ? PAUSE_MS : LOOK_MS);
      });
    }
  }

  return {
    warning: "",
    load: () => [],
    save(rows) {
      const fresh = rows.filter((row) => given.get(row.id) !== stateIn(row));
      if (!fresh.length && !unsent.size) return;
      for (const row of fresh) {
        given.set(row.id, stateIn(row));
        unsent.set(row.id, row);
      }
      if (!document.body.classList.contains("unsaved")) status.textContent = "Saving…";
      wake();
      return new Promise((resolve) => whenSaved.push(resolve));
    },
    watch(takeIn) {
      changed = takeIn;
      const wanted = lines.find((line) => lineIdOf({ id: line.id, ...detailsOf(line).place }) === wantedLine);
      if (wanted && !cursor) moveTo(wanted, 0);
      keepTalking();
    },
  };
})();
