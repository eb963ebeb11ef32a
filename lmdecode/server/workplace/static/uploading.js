// Sending files, and showing what becomes of them. Users' text enters the page only as text nodes.
"use strict";
const BUSY_MS = 700;
const IDLE_MS = 5000;
const MOST_ROWS = 30;
const byId = (id) => document.getElementById(id);
const figure = (value) => value.toLocaleString("en");

let own = []; // the files that have not reached the server: {key, file, content, state, message, share, request}
let served = { uploads: [], counts: {} };
let isReachable = true;
let filesSeen = 0;

function add(files) {
  const inOrder = files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  for (const content of inOrder.filter(({ name }) => !name.startsWith("."))) {
    own.push({ key: `own${filesSeen++}`, file: content.name, content, state: "unsent", message: "" });
  }
  sendNext();
}

// One at a time, so that they are read in the order of their names.
async function sendNext() {
  const upload = !own.some(({ state }) => state === "sending") && own.find(({ state }) => state === "unsent");
  if (upload) Object.assign(upload, { state: "sending", share: 0 });
  show();
  if (!upload) return;
  const fault = await send(upload);
  if (fault) Object.assign(upload, { state: "refused", message: fault });
  else own = own.filter((other) => other !== upload);
  if (!own.some(({ state }) => state === "unsent")) await look();
  sendNext();
}

