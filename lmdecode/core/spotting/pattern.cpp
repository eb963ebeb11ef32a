#include "spotting/pattern.h"

#include <algorithm>

namespace lmdecode::spotting {

Pattern::Pattern(Symbols symbols, const Edits& edits)
    : symbols_(std::move(symbols)), edits_(edits), rows_{0, kSpace, kHyphen, kPunctuation} {
  if (std::all_of(symbols_.begin(), symbols_.end(), is_boundary)) throw InputError("a query has no letter");
  for (const Symbol symbol : symbols_) {
    if (rows_.find(symbol) == Symbols::npos) rows_ += symbol;
  }
  for (size_t row = 0; row < rows_.size(); ++row) {
    if (rows_[row] < ascii_rows_.size()) ascii_rows_[rows_[row]] = static_cast<uint16_t>(row);
    for (size_t node = 0; node < nodes(); ++node) moves_.push_back(moves_to(node, rows_[row]));
  }
}

Moves Pattern::moves_to(size_t node, Symbol read) const {
  // Any text at all leads to node 0.
  if (node == 0) return {1, 0, 0};
  const Symbol wanted = symbols_[node - 1];
  const bool last = node == symbols_.size();
  Moves moves = {0, 0, 0};

  if (is_boundary(wanted)) {
    moves.step = is_boundary(read) ? 1 : last ? edits_.joined : 0;
  } else {
    moves.step = read == wanted ? 1 : is_boundary(read) ? 0 : edits_.changed;
  }

  if (!is_boundary(read)) {
    moves.stay = edits_.added;
  } else if (!is_boundary(wanted)) {
    moves.stay = read == kSpace ? edits_.split : edits_.punctuated;
    // After the word's last letter, a boundary ends it.
    if (!last && is_boundary(symbols_[node])) moves.stay = 0;
  } else {
    // Node 1 is reached from node 0 by each boundary anew, so staying would count its paths twice.
    moves.stay = node > 1;
  }

  if (node >= 2) {
    const Symbol passed = symbols_[node - 2];
    const double missing = passed == kSpace      ? edits_.joined
                           : is_boundary(passed) ? edits_.punctuated
                                                 : edits_.dropped;
    moves.leap = moves.step * missing;
  }
  return moves;
}

}  // namespace lmdecode::spotting
