// What the scorers of word n-grams share: the model is asked only when a word ends.
#pragma once

#include "search/history.h"
#include "search/scorers.h"

namespace lmdecode::search {

// `Self` has feed(state, symbols) and end_word(state), which return the gain. The n-gram state follows
// `State`.
template <class Self, class State>
class WholeWordScorer : public Scorer {
 public:
  float append(void* state, Label label) const final {
    return self().feed(*static_cast<State*>(state), spellings_[label]);
  }

  float close(void* state, bool) const final { return self().end_word(*static_cast<State*>(state)); }

  float finish(void* memory, bool ends_sentence) const final {
    State& state = *static_cast<State*>(memory);
    const float gain = self().end_word(state);
    return ends_sentence ? gain + history_.end(history_of(state)) : gain;
  }

  uint32_t unknown_words(const void* state) const final {
    return static_cast<const State*>(state)->unknown_words;
  }

 protected:
  WholeWordScorer(ModelPointer model, Spellings spellings)
      : history_(std::move(model)), spellings_(std::move(spellings)) {
    size_ = sizeof(State) + history_.size();
    reads_words_ = true;
  }

  // The state after a context that is read but not paid for. If it ends inside a word, that word's look-ahead
  // counts as charged, so the text pays only for its own part of the word.
  State& start_after(void* memory, const Symbols& context, bool begins_sentence) const {
    State& state = *static_cast<State*>(memory) = {};
    history_.start(history_of(state), begins_sentence);
    self().feed(state, context);
    state.unknown_words = 0;
    return state;
  }

  History history_;
  Spellings spellings_;

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace lmdecode::search
