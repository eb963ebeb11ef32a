// Some units may yet be taken back: a space that turns out to trail the text, and a character that a
// combining mark turns into another. These are charged at once but held out of the n-gram state until the
// next unit. Digits, and units that the model lacks, are priced within the limits of unforeseen.h.
#include <map>
#include <utility>

#include "search/history.h"
#include "search/scorers.h"
#include "search/unforeseen.h"

namespace lmdecode::search {
namespace {

constexpr Symbol kNothing = kBreak;

// A unit that the model lacks costs at most a fixed amount more than a typical one does without context.
float foreign_price(const ngram::Model& model) {
  constexpr float kSurcharge = 8;
  float mean = 0;
  for (ngram::WordId id = 0; id < model.vocabulary_size(); ++id) {
    const float logprob = std::min(model.unigram(id) * kLn10, 0.0f);
    mean += std::exp(logprob) * logprob;
  }
  return mean - kSurcharge;
}

class UnitScorer final : public Scorer {
 public:
  UnitScorer(ModelPointer model, Spellings spellings, Symbol space, bool tokens,
             const std::vector<std::array<Symbol, 3>>& compositions, bool limited)
      : history_(std::move(model)),
        spellings_(std::move(spellings)),
        space_(space),
        tokens_(tokens),
        foreign_(limited ? foreign_price(history_.model()) : Unforeseen::kNoLimit) {
    for (const auto& [base, mark, composed] : compositions) {
      compositions_[{base, mark}] = composed;
      takes_marks_.resize(std::max<size_t>(takes_marks_.size(), base + size_t{1}));
      takes_marks_[base] = true;
    }
    hopes_.assign(takes_marks_.size(), foreign_);
    // A longer part is listed after the one that it grows from.
    for (auto step = compositions.rbegin(); step != compositions.rend(); ++step) {
      const Symbol base = (*step)[0], composed = (*step)[2];
      const float own = is_part(composed) ? hopes_[composed] : history_.model().unigram(id(composed)) * kLn10;
      hopes_[base] = std::max(hopes_[base], own);
    }
    size_ = sizeof(State) + history_.size();
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    State& state = *static_cast<State*>(memory) = {};
    history_.start(history_of(state), begins_sentence);
    feed(state, context);
    release(state);
  }

  float append(void* state, Label label) const override {
    return feed(*static_cast<State*>(state), spellings_[label]);
  }

  float close(void* state, bool written) const override {
    return written || !tokens_ ? add_space(*static_cast<State*>(state)) : 0;
  }

  float finish(void* memory, bool ends_sentence) const override {
    State& state = *static_cast<State*>(memory);
    const float refund = state.held != kNothing && state.held == space_ ? -state.charged : release(state);
    return ends_sentence ? refund + history_.end(history_of(state)) : refund;
  }

  void prefetch(const void* memory, Label label, bool closes) const override {
    const State& state = *static_cast<const State*>(memory);
    if (state.held != kNothing || (!closes && spellings_[label].empty())) return;
    history_.prefetch(history_of(state), id(closes ? space_ : spellings_[label][0] & ~kKinds));
  }

  uint64_t signature(const void* memory) const override {
    const State& state = *static_cast<const State*>(memory);
    return History::signature(history_of(state)) + (uint64_t{state.held} << 32) +
           mix(state.unforeseen.signature(), state.in_word << 8);
  }

 private:
  struct State {
    Symbol held = kNothing;
    float charged = 0;  // for the held unit
    Unforeseen unforeseen;
    uint8_t in_word = false;
  };

  ngram::WordId id(Symbol symbol) const {
    return symbol < history_.model().vocabulary_size() ? symbol : ngram::kUnknown;
  }

  // Whether it only begins characters, as an initial jamo does. Until it is released or completed, it is
  // charged as the likeliest of those; as an unknown unit it would fall out of the beam.
  bool is_part(Symbol symbol) const {
    return symbol < takes_marks_.size() && symbol >= history_.model().vocabulary_size() &&
           takes_marks_[symbol];
  }

  float least(State& state, Symbol flagged) const {
    const bool unknown = id(flagged & ~kKinds) == ngram::kUnknown;
    return state.unforeseen.add(flagged, unknown ? foreign_ : Unforeseen::kNoLimit);
  }

  float release(State& state) const {
    if (state.held == kNothing) return 0;
    const Symbol held = std::exchange(state.held, kNothing);
    const float logprob = history_.advance(history_of(state), id(held));
    return is_part(held) ? std::max(logprob, least(state, held)) - state.charged : 0;
  }

  float hold(State& state, Symbol symbol, float limit = Unforeseen::kNoLimit) const {
    state.held = symbol;
    if (is_part(symbol)) return state.charged = hopes_[symbol];
    return state.charged = std::max(history_.peek(history_of(state), id(symbol)), limit);
  }

  float add_space(State& state) const {
    const float owed = is_part(state.held) ? release(state) : 0;
    state.unforeseen.add_space();
    if (!state.in_word || space_ == kNothing) return owed;
    state.in_word = false;
    release(state);
    return owed + hold(state, space_);
  }

  float add(State& state, Symbol flagged) const {
    const Symbol symbol = flagged & ~kKinds;
    state.in_word = true;
    if (state.held != kNothing && !compositions_.empty()) {
      if (const auto found = compositions_.find({state.held, symbol}); found != compositions_.end()) {
        const float refund = -state.charged;
        const bool completes = is_part(state.held) && !is_part(found->second);
        return refund +
               hold(state, found->second, completes ? least(state, found->second) : Unforeseen::kNoLimit);
      }
    }
    const float owed = release(state);
    if (symbol < takes_marks_.size() && takes_marks_[symbol]) {
      return owed + hold(state, symbol, is_part(symbol) ? 0 : least(state, flagged));
    }
    const float limit = least(state, flagged);
    return owed + std::max(history_.advance(history_of(state), id(symbol)), limit);
  }

  float feed(State& state, const Symbols& symbols) const {
    float gain = 0;
    for (const Symbol symbol : symbols) gain += symbol == kBreak ? add_space(state) : add(state, symbol);
    return gain;
  }

  History history_;
  Spellings spellings_;
  Symbol space_;
  bool tokens_;
  float foreign_;
  std::map<std::pair<Symbol, Symbol>, Symbol> compositions_;
  std::vector<bool> takes_marks_;
  std::vector<float> hopes_;  // by part
};

}  // namespace

std::shared_ptr<Scorer> unit_scorer(ModelPointer model, Spellings spellings, Symbol space, bool tokens,
                                    const std::vector<std::array<Symbol, 3>>& compositions, bool limited) {
  return std::make_shared<UnitScorer>(std::move(model), std::move(spellings), space, tokens, compositions,
                                      limited);
}

}  // namespace lmdecode::search
