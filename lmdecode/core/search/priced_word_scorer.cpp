// A word n-gram as other decoders score it: every word costs what the model says, and an unknown one a fixed
// amount more. An unfinished word carries a look-ahead, as in word_scorer.cpp.
#include "search/spelling.h"
#include "search/unforeseen.h"
#include "search/whole_word_scorer.h"

namespace lmdecode::search {
namespace {

struct PricedWord {
  Vocabulary::NodeId node = Vocabulary::kRoot;
  float charged = 0;    // the unfinished word's look-ahead
  uint32_t length = 0;  // in letters
  uint32_t unknown_words = 0;
  // As in word_scorer.cpp, for a price that allows for the spelling. Only a word after another unknown
  // one has a limit to its entry.
  float entry = Unforeseen::kNoLimit, spelled = 0;
  SpellingModel::Context letters = 0;
  Unforeseen unforeseen = {};
};

std::vector<float> look_aheads(const ngram::Model& model, const std::vector<ngram::WordId>& ids,
                               float price) {
  std::vector<float> scores;
  scores.reserve(ids.size());
  for (const ngram::WordId id : ids)
    scores.push_back(model.unigram(id & ~kUnlisted) * kLn10 + (id & kUnlisted ? price : 0));
  return scores;
}

class PricedWordScorer final : public WholeWordScorer<PricedWordScorer, PricedWord> {
 public:
  PricedWordScorer(ModelPointer model, std::u32string_view words, const std::vector<ngram::WordId>& ids,
                   Spellings spellings, Price price)
      : WholeWordScorer(std::move(model), std::move(spellings)),
        vocabulary_(words, ids, look_aheads(history_.model(), ids, price.unknown)),
        unknown_(history_.model().unigram(ngram::kUnknown) * kLn10),
        price_(price) {
    if (price.spelled) spelling_.emplace(words, vocabulary_);
    for (Symbols& symbols : spellings_) symbols = vocabulary_.letters(symbols);
    close_headroom_ = 4;
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    start_after(memory, vocabulary_.letters(context), begins_sentence).entry = Unforeseen::kNoLimit;
  }

  void prefetch(const void* memory, Label, bool closes) const override {
    const PricedWord& state = *static_cast<const PricedWord*>(memory);
    if (!closes) return;
    if (const ngram::WordId id = word(state); id != Vocabulary::kNoWord)
      history_.prefetch(history_of(state), id & ~kUnlisted);
  }

  uint64_t signature(const void* memory) const override {
    const PricedWord& state = *static_cast<const PricedWord*>(memory);
    const uint64_t known = mix(mix(History::signature(history_of(state)), 0), state.node);
    if (!spelling_ && !price_.span) return known;
    const uint32_t recent =
        state.letters + (state.unforeseen.signature() << 16) + ngram::load<uint32_t>(&state.entry);
    return mix(known, uint64_t{recent} << 32 | state.length);
  }

 private:
  friend WholeWordScorer;

  ngram::WordId word(const PricedWord& state) const {
    return state.node == Vocabulary::kOutside ? Vocabulary::kNoWord : vocabulary_[state.node].word;
  }

  // The score of the unfinished word if it is unknown, given those of <unk> and of its letters.
  float as_unknown(const PricedWord& state, float logprob, float spelled) const {
    const float times = price_.span ? std::max(1.0f * state.length / price_.span, 1.0f) : 1;
    const float fixed = logprob + price_.unknown * times;
    return spelling_ ? std::max(fixed, std::max(logprob, state.entry) + spelled + *price_.spelled) : fixed;
  }

  float feed(PricedWord& state, const Symbols& letters) const {
    float gain = 0;
    for (const Letter letter : letters) gain += letter == kBreak ? end_word(state) : spell(state, letter);
    return gain;
  }

  float spell(PricedWord& state, Letter letter) const {
    if (spelling_) {
      const bool foreign = letter > vocabulary_.letter_count();
      const float limit = state.unforeseen.add(0, foreign ? spelling_->foreign() : Unforeseen::kNoLimit);
      state.spelled += std::max(spelling_->advance(state.letters, letter), limit);
      if (state.length >= spelling_->longest_usual()) state.spelled += SpellingModel::kLetterOfLongWord;
    }
    ++state.length;
    state.node = vocabulary_.child(state.node, letter);
    float estimate = as_unknown(state, unknown_, state.spelled);
    if (state.node != Vocabulary::kOutside) {
      estimate = std::max(estimate, vocabulary_[state.node].best);
      vocabulary_.prefetch_children(vocabulary_[state.node]);
    }
    const float gain = estimate - state.charged;
    state.charged = estimate;
    return gain;
  }

  float end_word(PricedWord& state) const {
    if (state.node == Vocabulary::kRoot) return 0;
    const ngram::WordId id = word(state);
    const bool unknown = id == Vocabulary::kNoWord;
    const float logprob = history_.advance(history_of(state), unknown ? ngram::kUnknown : id & ~kUnlisted);
    if (unknown && spelling_) state.spelled += spelling_->advance(state.letters, SpellingModel::kEnd);
    const float score =
        unknown ? as_unknown(state, logprob, state.spelled) : logprob + (id & kUnlisted ? price_.unknown : 0);
    const float gain = score - state.charged;
    state.unforeseen.add_space();
    const float entry = unknown ? Unforeseen::kNextWord : Unforeseen::kNoLimit;
    state = {Vocabulary::kRoot, 0, 0, state.unknown_words + unknown, entry, 0, 0, state.unforeseen};
    return gain;
  }

  Vocabulary vocabulary_;
  std::optional<SpellingModel> spelling_;
  float unknown_;
  Price price_;
};

}  // namespace

std::shared_ptr<Scorer> priced_word_scorer(ModelPointer model, std::u32string_view words,
                                           const std::vector<ngram::WordId>& ids, Spellings spellings,
                                           Price price) {
  return std::make_shared<PricedWordScorer>(std::move(model), words, ids, std::move(spellings), price);
}

}  // namespace lmdecode::search
