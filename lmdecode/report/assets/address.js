// The choices and the place as the page's address, so that a reload or a link leads back to them:
// report.html#show=broken&order=errors&query=paris&line=p1%23line_3&word=2

function writeAddress() {
  const isDefault = (control) => (control.options ? control.selectedIndex === Math.max([...control.options].findIndex((option) => option.defaultSelected), 0) : !control.value);
  const chosen = FILTERS.map(byId).filter((control) => !isDefault(control)).map((control) => [control.id, control.value]);
  const place = cursor ? [["line", cursor.line.id], ["word", cursor.word]] : firstShown ? [["from", firstShown]] : [];
  try {
    history.replaceState(null, "", `#${new URLSearchParams([...chosen, ...place])}`);
  } catch {
    // Safari refuses after a hundred changes in quick succession. The next one mends it.
  }
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const control of FILTERS.filter((id) => wanted.has(id)).map(byId)) {
    const value = wanted.get(control.id);
    if (!control.options || [...control.options].some((option) => option.value === value)) control.value = value;
  }
  refresh();
  const line = lineById.get(wanted.get("line"));
  const from = Math.floor(Number(wanted.get("from")));
  if (line && chosen.includes(line)) {
    history.scrollRestoration = "manual";
    moveTo(line, line.pieces[wanted.get("word")] === undefined ? 0 : Number(wanted.get("word")) || 0);
  } else if (line) {
    // Work on the line has taken it out of the choice, so the next one takes its place.
    const order = sorted[orderKey()];
    const among = new Set(chosen);
    const next = order.slice(order.indexOf(line)).find((other) => among.has(other));
    if (next) moveTo(next, 0);
  } else if (from > 0 && from < chosen.length) {
    showFrom(from);
  }
}
