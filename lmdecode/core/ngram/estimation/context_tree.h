// The counts of a corpus, as a tree of contexts. A context's children have one more word on the left, so its
// parent is the context that it backs off to. Sorting the corpus's windows once lays the whole tree out.
#pragma once

#include "ngram/estimation/held_out.h"
#include "ngram/estimation/smoothing.h"

namespace lmdecode::ngram {

// A context's record is followed by those of the words seen after it.
struct ContextRecord {
  WordId earliest;  // the word that its parent lacks
  uint32_t followers, children;
};

struct FollowerRecord {
  uint64_t count;
  WordId word;
  bool kept;         // not pruned
  bool ends_longer;  // kept after one of the context's children
};

template <class Record>
void put(Spool& spool, const Record& record) {
  store(spool.append(sizeof record / sizeof(Cell)), record);
}

template <class Record>
Record take(Spool& spool) {
  return load<Record>(spool.read(sizeof(Record) / sizeof(Cell)));
}

// Each member is indexed by level, the length of a context.
struct ContextTree {
  std::vector<Spool> levels;  // contexts in sorted order, latest word first
  std::vector<CountsOfCounts> counts_of_counts;
  std::vector<uint64_t> kept;  // n-grams
};

// An n-gram is pruned if it occurs no more often than its level's threshold; there is one for each level, and
// they never fall. With `continuations`, an n-gram's count is Kneser-Ney's: the number of different words
// seen before it, if the model can see any. The empty context lists every word of the vocabulary, in order of
// id.
ContextTree count_contexts(Corpus& corpus, const std::vector<uint64_t>& thresholds, bool continuations,
                           HeldOut& held_out, Workspace& workspace);

}  // namespace lmdecode::ngram
