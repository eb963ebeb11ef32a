#pragma once

#include <algorithm>
#include <cstring>
#include <memory>

#include "ngram/model.h"
#include "search/numbers.h"

namespace lmdecode::search {

// An n-gram model in natural log, over states that change in place.
class History {
 public:
  using Cell = ngram::StateCell;

  explicit History(std::shared_ptr<const ngram::Model> model)
      : model_(std::move(model)), begin_(model_->index("<s>")), end_(model_->index("</s>")) {}

  const ngram::Model& model() const { return *model_; }
  size_t size() const { return model_->state_size() * sizeof(Cell); }

  void start(Cell* state, bool begins_sentence) const {
    std::fill_n(state, model_->state_size(), 0);
    if (begins_sentence && begin_ != ngram::kUnknown) advance(state, begin_);
  }

  float peek(const Cell* state, ngram::WordId word) const {
    Cell next[2 * ngram::kMaxOrder];
    return model_->score(state, word, next) * kLn10;
  }

  void prefetch(const Cell* state, ngram::WordId word) const { model_->prefetch(state, word); }

  float advance(Cell* state, ngram::WordId word) const {
    Cell before[2 * ngram::kMaxOrder];
    // Two copies of a fixed size, which may overlap, are quicker than a call of memmove.
    if (const size_t cells = model_->state_size(); cells >= 4 && cells <= 8) {
      std::memcpy(before, state, 16), std::memcpy(before + cells - 4, state + cells - 4, 16);
    } else if (cells > 8 && cells <= 16) {
      std::memcpy(before, state, 32), std::memcpy(before + cells - 8, state + cells - 8, 32);
    } else {
      std::copy_n(state, cells, before);
    }
    return model_->score(before, word, state) * kLn10;
  }

  float end(const Cell* state) const { return peek(state, end_); }

  static uint64_t signature(const Cell* state) {
    uint64_t hash = state[0];
    for (Cell i = 1; i <= state[0]; ++i) hash = hash * 0x9e3779b97f4a7c15 + state[i];
    return hash;
  }

 private:
  std::shared_ptr<const ngram::Model> model_;
  ngram::WordId begin_, end_;
};

// The n-gram state that follows the fixed fields of a scorer's state.
template <class State>
History::Cell* history_of(State& state) {
  return reinterpret_cast<History::Cell*>(&state + 1);
}

template <class State>
const History::Cell* history_of(const State& state) {
  return reinterpret_cast<const History::Cell*>(&state + 1);
}

}  // namespace lmdecode::search
