// Where the work is kept between visits: here, in the browser's storage.
//
// This is the one script to replace in order to keep it elsewhere, such as in a collection behind a server.
// The others know only this object, and give and take the rows of corrections.jsonl (docs/explain.md lists their keys):
//
//   keeper.load()         The rows kept so far, or a promise of them. Called once, as the page opens. A keeper whose
//                         work is already in the page's lines returns [].
//   keeper.save(rows)     Called with the whole present state of some lines after every change: each key typed, each
//                         undo, each Esc that drops typing. A later row for a line replaces an earlier one, so a slow
//                         keeper must keep their order and may skip all but the last. If it throws or its promise
//                         rejects, the page shows `keeper.warning`, and it asks before closing while that holds or a
//                         promise is open. A row with the status "machine" is a line whose work has all been undone.
//   keeper.watch(changed) Calls `changed(rows)` with work that is done elsewhere while the page is open.
//   keeper.warning        What to tell the user when `save` has failed.
const keeper = (() => {
  const prefix = `lmdecode:${report.key}:`;

  function parsed(key, value) {
    const kept = JSON.parse(value);
    if (kept.format) return kept;
    // Version 1 kept the pieces themselves.
    const [text, read] = [kept.pieces, kept.read].map((pieces) => tidy(pieces.join("")));
    return { id: key.slice(prefix.length), text, read, confirmed: confirmedIn(kept), accepted: kept.accepted, reach: kept.reach };
  }

  return {
    warning: "This browser is not keeping your work. Use “Save corrections” before you leave.",
    load() {
      try {
        return Object.keys(localStorage).filter((key) => key.startsWith(prefix)).map((key) => parsed(key, localStorage.getItem(key)));
      } catch {
        return []; // Storage is turned off, which the first correction reports.
      }
    },
    save(rows) {
      // An outline would fill the storage, and its box is enough to know the line again.
      for (const { polygon, baseline, ...row } of rows) {
        localStorage.setItem(prefix + row.id, JSON.stringify({ ...row, reach: reachOf({ ...row, polygon }) }));
      }
    },
    watch(changed) {
      addEventListener("storage", ({ key, newValue }) => key?.startsWith(prefix) && newValue && changed([parsed(key, newValue)]));
    },
  };
})();
