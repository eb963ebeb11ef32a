// A language's word list. A word costs the least of its own frequency, <unk> and its spelling under a
// character n-gram, and the frequencies of the words that it is compounded of. The list has no case, so
// capitals cost only where a word does not usually have them. An unfinished word carries a look-ahead, as in
// word_scorer.cpp.
#include <numeric>
#include <utility>

#include "search/history.h"
#include "search/scorers.h"
#include "search/unforeseen.h"
#include "search/vocabulary.h"

namespace lmdecode::search {
namespace {

// Prices are in natural log, and were chosen on German typescripts and the dev sets of LibriSpeech and
// Copiste.
constexpr float kNever = -1e30f;
// A misreading is an unknown word more often than a true text is, so those cost this much more than <unk>.
constexpr float kUnknownWord = -1.5f;
// The most that a letter of an unknown word costs, since names follow no language's rules.
constexpr float kUnlikelyLetter = -9, kForeignLetter = -6;
// A capital after a small letter, or a small letter after capitals; and a word's second capital.
constexpr float kOddCase = -4, kSecondCapital = -1;
// Joining two words, of at least so many letters, into a compound.
constexpr float kJoint = -3;
constexpr uint32_t kShortestPart = 3;
// Where the list holds the parts of words, joining them is free, and a part may be one syllable of two
// letters.
constexpr uint32_t kShortestMorpheme = 2;

// The last part of a word that is read as a compound.
struct Part {
  Vocabulary::NodeId node = Vocabulary::kOutside;
  float before = kNever;  // the price of the parts before it, and of the joints
  uint32_t length = 0;
};

struct ListState {
  Part whole = {Vocabulary::kRoot, 0, 0};
  Part parts[2];      // the likeliest
  float spelled = 0;  // the price of the word as an unknown one, so far
  float charged = 0;  // its look-ahead
  uint32_t unknown_words = 0;
  Unforeseen unforeseen;
  uint8_t capitals = 0;  // in a row, up to 2
};

class WordListScorer final : public Scorer {
 public:
  WordListScorer(std::u32string_view words, std::vector<float> scores, float unknown, ModelPointer spelling,
                 const std::vector<std::pair<Symbol, ngram::WordId>>& letter_ids, Spellings spellings,
                 bool morphemes)
      : vocabulary_(words, places(scores.size()), scores),
        scores_(std::move(scores)),
        unknown_(unknown + kUnknownWord),
        spelling_(std::move(spelling)),
        ids_(vocabulary_.letter_count() + 2, ngram::kUnknown),
        spellings_(std::move(spellings)),
        joint_(morphemes ? 0 : kJoint),
        shortest_part_(morphemes ? kShortestMorpheme : kShortestPart) {
    for (const auto& [code, id] : letter_ids) ids_[vocabulary_.letters({code})[0]] = id;
    ids_.back() = ngram::kUnknown;
    for (Symbols& symbols : spellings_) symbols = vocabulary_.letters(symbols);
    size_ = sizeof(ListState) + spelling_.size();
    close_headroom_ = 1;
    append_headroom_ = 1;
    reads_words_ = true;
  }

  void start(void* memory, const Symbols& context, bool) const override {
    ListState& state = *static_cast<ListState*>(memory) = {};
    spelling_.start(history_of(state), true);
    feed(state, vocabulary_.letters(context));
    state.unknown_words = 0;
  }

  float append(void* state, Label label) const override {
    return feed(*static_cast<ListState*>(state), spellings_[label]);
  }

  float close(void* state, bool) const override { return end_word(*static_cast<ListState*>(state)); }
  float finish(void* state, bool) const override { return end_word(*static_cast<ListState*>(state)); }

  // The prices so far are left out. They could only change which way of reading the word wins.
  uint64_t signature(const void* memory) const override {
    const ListState& state = *static_cast<const ListState*>(memory);
    const uint64_t nodes = uint64_t{state.whole.node} << 32 | state.parts[0].node;
    const uint32_t recent = state.unforeseen.signature() << 2 | state.capitals;
    return mix(mix(mix(History::signature(history_of(state)), 0), nodes), recent);
  }

  uint32_t unknown_words(const void* state) const override {
    return static_cast<const ListState*>(state)->unknown_words;
  }

