#include "search/numbers.h"
#include "search/scorers.h"
#include "search/vocabulary.h"

namespace lmdecode::search {
namespace {

constexpr float kForbidden = -std::numeric_limits<float>::infinity();

class LexiconScorer final : public Scorer {
 public:
  LexiconScorer(std::u32string_view words, size_t count, Spellings spellings)
      : vocabulary_(words, std::vector<uint32_t>(count), std::vector<float>(count)),
        spellings_(std::move(spellings)) {
    for (Symbols& symbols : spellings_) symbols = vocabulary_.letters(symbols);
    size_ = sizeof(State);
    reads_words_ = true;
  }

  void start(void* memory, const Symbols& context, bool) const override {
    State& node = *static_cast<State*>(memory) = Vocabulary::kRoot;
    for (const Letter letter : vocabulary_.letters(context)) {
      node = letter == kBreak ? Vocabulary::kRoot : vocabulary_.child(node, letter);
    }
    if (node == Vocabulary::kOutside) node = Vocabulary::kRoot;
  }

  float append(void* memory, Label label) const override {
    State& node = *static_cast<State*>(memory);
    for (const Letter letter : spellings_[label]) {
      if (letter != kBreak) {
        node = vocabulary_.child(node, letter);
      } else if (close(memory, false) == kForbidden) {
        return kForbidden;
      }
    }
    return node == Vocabulary::kOutside ? kForbidden : 0;
  }

  float close(void* memory, bool) const override {
    State& node = *static_cast<State*>(memory);
    const bool allowed = node == Vocabulary::kRoot ||
                         (node != Vocabulary::kOutside && vocabulary_[node].word != Vocabulary::kNoWord);
    node = Vocabulary::kRoot;
    return allowed ? 0 : kForbidden;
  }

  float finish(void* state, bool) const override { return close(state, false); }

  uint64_t signature(const void* state) const override { return *static_cast<const State*>(state); }

 private:
  using State = Vocabulary::NodeId;

  Vocabulary vocabulary_;
  Spellings spellings_;
};

}  // namespace

std::shared_ptr<Scorer> lexicon_scorer(std::u32string_view words, Spellings spellings) {
  return std::make_shared<LexiconScorer>(words, std::count(words.begin(), words.end(), U'\0'),
                                         std::move(spellings));
}

}  // namespace lmdecode::search
