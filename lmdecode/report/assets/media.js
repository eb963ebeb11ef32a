// A line's image or sound with its words marked, and its place on the page.
const WAVE_BARS = 240;
const LEAD_SECONDS = 0.9;
const TRAIL_SECONDS = 0.6;
const player = new Audio();
let playing = null; // {line, end}

const bytesOf = (base64) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
const hasSound = (line) => Boolean(mediaOf(`media${line.index}`)?.startsWith("data:audio/"));

function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(rest)}`;
}

// One word with a little of its neighbours, or the whole line.
function play(line, word = null) {
  if (!hasSound(line)) return;
  const { words, extent } = detailsOf(line);
  if (playing?.line !== line) player.src = mediaOf(`media${line.index}`);
  playing = { line, end: word === null ? Infinity : words[word][1] * extent + TRAIL_SECONDS };
  player.currentTime = word === null ? 0 : Math.max(words[word][0] * extent - LEAD_SECONDS, 0);
  // Moving on before a clip has loaded rejects this promise.
  player.play().catch(() => {});
}

player.onplay = function follow() {
  document.querySelector(".playhead")?.remove();
  if (player.currentTime >= playing.end) player.pause();
  if (player.paused) return;
  const left = (100 * player.currentTime) / detailsOf(playing.line).extent;
  document.querySelector(`#line${playing.line.index} .trace`)?.append(element("span", { class: "playhead", style: `left:${left}%` }));
  requestAnimationFrame(follow);
};

async function wavePath(line, url) {
  const sound = await new OfflineAudioContext(1, 1, 8000).decodeAudioData(bytesOf(url.split(",")[1]).buffer);
  const samples = sound.getChannelData(0);
  const step = (detailsOf(line).extent * sound.sampleRate) / WAVE_BARS;
  const peaks = Array.from({ length: WAVE_BARS }, (_, bar) =>
    samples.subarray(bar * step, (bar + 1) * step).reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0));
  const loudest = Math.max(...peaks, 1e-4);
  const heights = peaks.map((peak) => Math.max(0.85 * peak / loudest, 0.03));
  return heights.map((height, bar) => `M${bar} ${-height}h.6V${height}h-.6z`).join("");
}

// `choose` is called with the word under a click.
function stripView(line, choose) {
  const url = mediaOf(`media${line.index}`);
  if (!url) return null;
  const trace = element("div", "trace");
  if (hasSound(line)) {
    const path = element("path", {});
    (line.wave ??= wavePath(line, url).catch(() => "")).then((shape) => path.setAttribute("d", shape));
    const shape = { viewBox: `0 -1 ${WAVE_BARS} 2`, preserveAspectRatio: "none", role: "img", "aria-label": "The sound's waveform" };
    trace.classList.add("sound");
    trace.append(element("svg", shape, path));
  } else {
    trace.append(element("img", { src: url, alt: "The line in the original", onload: () => centreMark(trace) }));
  }
  trace.onclick = (event) => {
    const { left, width } = trace.getBoundingClientRect();
    const at = (event.clientX - left) / width;
    const distances = detailsOf(line).words.map(([from, to]) => Math.max(from - at, at - to));
    choose(distances.indexOf(Math.min(...distances)));
  };
  return element("div", "strip", trace);
}

function markWords(trace, line, doubtful, current) {
  for (const mark of trace.querySelectorAll(".mark")) mark.remove();
  detailsOf(line).words.forEach(([from, to], word) => {
    if (word !== current && !doubtful(word)) return;
    const style = `left:${100 * from}%;width:calc(${100 * (to - from)}% - 3px)`;
    trace.append(element("span", { class: word === current ? "mark here" : "mark", style }));
  });
  centreMark(trace);
}

function centreMark(trace) {
  const mark = trace.querySelector(".here");
  if (mark) trace.parentNode.scrollLeft = mark.offsetLeft + (mark.offsetWidth - trace.parentNode.clientWidth) / 2;
}

let sheetIsLarge = false;

function sheetView(line) {
  const [url, { outline }] = [mediaOf(`page${line.group}`), detailsOf(line)];
  if (!url || !outline) return null;
  const shape = { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", "aria-hidden": "true" };
  const overlay = element("svg", shape, element("polygon", { points: outline.join(" ") }));
  const picture = element("span", "", element("img", { src: url, alt: "The page, with this line marked." }), overlay);
  const view = element("div", { class: "view", role: "group", "aria-label": "The page" }, picture);
  const button = element("button", { class: "link", type: "button" });
  const sheet = element("div", "sheet", view, button);
  // The enlarged page scrolls in a frame, which starts at the beginning of the line, or at its middle if all of it fits.
  const showLine = () => {
    const [frame, line] = [view, overlay.firstChild].map((node) => node.getBoundingClientRect());
    const spare = Math.max(frame.width - line.width, 16) / 2;
    view.scrollTop += line.top + line.height / 2 - (frame.top + frame.height / 2);
    view.scrollLeft += report.direction === "rtl" ? line.right - frame.right + spare : line.left - frame.left - spare;
  };
  const resize = (large) => {
    sheetIsLarge = large;
    sheet.classList.toggle("large", large);
    view.tabIndex = large ? 0 : -1;
    button.setAttribute("aria-expanded", large);
    button.textContent = large ? "Shrink the page" : "Enlarge the page";
  };
  picture.firstChild.onload = showLine;
  sheet.onclick = () => {
    resize(!sheetIsLarge);
    showLine();
    sheet.scrollIntoView({ block: "nearest" });
  };
  resize(sheetIsLarge);
  return sheet;
}
