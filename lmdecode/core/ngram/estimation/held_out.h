// Fitting the weights of linear interpolation (Jelinek and Mercer) to held-out text.
#pragma once

#include "ngram/estimation/corpus.h"
#include "ngram/estimation/sorter.h"

namespace lmdecode::ngram {

class HeldOut {
 public:
  HeldOut(const std::vector<WordId>& words, int order);

  // Notes the relative frequency in the training text, which `frequency` gives, of each held-out word that
  // follows `context`. The contexts of a level must come in sorted order.
  template <class Frequency>
  void observe(const Cell* context, int level, Frequency frequency) {
    size_t& at = cursors_[level];
    while (at < sorted_.size() && comes_before(sorted_[at], context, level)) ++at;
    for (; at < sorted_.size() && common_cells(sorted_[at], context, level) == level; ++at) {
      frequencies_[at * order_ + level] = frequency(sorted_[at][order_ - 1]);
    }
  }

  // By expectation maximisation, the weight of each level against all below it.
  std::vector<double> fit(uint64_t vocabulary_size) const;

 private:
  static constexpr double kUnseenContext = -1;

  int order_;
  std::vector<Cell> windows_;
  std::vector<const Cell*> sorted_;
  std::vector<size_t> cursors_;
  std::vector<double> frequencies_;  // by word and level
};

}  // namespace lmdecode::ngram
