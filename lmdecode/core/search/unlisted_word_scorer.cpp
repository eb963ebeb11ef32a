// Without a word list there is no trie to look ahead in and no spelling to learn, so letters cost a flat
// rate.
#include "ngram/hashing.h"
#include "search/whole_word_scorer.h"

namespace lmdecode::search {
namespace {

// Natural log. The first is about what a letter of an unknown English word costs under a spelling model.
constexpr float kLetterOfUnknownWord = -2.5f, kLetterAhead = -1.5f;

struct UnlistedWord {
  char bytes[64];  // a word that fills these counts as unknown
  uint32_t size, letters, unknown_words;
  float charged;

  std::string_view word() const { return {bytes, size}; }
};

class UnlistedWordScorer final : public WholeWordScorer<UnlistedWordScorer, UnlistedWord> {
 public:
  UnlistedWordScorer(ModelPointer model, Spellings spellings)
      : WholeWordScorer(std::move(model), std::move(spellings)) {
    close_headroom_ = 12;
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    start_after(memory, context, begins_sentence);
  }

  uint64_t signature(const void* memory) const override {
    const UnlistedWord& state = *static_cast<const UnlistedWord*>(memory);
    return mix(History::signature(history_of(state)), ngram::hash_word(state.word()));
  }

 private:
  friend WholeWordScorer;

  float feed(UnlistedWord& state, const Symbols& bytes) const {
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

  float end_word(UnlistedWord& state) const {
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
};

}  // namespace

std::shared_ptr<Scorer> unlisted_word_scorer(ModelPointer model, Spellings spellings) {
  return std::make_shared<UnlistedWordScorer>(std::move(model), std::move(spellings));
}

}  // namespace lmdecode::search
