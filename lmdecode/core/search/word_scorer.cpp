// An unfinished word is charged the better of its best completion's unigram score and its cost as an unknown
// word. The true score replaces that when the word ends. An unknown word costs <unk> plus its spelling,
// within the limits of unforeseen.h.
#include "search/spelling.h"
#include "search/unforeseen.h"
#include "search/whole_word_scorer.h"

namespace lmdecode::search {
namespace {

std::vector<float> unigrams(const ngram::Model& model, const std::vector<ngram::WordId>& ids) {
  std::vector<float> scores;
  scores.reserve(ids.size());
  for (const ngram::WordId id : ids) scores.push_back(model.unigram(id) * kLn10);
  return scores;
}

struct WordState {
  Vocabulary::NodeId node = Vocabulary::kRoot;
  float spelled = 0;  // the cost of the unfinished word's letters
  float charged = 0;  // its look-ahead
  uint32_t past = 0;  // a hash of the n-gram state
  uint32_t unknown_words = 0;
  SpellingModel::Context letters = 0;
  Unforeseen unforeseen;
  uint8_t length = 0;  // in letters, up to the longest usual one
  // The least that beginning the word costs if it is unknown. A number's first digit pays for that itself.
  float entry = Unforeseen::kWord;
};

class WordScorer final : public WholeWordScorer<WordScorer, WordState> {
 public:
  WordScorer(ModelPointer model, std::u32string_view words, const std::vector<ngram::WordId>& ids,
             Spellings spellings)
      : WholeWordScorer(std::move(model), std::move(spellings)),
        vocabulary_(words, ids, unigrams(history_.model(), ids)),
        spelling_(words, vocabulary_),
        unknown_(history_.model().unigram(ngram::kUnknown) * kLn10) {
    for (Symbols& symbols : spellings_) symbols = vocabulary_.letters(symbols);
    close_headroom_ = 4;
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    WordState& state = start_after(memory, vocabulary_.letters(context), begins_sentence);
    state.past = hash_history(state);
  }

  void prefetch(const void* memory, Label, bool closes) const override {
    const WordState& state = *static_cast<const WordState*>(memory);
    if (!closes || state.node == Vocabulary::kOutside) return;
    const ngram::WordId id = vocabulary_[state.node].word;
    if (id != Vocabulary::kNoWord) history_.prefetch(history_of(state), id);
  }

  uint64_t signature(const void* memory) const override {
    const WordState& state = *static_cast<const WordState*>(memory);
    const uint32_t recent = state.letters + (state.length << 10) + (state.unforeseen.signature() << 18) +
                            ngram::load<uint32_t>(&state.entry);
    return (uint64_t{state.past + recent} << 32) + state.node;
  }

 private:
  friend WholeWordScorer;

  static uint32_t hash_history(const WordState& state) {
    return static_cast<uint32_t>(mix(History::signature(history_of(state)), 0));
  }

  float feed(WordState& state, const Symbols& letters) const {
    float gain = 0;
    for (const Letter letter : letters) gain += letter == kBreak ? end_word(state) : spell(state, letter);
    return gain;
  }

  float spell(WordState& state, Symbol symbol) const {
    const Letter letter = symbol & ~kKinds;
    const float limit = state.unforeseen.add(
        symbol, letter > vocabulary_.letter_count() ? spelling_.foreign() : Unforeseen::kNoLimit);
    if (symbol & kDigit) {
      if (state.node == Vocabulary::kRoot) state.entry = 0;
      state.spelled += limit;
      state.letters = 0;
    } else {
      state.spelled += std::max(spelling_.advance(state.letters, letter), limit);
      if (state.length < spelling_.longest_usual())
        ++state.length;
      else
        state.spelled += SpellingModel::kLetterOfLongWord;
    }
    state.node = vocabulary_.child(state.node, letter);
    float estimate = std::max(unknown_, state.entry) + state.spelled;
    if (state.node != Vocabulary::kOutside) {
      const Vocabulary::Node& node = vocabulary_[state.node];
      estimate = std::max(estimate, node.best);
      // The next letter is a few frames away, which is time enough to fetch memory.
      vocabulary_.prefetch_children(node);
    }
    const float gain = estimate - state.charged;
    state.charged = estimate;
    return gain;
  }

  float end_word(WordState& state) const {
    if (state.node == Vocabulary::kRoot) return 0;
    ngram::WordId id =
        state.node == Vocabulary::kOutside ? Vocabulary::kNoWord : vocabulary_[state.node].word;
    if (id == Vocabulary::kNoWord) id = ngram::kUnknown;
    const bool unknown = id == ngram::kUnknown, number = state.unforeseen.after_digit();
    float score = history_.advance(history_of(state), id);
    if (unknown) {
      score = std::max(score, state.entry) + state.spelled +
              (number ? Unforeseen::kNumberEnd : spelling_.advance(state.letters, SpellingModel::kEnd));
    } else if (number) {
      score = std::max(score, state.entry + state.spelled + Unforeseen::kNumberEnd);
    }
    const float gain = score - state.charged;
    state.unforeseen.add_space();
    state = {Vocabulary::kRoot,
             0,
             0,
             hash_history(state),
             state.unknown_words + unknown,
             0,
             state.unforeseen,
             0,
             unknown && !number ? Unforeseen::kNextWord : Unforeseen::kWord};
    return gain;
  }

  Vocabulary vocabulary_;
  SpellingModel spelling_;
  float unknown_;
};

}  // namespace

std::shared_ptr<Scorer> word_scorer(ModelPointer model, std::u32string_view words,
                                    const std::vector<ngram::WordId>& ids, Spellings spellings) {
  return std::make_shared<WordScorer>(std::move(model), words, ids, std::move(spellings));
}

}  // namespace lmdecode::search
