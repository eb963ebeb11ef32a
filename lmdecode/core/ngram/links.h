// How the n-grams of a model hang together, for the operations that rework one.
#pragma once

#include <cmath>
#include <functional>

#include "ngram/tables.h"

namespace lmdecode::ngram {

// Called now and then during long work, which it may stop by throwing.
using Poll = std::function<void()>;

// A value for each n-gram, indexed by order - 1 and then by row.
template <class T>
using ByNgram = std::vector<std::vector<T>>;

template <class T>
ByNgram<T> for_each_ngram(const Tables& tables, T value) {
  ByNgram<T> values;
  for (const Table& table : tables.orders) values.emplace_back(table.size(), value);
  return values;
}

inline double from_log10(double value) { return std::exp(value * 2.302585092994046); }

// Zero for <s>, whatever the file says.
inline double probability_of(const Table& table, size_t row) {
  return table[row][0] == kBegin ? 0 : from_log10(table.logprobs[row]);
}

// Rows in the order below: of the n-gram without its latest word, and without its earliest.
struct Link {
  uint32_t context, shorter;
};

// Drops repeated n-grams from `tables` and fills their gaps, so that every n-gram but the unigrams has a
// link.
ByNgram<Link> link_ngrams(Tables& tables);

// What is left after a context for the words that are not listed after it: of its own probability, and of
// that of the context that it backs off to. Their ratio is its back-off.
struct Rest {
  double own = 1, shorter = 1;
};

// For each n-gram of order `n` as a context.
std::vector<Rest> rests(const Tables& tables, const ByNgram<Link>& links, int n);

// Sets each back-off so that the probabilities after its context sum to 1.
void normalize(Tables& tables);

}  // namespace lmdecode::ngram