 private:
  static std::vector<uint32_t> places(size_t count) {
    std::vector<uint32_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  float feed(ListState& state, const Symbols& letters) const {
    float gain = 0;
    for (const Symbol letter : letters) gain += letter == kBreak ? end_word(state) : spell(state, letter);
    return gain;
  }

  // The price of the word if it ends with this part, and the best that it can come to if it goes on.
  float ended(const Part& part) const {
    if (part.node == Vocabulary::kOutside || vocabulary_[part.node].word == Vocabulary::kNoWord)
      return kNever;
    return part.before + scores_[vocabulary_[part.node].word];
  }
  float hoped(const Part& part) const {
    return part.node == Vocabulary::kOutside ? kNever : part.before + vocabulary_[part.node].best;
  }
  float ended_long(const Part& part) const { return part.length >= shortest_part_ ? ended(part) : kNever; }

  void grow(Part& part, Letter letter) const {
    part.node = vocabulary_.child(part.node, letter), ++part.length;
  }

  void follow_parts(ListState& state, Letter letter) const {
    auto& [first, second] = state.parts;
    const float before = std::max({ended_long(state.whole), ended_long(first), ended_long(second)});
    Part fresh = {before > kNever ? Vocabulary::kRoot : Vocabulary::kOutside, before + joint_, 0};
    for (Part* part : {&state.whole, &first, &second, &fresh}) grow(*part, letter);
    if (hoped(second) > hoped(first)) std::swap(first, second);
    if (hoped(fresh) > hoped(second)) second = fresh;
    if (hoped(second) > hoped(first)) std::swap(first, second);
  }

  float case_price(ListState& state, Symbol symbol) const {
    if (!(symbol & (kCapital | kSmall))) return 0;
    const bool capital = symbol & kCapital;
    const bool odd = capital ? state.whole.length > 0 && state.capitals == 0 : state.capitals == 2;
    const bool second = capital && state.capitals == 1;
    state.capitals = capital ? std::min(state.capitals + 1, 2) : 0;
    return odd ? kOddCase : second ? kSecondCapital : 0;
  }

  float spell(ListState& state, Symbol symbol) const {
    const Letter letter = symbol & ~kKinds;
    const bool foreign = ids_[letter] == ngram::kUnknown;
    const float limit = state.unforeseen.add(symbol, foreign ? kForeignLetter : Unforeseen::kNoLimit);
    const float shape = case_price(state, symbol);
    if (state.whole.length == 0 && !(symbol & kDigit)) state.spelled = unknown_;
    if (symbol & kDigit) {
      state.spelled += limit;
      spelling_.start(history_of(state), false);
    } else {
      state.spelled += std::max({spelling_.advance(history_of(state), ids_[letter]), kUnlikelyLetter, limit});
    }
    follow_parts(state, letter);
    const float estimate = std::max({state.spelled, hoped(state.whole), hoped(state.parts[0])});
    return shape + estimate - std::exchange(state.charged, estimate);
  }

  float end_word(ListState& state) const {
    if (state.whole.length == 0) return 0;
    const bool number = state.unforeseen.after_digit();
    const float ending =
        number ? Unforeseen::kNumberEnd : std::max(spelling_.end(history_of(state)), kUnlikelyLetter);
    const float listed = ended(state.whole);
    const float score =
        std::max({listed, ended_long(state.parts[0]), ended_long(state.parts[1]), state.spelled + ending});
    const float gain = score - state.charged;
    ListState next;
    next.unknown_words = state.unknown_words + (listed == kNever);
    next.unforeseen = state.unforeseen;
    next.unforeseen.add_space();
    state = next;
    spelling_.start(history_of(state), true);
    return gain;
  }

  Vocabulary vocabulary_;
  std::vector<float> scores_;
  float unknown_;
  History spelling_;
  std::vector<ngram::WordId> ids_;  // the spelling model's, by letter
  Spellings spellings_;
  float joint_;
  uint32_t shortest_part_;
};

}  // namespace

std::shared_ptr<Scorer> word_list_scorer(std::u32string_view words, std::vector<float> scores, float unknown,
                                         ModelPointer spelling,
                                         const std::vector<std::pair<Symbol, ngram::WordId>>& letter_ids,
                                         Spellings spellings, bool morphemes) {
  return std::make_shared<WordListScorer>(words, std::move(scores), unknown, std::move(spelling), letter_ids,
                                          std::move(spellings), morphemes);
}

}  // namespace lmdecode::search
