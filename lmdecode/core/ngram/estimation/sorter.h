// Sorts more records than fit in memory: runs by radix sort, which are merged as they are read.
#pragma once

#include "ngram/estimation/workspace.h"

namespace lmdecode::ngram {

// How many cells two records begin with in common, up to `limit`.
inline int common_cells(const Cell* a, const Cell* b, int limit) {
  int i = 0;
  while (i < limit && a[i] == b[i]) ++i;
  return i;
}

inline bool comes_before(const Cell* a, const Cell* b, int cells) {
  const int i = common_cells(a, b, cells);
  return i < cells && a[i] < b[i];
}

// Only one sorter of a workspace may be between its first add() and its sort().
class Sorter {
 public:
  // Records are `width` cells, ordered by the first `key`. With `counted`, the cell after the key is a count,
  // and records with equal keys may come out as one with their sum.
  Sorter(Workspace& workspace, int width, int key, bool counted = false)
      : workspace_(workspace),
        width_(width),
        key_(key),
        counted_(counted),
        capacity_(workspace.sort_cells() / width) {}

  // Room for a record.
  Cell* add() {
    if (size_ == capacity_) end_run();
    return workspace_.sort_buffer(0) + size_++ * width_;
  }

  // Ends the adding.
  void sort();

  // The next record, valid until the next call; null at the end.
  const Cell* next();

 private:
  // A run in the merge, with the first two cells of its next record's key, which decide most comparisons.
  struct Head {
    uint64_t prefix, run;
  };

  void end_run();
  void start_merge(size_t runs);
  Head advance(size_t run);
  bool beats(Head a, Head b) const;

  Workspace& workspace_;
  int width_, key_;
  bool counted_;
  size_t capacity_, size_ = 0;
  std::deque<Spool> runs_;
  std::vector<const Cell*> records_;  // the next of each run; null at its end
  // A tournament: the winner, and then the loser of each match. Match i feeds match i / 2, and run r begins
  // at match (size + r) / 2.
  std::vector<Head> tree_;
  bool handed_out_ = false;
};

}  // namespace lmdecode::ngram
