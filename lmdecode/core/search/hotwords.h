// Bonuses for phrases, matched by an Aho-Corasick automaton over code points.
#pragma once

#include <string_view>

#include "search/scorer.h"

namespace lmdecode::search {

// A phrase earns its weight each time it completes. On the way it is promised a growing part of that, so that
// it stays in the beam; the promise is taken back if the text turns elsewhere.
class Hotwords final : public Scorer {
 public:
  // `phrases` has one for each weight, each followed by a zero. In them a space is a word boundary. The
  // promise grows to `lending` times the weight, and the excess stays for a few symbols after the phrase.
  Hotwords(std::u32string_view phrases, const std::vector<float>& weights, Spellings spellings,
           float lending = 1);

  float promised(const void* memory) const override {
    const State& state = *static_cast<const State*>(memory);
    return nodes_[state.node].promise + state.loan;
  }

  void start(void* state, const Symbols& context, bool begins_sentence) const override;
  float append(void* state, Label label) const override;
  float close(void* state, bool written) const override;
  float finish(void* state, bool ends_sentence) const override;
  uint64_t signature(const void* state) const override;

 private:
  struct State {
    uint32_t node = 0;
    float loan = 0;     // what the last complete phrase was promised beyond its weight
    uint16_t left = 0;  // the symbols until that is taken back
    bool in_word = false;
  };
  // Nodes lie in order of depth, so the few that most text visits stay in the cache. A node's children lie
  // together, in order of their keys.
  struct Node {
    uint32_t key = 0;       // of the symbol that leads here
    uint32_t fallback = 0;  // the longest proper suffix that begins a phrase
    uint32_t first_child = 0, children = 0;
    uint32_t buckets = 0;  // bit b is set if a child's key begins with the five bits b
    float reward = 0, promise = 0;
  };

  // The symbol with its low five bits first. Within one small alphabet those differ.
  static uint32_t key_of(Symbol symbol) { return symbol << 27 | symbol >> 5; }
  uint32_t follow(uint32_t from, uint32_t key) const;
  float step(State& state, Symbol symbol) const;

  std::vector<Node> nodes_;
  Spellings spellings_;
  float lending_;
};

}  // namespace lmdecode::search
