#include "ngram/estimation/held_out.h"

#include <cmath>

namespace lmdecode::ngram {

HeldOut::HeldOut(const std::vector<WordId>& words, int order)
    : order_(order),
      windows_(words.size() * order),
      cursors_(order),
      frequencies_(windows_.size(), kUnseenContext) {
  Window window(order);
  for (size_t i = 0; i < words.size(); ++i) {
    window.take(words[i], &windows_[i * order]);
    sorted_.push_back(&windows_[i * order]);
  }
  std::sort(sorted_.begin(), sorted_.end(),
            [&](const Cell* a, const Cell* b) { return comes_before(a, b, order); });
}

std::vector<double> HeldOut::fit(uint64_t vocabulary_size) const {
  constexpr int kMostRounds = 200;
  // A weight of 1 would make whatever the held-out text happens to lack impossible.
  constexpr double kTolerance = 1e-5, kHighestWeight = 1 - 1e-4;
  std::vector<double> weights(order_, 0.5), probability(order_);
  double change = 1;
  for (int round = 0; round < kMostRounds && change > kTolerance; ++round) {
    // The expected number of words that were drawn at each level, and at it or below.
    std::vector<double> drawn(order_), reached(order_);
    for (size_t at = 0; at < frequencies_.size(); at += order_) {
      const double* frequency = &frequencies_[at];
      int levels = 0;
      double mixed = 1.0 / vocabulary_size;
      for (; levels < order_ && frequency[levels] != kUnseenContext; ++levels) {
        probability[levels] = mixed = weights[levels] * frequency[levels] + (1 - weights[levels]) * mixed;
      }
      double passed_down = 1 / mixed;
      for (int level = levels; level-- > 0; passed_down *= 1 - weights[level]) {
        drawn[level] += passed_down * weights[level] * frequency[level];
        reached[level] += passed_down * probability[level];
      }
    }
    change = 0;
    for (int level = 0; level < order_ && reached[level] > 0; ++level) {
      const double weight = std::min(drawn[level] / reached[level], kHighestWeight);
      change = std::max(change, std::abs(weight - std::exchange(weights[level], weight)));
    }
  }
  return weights;
}

}  // namespace lmdecode::ngram
