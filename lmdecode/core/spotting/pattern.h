// A query as a chain of nodes. Node i is reached once the first i of its symbols have been read.
#pragma once

#include <vector>

#include "spotting/lattice.h"

namespace lmdecode::spotting {

// The factor that a path pays for each way in which its text may differ from the query.
struct Edits {
  double changed, added, dropped;  // a letter
  double unlisted;                 // a letter is among the pruned labels; this is its share of them
  double joined;                   // a boundary is missing
  double split;                    // a space is inside a word
  double punctuated;               // punctuation is inside a word, or the query's own is missing
  double unmarked;                 // a word goes on in the next line with no hyphen
};

// The factors with which one symbol leads to a node: from itself, from the node before, and from two before.
struct Moves {
  double stay, step, leap;
};

// Immutable, so threads share it.
class Pattern {
 public:
  // `symbols` begin and end with a space where the query must begin and end a word.
  Pattern(Symbols symbols, const Edits& edits);

  const Symbols& symbols() const { return symbols_; }
  size_t nodes() const { return symbols_.size() + 1; }
  // The number of nodes that come before the first letter.
  size_t leading() const { return is_boundary(symbols_.front()) ? 2 : 1; }
  // Whether it ends with a boundary.
  bool closed() const { return is_boundary(symbols_.back()); }
  const Edits& edits() const { return edits_; }

  // Which row of moves a symbol has. The letters that the query lacks share row 0.
  size_t row(Symbol symbol) const {
    if (symbol < ascii_rows_.size()) return ascii_rows_[symbol];
    const size_t found = rows_.find(symbol);
    return found == Symbols::npos ? 0 : found;
  }
  // For each node.
  const Moves* moves(size_t row) const { return &moves_[row * nodes()]; }

 private:
  Moves moves_to(size_t node, Symbol read) const;

  Symbols symbols_;
  Edits edits_;
  Symbols rows_;
  std::array<uint16_t, 128> ascii_rows_{};
  std::vector<Moves> moves_;
};

}  // namespace lmdecode::spotting
