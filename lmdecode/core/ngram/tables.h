// A model with its n-grams spelled out, as in an ARPA file.
#pragma once

#include <vector>

#include "ngram/vocabulary.h"

namespace lmdecode::ngram {

// The n-grams of one order. Weights are in log10.
struct Table {
  explicit Table(int length) : n(length) {}

  size_t size() const { return logprobs.size(); }
  // Latest word first, so the first n - 1 are the n-gram that it backs off to and the last n - 1 its context.
  const WordId* operator[](size_t i) const { return words.data() + i * n; }

  void add(const WordId* ngram, float logprob, float backoff) {
    words.insert(words.end(), ngram, ngram + n);
    logprobs.push_back(logprob);
    backoffs.push_back(backoff);
  }

  // The rows for which `keep` is true. It is called once for each, in order.
  template <class Keep>
  Table filter(Keep keep) const {
    Table kept(n);
    for (size_t row = 0; row < size(); ++row) {
      if (keep(row)) kept.add((*this)[row], logprobs[row], backoffs[row]);
    }
    return kept;
  }

  int n;
  std::vector<WordId> words;
  std::vector<float> logprobs, backoffs;
};

struct Tables {
  int order() const { return static_cast<int>(orders.size()); }
  std::vector<uint64_t> counts() const;

  // Adds every context and every shorter form of an n-gram that is missing, as SRILM's pruning leaves them,
  // with the probability that backing off gives. No score changes.
  void fill_gaps();

  Vocabulary vocabulary;
  std::vector<Table> orders;  // from unigrams, which are in order of id
};

// Finds n-grams in a table by their keys.
class TableIndex {
 public:
  static constexpr size_t kAbsent = SIZE_MAX;

  explicit TableIndex(const Table& table);

  // The number of different n-grams.
  size_t size() const { return size_; }
  size_t find(const WordId* ngram) const { return slots_[place(ngram_key(ngram, n_))].row; }
  // Notes an n-gram as being in `row`, unless it is there already. Tells whether it was new.
  bool add(const WordId* ngram, size_t row);

 private:
  struct Slot {
    uint64_t key = 0;
    size_t row = kAbsent;
  };

  size_t place(uint64_t key) const {
    size_t at = multiply_high(key * 0x9e3779b97f4a7c15, slots_.size());
    while (slots_[at].row != kAbsent && slots_[at].key != key) at = at + 1 == slots_.size() ? 0 : at + 1;
    return at;
  }

  int n_;
  size_t size_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace lmdecode::ngram
