// A back-off n-gram model, as the search sees it: a state and a word give a score and a state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lmdecode::ngram {

using WordId = uint32_t;
constexpr WordId kUnknown = 0;
constexpr int kMaxOrder = 32;
// Stands for log10(0), so that scores stay finite and other tools can read our files.
constexpr float kLogZero = -999.0f;

// A state is Model::state_size() cells that the caller owns:
//   [0]                       n, the number of words that can still matter (n < order)
//   [1, 1 + n)                those words, latest first
//   [order, order + n)        the bits of their float back-offs, shortest context first
// Other cells hold anything. A state of zeros is the empty history. Two states with the same words give the
// same scores from then on.
using StateCell = uint32_t;

// Immutable, so any number of threads may share one. Scores are always finite. A file is too large to check
// when it is opened, so index(), unigram() and score() throw InputError when they meet damage.
class Model {
 public:
  virtual ~Model() = default;

  int order() const { return order_; }
  size_t state_size() const { return 2 * static_cast<size_t>(order_) - 1; }
  // Ids are below this.
  WordId vocabulary_size() const { return vocabulary_size_; }

  // The words in order of id, each followed by a zero byte. Empty if the file has no word list.
  std::string_view word_list() const { return word_list_; }

  // kUnknown for a word that the model lacks. Works without a word list too.
  virtual WordId index(std::string_view word) const = 0;

  // The log10 probability of a word with no history.
  virtual float unigram(WordId word) const = 0;

  // The log10 probability of `word` after `in`. Writes the next state to `out`, which must not overlap `in`.
  virtual float score(const StateCell* in, WordId word, StateCell* out) const = 0;

  // Starts loading the memory that the same call of score() will read.
  virtual void prefetch(const StateCell* /*in*/, WordId /*word*/) const {}

 protected:
  int order_ = 0;
  WordId vocabulary_size_ = 0;
  std::string_view word_list_;
};

}  // namespace lmdecode::ngram
