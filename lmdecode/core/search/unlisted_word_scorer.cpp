// Without a word list there is no trie to look ahead in and no spelling to learn, so letters cost a flat
// rate.
#include "ngram/hashing.h"
#include "search/history.h"
#include "search/scorers.h"

namespace lmdecode::search {
namespace {

// Natural log. The first is about what a letter of an unknown English word costs under a spelling model.
constexpr float kLetterOfUnknownWord = -2.5f, kLetterAhead = -1.5f;

class UnlistedWordScorer final : public Scorer {
 public:
  UnlistedWordScorer(ModelPointer model, Spellings spellings)
      : history_(std::move(model)), spellings_(std::move(spellings)) {
    size_ = sizeof(State) + history_.size();
    close_headroom_ = 12;
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    State& state = *static_cast<State*>(memory) = {};
    history_.start(history_of(state), begins_sentence);
    feed(state, context);
    state.charged = 0;
    state.unknown_words = 0;
  }

  float append(void* state, Label label) const override {
    return feed(*static_cast<State*>(state), spellings_[label]);
  }

  float close(void* state, bool) const override { return end_word(*static_cast<State*>(state)); }

  float finish(void* memory, bool ends_sentence) const override {
    State& state = *static_cast<State*>(memory);
    const float gain = end_word(state);
    return ends_sentence ? gain + history_.end(history_of(state)) : gain;
  }

  uint64_t signature(const void* memory) const override {
    const State& state = *static_cast<const State*>(memory);
    return mix(History::signature(history_of(state)), ngram::hash_word(state.word()));
  }

  uint32_t unknown_words(const void* state) const override {
    return static_cast<const State*>(state)->unknown_words;
  }

 private:
  struct State {
    char bytes[64];  // a word that fills these counts as unknown
    uint32_t size, letters, unknown_words;
    float charged;

    std::string_view word() const { return {bytes, size}; }
  };

  float feed(State& state, const Symbols& bytes) const {
    float gain = 0;
    for (const Symbol byte : bytes) {
      if (byte == kBreak) {
        gain += end_word(state);
        continue;
      }
      if (state.size < sizeof state.bytes) state.bytes[state.size++] = static_cast<char>(byte);
      if ((byte & 0xc0) != 0x80) ++state.letters, state.charged += kLetterAhead, gain += kLetterAhead;
    }
    return gain;
  }

  float end_word(State& state) const {
    if (state.size == 0) return 0;
    const auto id = state.size < sizeof state.bytes ? history_.model().index(state.word()) : ngram::kUnknown;
    float gain = history_.advance(history_of(state), id) - state.charged;
    if (id == ngram::kUnknown) {
      gain += kLetterOfUnknownWord * static_cast<float>(state.letters + 1);
      ++state.unknown_words;
    }
    state.size = state.letters = 0;
    state.charged = 0;
    return gain;
  }

  History history_;
  Spellings spellings_;
};

}  // namespace

std::shared_ptr<Scorer> unlisted_word_scorer(ModelPointer model, Spellings spellings) {
  return std::make_shared<UnlistedWordScorer>(std::move(model), std::move(spellings));
}

}  // namespace lmdecode::search
