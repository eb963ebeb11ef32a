// A document's page: the line in hand is marked in both the scan and the text, and a recording plays from any line.
"use strict";
const outlines = new Map([...document.querySelectorAll("polygon")].map((outline) => [outline.dataset.line, outline]));

function mark(id) {
  for (const marked of document.querySelectorAll(".here")) marked.classList.remove("here");
  for (const part of [document.getElementById(id), outlines.get(id)]) part?.classList.add("here");
}

// The scan scrolls in a frame of its own, and the text with the page.
function showOutline(id) {
  mark(id);
  if (!outlines.has(id)) return;
  const frame = document.querySelector(".scan");
  const [outer, inner] = [frame, outlines.get(id)].map((node) => node.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) frame.scrollTop += inner.top - outer.top - outer.height / 2;
}

for (const line of document.querySelectorAll(".text li")) {
  for (const event of ["pointerenter", "focusin"]) line.addEventListener(event, () => showOutline(line.id));
}
for (const [id, outline] of outlines) {
  outline.onpointerenter = () => mark(id);
  outline.onclick = () => document.getElementById(id).querySelector("a").focus();
}
showOutline(location.hash.slice(1));

const buttons = [...document.querySelectorAll(".listen")];
const player = new Audio();
let playing = null;

function play(button) {
  playing?.setAttribute("aria-pressed", false);
  playing = button;
  if (!button) return player.pause();
  button.setAttribute("aria-pressed", true);
  mark(button.parentNode.id);
  player.src = button.dataset.sound;
  player.play().catch(() => {}); // turning to another line before this one has loaded rejects it
}

for (const button of buttons) button.onclick = () => play(button === playing ? null : button);
player.onended = () => play(buttons[buttons.indexOf(playing) + 1]);
player.onerror = () => play(null);

// A PDF always has all its pages.
const form = document.querySelector("form[action='/export']");
if (form.elements.whole) form.elements.format.onchange = ({ target }) => (form.elements.whole.hidden = target.value === "pdf");
