#include "ngram/pruning.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace lmdecode::ngram {
namespace {

// How often each context is the end of the history, in text drawn from the model. Stolcke multiplies the
// model's lower-order probabilities, but Kneser-Ney's are not frequencies, and pruning by them does harm
// (Chelba et al. 2010). So this runs the model as a Markov chain until it settles.
class HistoryShares {
 public:
  HistoryShares(const Tables& tables, const ByNgram<Link>& links)
      : tables_(tables), links_(links), top_(tables.order() - 1) {
    for (const Table& table : tables.orders) {
      std::vector<float>& probabilities = probabilities_.emplace_back();
      for (size_t row = 0; row < table.size(); ++row)
        probabilities.push_back(static_cast<float>(probability_of(table, row)));
      if (table.n > top_) break;
      std::vector<float>& backoffs = backoffs_.emplace_back();
      for (const float backoff : table.backoffs) backoffs.push_back(static_cast<float>(from_log10(backoff)));
      shares_.emplace_back(table.size());
    }
    std::copy(probabilities_[0].begin(), probabilities_[0].end(), shares_[0].begin());
  }

  ByNgram<double> settle(const Poll& poll) && {
    for (int round = 0; round < tables_.order() + 4; ++round) {
      poll();
      step();
    }
    for (int i = top_ - 1; i > 0; --i) {
      for (size_t row = 0; row < shares_[i].size(); ++row)
        shares_[i - 1][links_[i][row].shorter] += shares_[i][row];
    }
    return std::move(shares_);
  }

 private:
  // Draws one more word. Between steps, shares_ holds how often each context is the longest that matches.
  void step() {
    // What reaches each context, as the longest one or by backing off.
    ByNgram<double> reaching = shares_;
    for (int i = top_ - 1; i > 0; --i) {
      for (size_t row = 0; row < reaching[i].size(); ++row) {
        reaching[i - 1][links_[i][row].shorter] += reaching[i][row] * backoffs_[i][row];
      }
    }
    const double at_root =
        std::inner_product(reaching[0].begin(), reaching[0].end(), backoffs_[0].begin(), 0.0);

    for (std::vector<double>& shares : shares_) std::fill(shares.begin(), shares.end(), 0);
    for (size_t word = 0; word < shares_[0].size(); ++word)
      shares_[0][word] = at_root * probabilities_[0][word];
    for (int i = 1; i <= top_; ++i) {
      for (size_t row = 0; row < links_[i].size(); ++row) {
        const auto [context, shorter] = links_[i][row];
        const double reached = reaching[i - 1][context];
        // A word that is listed after a context is not also drawn by backing off from it.
        shares_[i - 1][shorter] -= reached * backoffs_[i - 1][context] * probabilities_[i - 1][shorter];
        (i < top_ ? shares_[i][row] : shares_[i - 1][shorter]) += reached * probabilities_[i][row];
      }
    }

    double ended = 0;
    for (int i = 0; i < top_; ++i) {
      for (size_t row = 0; row < shares_[i].size(); ++row) {
        if (tables_.orders[i][row][0] == kEnd) ended += std::exchange(shares_[i][row], 0);
      }
    }
    shares_[0][kBegin] += ended;
  }

  const Tables& tables_;
  const ByNgram<Link>& links_;
  const int top_;
  ByNgram<float> probabilities_, backoffs_;
  ByNgram<double> shares_;
};

// The relative entropy from a context's distribution to the one in which a word backs off instead.
double loss(double probability, double shorter, double backoff, Rest rest) {
  constexpr double kLeast = 1e-30;
  // The back-off gives a small rest more exactly than a sum of floats does.
  const double shorter_rest = std::max(rest.shorter, 0.0), own_rest = backoff * shorter_rest;
  const double new_backoff = (own_rest + probability + kLeast) / (shorter_rest + shorter + kLeast);
  return probability * std::log((probability + kLeast) / (new_backoff * shorter + kLeast)) +
         own_rest * std::log((backoff + kLeast) / new_backoff);
}

}  // namespace

Pruner::Pruner(Tables tables, const Poll& poll) : tables_(std::move(tables)) {
  const ByNgram<Link> links = link_ngrams(tables_);
  worth_ = for_each_ngram(tables_, 0.0f);
  if (tables_.order() == 1) return;
  const ByNgram<double> shares = HistoryShares(tables_, links).settle(poll);
  for (int i = tables_.order() - 1; i > 0; --i) {
    poll();
    const Table &table = tables_.orders[i], &below = tables_.orders[i - 1];
    const std::vector<Rest> rest = rests(tables_, links, i);
    for (size_t row = 0; row < table.size(); ++row) {
      const auto [context, shorter] = links[i][row];
      const double own =
          shares[i - 1][context] * loss(probability_of(table, row), probability_of(below, shorter),
                                        from_log10(below.backoffs[context]), rest[context]);
      float& worth = worth_[i][row];
      if (own > worth) worth = static_cast<float>(std::min(own, 1e30));  // never NaN, whatever the file holds
      for (const uint32_t part : {context, shorter})
        worth_[i - 1][part] = std::max(worth_[i - 1][part], worth);
    }
  }
}

Tables Pruner::keep(uint64_t size) const {
  std::vector<float> ranked;
  for (int i = 1; i < tables_.order(); ++i) ranked.insert(ranked.end(), worth_[i].begin(), worth_[i].end());
  const uint64_t room = size - std::min<uint64_t>(size, tables_.vocabulary.size());
  if (room >= ranked.size()) return tables_;
  std::nth_element(ranked.begin(), ranked.begin() + room, ranked.end(), std::greater<>());
  const float threshold = ranked[room];
  // Among equals, shorter n-grams are kept first, so that no n-gram loses a part of itself.
  auto equals = std::count(ranked.begin(), ranked.begin() + room, threshold);

  Tables pruned{tables_.vocabulary, {tables_.orders[0]}};
  for (int i = 1; i < tables_.order(); ++i) {
    Table table = tables_.orders[i].filter([&](size_t row) {
      return worth_[i][row] > threshold || (worth_[i][row] == threshold && equals-- > 0);
    });
    if (table.size() == 0) break;
    pruned.orders.push_back(std::move(table));
  }
  normalize(pruned);
  return pruned;
}

}  // namespace lmdecode::ngram
