// Some units may yet be taken back: a space that turns out to trail the text, and a character that a
// combining mark turns into another. These are charged at once but held out of the n-gram state until the
// next unit.
#include <map>

#include "search/history.h"
#include "search/scorers.h"

namespace lmdecode::search {
namespace {

constexpr Symbol kNothing = kBreak;

class UnitScorer final : public Scorer {
 public:
  UnitScorer(ModelPointer model, Spellings spellings, Symbol space, bool tokens,
             const std::vector<std::array<Symbol, 3>>& compositions)
      : history_(std::move(model)), spellings_(std::move(spellings)), space_(space), tokens_(tokens) {
    for (const auto& [base, mark, composed] : compositions) {
      compositions_[{base, mark}] = composed;
      takes_marks_.resize(std::max<size_t>(takes_marks_.size(), base + size_t{1}));
      takes_marks_[base] = true;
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
    const float refund =
        state.held != kNothing && state.held == space_ ? -state.charged : (release(state), 0);
    return ends_sentence ? refund + history_.end(history_of(state)) : refund;
  }

  uint64_t signature(const void* memory) const override {
    const State& state = *static_cast<const State*>(memory);
    return History::signature(history_of(state)) + (uint64_t{state.held} << 32) + state.in_word;
  }

 private:
  struct State {
    Symbol held = kNothing;
    float charged = 0;  // for the held unit
    uint32_t in_word = false;
  };

  ngram::WordId id(Symbol symbol) const {
    return symbol < history_.model().vocabulary_size() ? symbol : ngram::kUnknown;
  }

  void release(State& state) const {
    if (state.held != kNothing) history_.advance(history_of(state), id(state.held));
    state.held = kNothing;
  }

  float hold(State& state, Symbol symbol) const {
    state.held = symbol;
    return state.charged = history_.peek(history_of(state), id(symbol));
  }

  float add_space(State& state) const {
    if (!state.in_word || space_ == kNothing) return 0;
    state.in_word = false;
    release(state);
    return hold(state, space_);
  }

  float add(State& state, Symbol symbol) const {
    state.in_word = true;
    if (state.held != kNothing && !compositions_.empty()) {
      if (const auto found = compositions_.find({state.held, symbol}); found != compositions_.end()) {
        const float refund = -state.charged;
        return refund + hold(state, found->second);
      }
    }
    release(state);
    if (symbol < takes_marks_.size() && takes_marks_[symbol]) return hold(state, symbol);
    return history_.advance(history_of(state), id(symbol));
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
  std::map<std::pair<Symbol, Symbol>, Symbol> compositions_;
  std::vector<bool> takes_marks_;
};

}  // namespace

std::shared_ptr<Scorer> unit_scorer(ModelPointer model, Spellings spellings, Symbol space, bool tokens,
                                    const std::vector<std::array<Symbol, 3>>& compositions) {
  return std::make_shared<UnitScorer>(std::move(model), std::move(spellings), space, tokens, compositions);
}

}  // namespace lmdecode::search
