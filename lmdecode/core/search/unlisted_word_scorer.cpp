// Without a word list there is no trie to look ahead in and no spelling to learn, so letters cost a flat
// rate.
#include "ngram/hashing.h"
#include "search/unforeseen.h"
#include "search/whole_word_scorer.h"

namespace lmdecode::search {
namespace {

// Natural log. The first is about what a letter of an unknown English word costs under a spelling model.
constexpr float kLetterOfUnknownWord = -1.8f, kLetterAhead = -1.5f;

struct UnlistedWord {
  char bytes[64];  // a word that fills these counts as unknown
  uint32_t size, unknown_words;
  float spelled, charged;
  Unforeseen unforeseen;
  float entry = Unforeseen::kWord;  // as in word_scorer.cpp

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
    const uint64_t recent =
        uint64_t{ngram::load<uint32_t>(&state.entry)} << 32 | state.unforeseen.signature();
    return mix(mix(History::signature(history_of(state)), recent), ngram::hash_word(state.word()));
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
      if (state.size == 0 && byte & kDigit) state.entry = 0;
      if (state.size < sizeof state.bytes) state.bytes[state.size++] = static_cast<char>(byte);
      if ((byte & 0xc0) == 0x80) continue;
      const float limit = state.unforeseen.add(byte, Unforeseen::kNoLimit);
      state.spelled += byte & kDigit ? limit : kLetterOfUnknownWord;
      state.charged += kLetterAhead, gain += kLetterAhead;
    }
    return gain;
  }

  float end_word(UnlistedWord& state) const {
    if (state.size == 0) return 0;
    const auto id = state.size < sizeof state.bytes ? history_.model().index(state.word()) : ngram::kUnknown;
    const bool unknown = id == ngram::kUnknown, number = state.unforeseen.after_digit();
    const float spelled = state.spelled + (number ? Unforeseen::kNumberEnd : kLetterOfUnknownWord);
    float score = history_.advance(history_of(state), id);
    if (unknown) {
      score = std::max(score, state.entry) + spelled;
    } else if (number) {
      score = std::max(score, state.entry + spelled);
    }
    const float gain = score - state.charged;
    state.unforeseen.add_space();
    state.entry = unknown && !number ? Unforeseen::kNextWord : Unforeseen::kWord;
    state.unknown_words += unknown;
    state.size = 0;
    state.spelled = state.charged = 0;
    return gain;
  }
};

}  // namespace

std::shared_ptr<Scorer> unlisted_word_scorer(ModelPointer model, Spellings spellings) {
  return std::make_shared<UnlistedWordScorer>(std::move(model), std::move(spellings));
}

}  // namespace lmdecode::search