// Resolves to why it was not taken, or to nothing.
function send(upload) {
  const mostBytes = Number(byId("drop").dataset.mostBytes);
  if (upload.content.size > mostBytes) return `It is over the limit of ${figure(mostBytes / 1e6)} MB. Split or compress it.`;
  const request = (upload.request = new XMLHttpRequest());
  request.open("POST", `/uploads?${new URLSearchParams({ name: upload.file })}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => {
    upload.share = loaded / (total || 1);
    show();
  };
  return new Promise((resolve) => {
    request.onload = () => resolve(request.status === 202 ? "" : request.response?.error?.message ?? `The server answered ${request.status}.`);
    request.onerror = () => resolve("It did not reach the server. Check the connection, and try again.");
    request.onabort = () => resolve("");
    request.send(upload.content);
  });
}

// On one upload, or without one on all that the action suits.
async function act(action, upload) {
  const suits = { cancel: ["unsent", "sending"], retry: ["refused"], remove: upload ? ["refused"] : [] }[action];
  const chosen = new Set(own.filter((one) => suits.includes(one.state) && (!upload || one.key === upload.key)));
  if (action !== "retry") own = own.filter((one) => !chosen.has(one));
  for (const one of chosen) {
    if (action === "retry") Object.assign(one, { state: "unsent", message: "" });
    else one.request?.abort();
  }
  sendNext();
  if (upload?.content) return;
  await fetch(`/uploads/${action}${upload ? `?key=${upload.key}` : ""}`, { method: "POST" }).catch(() => {});
  await look();
}

function stateOf({ state, share, done, total }) {
  if (state === "sending") return ["Sending", share];
  if (state === "reading" && !total) return ["Loading the model; the first time takes a while", null];
  if (state === "reading") return [total > 1 ? `Reading page ${figure(Math.min(Math.floor(done) + 1, total))} of ${figure(total)}` : "Reading", done / total || null];
  return [{ unsent: "Waiting to be sent", waiting: "Waiting", done: "Done", failed: "Failed", refused: "Not added", cancelled: "Cancelled" }[state]];
}

const ACTIONS = { cancel: "Cancel", retry: "Try again", remove: "Remove" };
const actionsOf = (state) => (state === "done" ? [] : ["failed", "refused", "cancelled"].includes(state) ? ["retry", "remove"] : ["cancel"]);

function newRow(key) {
  const row = Object.assign(document.createElement("li"), { id: `upload-${key}` });
  row.innerHTML = '<span class="name"><a dir="auto"></a></span><span class="state"></span><progress></progress><span class="buttons"></span><p class="sentence"></p>';
  return row;
}

// A row is changed in place, so that its buttons keep the focus and no click is lost.
function rowOf(upload) {
  const row = byId(`upload-${upload.key}`) ?? newRow(upload.key);
  const [link, state, bar, buttons, message] = ["a", ".state", "progress", ".buttons", "p"].map((part) => row.querySelector(part));
  const [words, share] = stateOf(upload);
  for (const [node, text] of [[link, upload.file], [state, words], [message, upload.message]]) {
    if (node.textContent !== text) node.textContent = text;
  }
  if (upload.document) link.href = `/documents/${upload.document}`;
  state.className = `state ${{ done: "fixed", failed: "broken", refused: "broken" }[upload.state] ?? "dim"}`;
  Object.assign(bar, { hidden: share === undefined, ariaLabel: upload.file });
  if (share === null) bar.removeAttribute("value");
  else bar.value = share ?? 0;
  const actions = actionsOf(upload.state);
  if (buttons.dataset.actions !== actions.join()) {
    buttons.dataset.actions = actions.join();
    buttons.hidden = !actions.length;
    buttons.replaceChildren(...actions.map((action) => Object.assign(document.createElement("button"), {
      textContent: ACTIONS[action], ariaLabel: `${ACTIONS[action]}: ${upload.file}`, onclick: () => act(action, upload),
    })));
  }
  return row;
}

function show() {
  const counts = { ...served.counts };
  for (const { state } of own) counts[state] = (counts[state] ?? 0) + 1;
  const count = (...states) => states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  const ownFirst = ["sending", "refused", "unsent"].flatMap((state) => own.filter((one) => one.state === state).slice(0, MOST_ROWS / 3));
  const focused = byId("queue").contains(document.activeElement) && document.activeElement;
  const rows = [...ownFirst, ...served.uploads].map(rowOf);
  const list = byId("uploads");
  if (rows.length !== list.children.length || rows.some((row, at) => row !== list.children[at])) list.replaceChildren(...rows);
  byId("queue").hidden = !rows.length;
  const tally = [["to send", "unsent", "sending"], ["to read", "waiting", "reading"], ["done", "done"], ["failed", "failed", "refused"], ["cancelled", "cancelled"]]
    .filter(([, ...states]) => count(...states)).map(([words, ...states]) => `${figure(count(...states))} ${words}`).join(", ");
  const told = isReachable ? tally : "The server cannot be reached. Its work goes on when it is started again.";
  if (byId("tally").textContent !== told) byId("tally").textContent = told;
  const unlisted = count(...Object.keys(counts)) - rows.length;
  byId("unlisted").textContent = unlisted ? `And ${figure(unlisted)} more.` : "";
  byId("cancel-all").hidden = count("unsent", "sending", "waiting", "reading") < 2;
  byId("retry-all").hidden = count("failed", "refused", "cancelled") < 2;
  byId("remove-all").hidden = !count("done", "cancelled");
  if (focused) [focused, byId("queue-title"), byId("choose")].find((node) => node.offsetParent).focus({ preventScroll: true });
}

let listedFor = null; // what had been read when the list of documents was made

async function look() {
  try {
    const reply = await fetch("/uploads");
    if (reply.status === 401) return location.reload();
    if ((isReachable = reply.ok)) served = await reply.json();
    const read = JSON.stringify(served.uploads.filter((upload) => upload.document).map(({ key, state }) => [key, state]).concat(served.counts.done));
    // The list is left alone while it is in use.
    if (read !== (listedFor ??= read) && !byId("documents").contains(document.activeElement)) {
      const list = await fetch(`/documents${location.search}`);
      if (list.ok) [byId("documents").innerHTML, listedFor] = [await list.text(), read];
    }
  } catch {
    isReachable = false;
  }
  show();
}

async function keepLooking() {
  let waited = Infinity;
  for (;; waited += BUSY_MS) {
    const isBusy = own.length || served.counts.waiting || served.counts.reading;
    if (!document.hidden && (isBusy || waited >= IDLE_MS)) {
      waited = 0;
      await look();
    }
    await new Promise((resolve) => setTimeout(resolve, BUSY_MS));
  }
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of some.filter(({ name }) => !name.startsWith("."))) found.push(...await filesIn(inner));
  }
  return found;
}

// Anywhere on the page, since a file that is dropped beside the mark would else be opened in its place.
document.ondragover = (event) => {
  event.preventDefault();
  byId("drop").classList.add("over");
};
document.ondragleave = () => byId("drop").classList.remove("over");
document.ondrop = async (event) => {
  event.preventDefault();
  byId("drop").classList.remove("over");
  const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const found = dropped.map((item) => (item.webkitGetAsEntry()?.isDirectory ? filesIn(item.webkitGetAsEntry()) : [item.getAsFile()]));
  add((await Promise.all(found)).flat());
};
byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  add([...target.files]);
  target.value = "";
};
for (const action of Object.keys(ACTIONS)) byId(`${action}-all`).onclick = () => act(action);
addEventListener("beforeunload", (event) => own.some(({ state }) => state !== "refused") && event.preventDefault());
keepLooking();
