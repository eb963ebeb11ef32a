// Bonuses for phrases, matched by an Aho-Corasick automaton over code points.
#pragma once

#include <string_view>

#include "search/key_table.h"
#include "search/scorer.h"

namespace lmdecode::search {

// A phrase earns its weight each time it completes. On the way it is promised a growing part of that, so that
// it stays in the beam; the promise is taken back if the text turns elsewhere.
class Hotwords final : public Scorer {
 public:
  // `phrases` has one for each weight, each followed by a zero. In them a space is a word boundary.
  Hotwords(std::u32string_view phrases, const std::vector<float>& weights, Spellings spellings);

  float promised(const void* state) const { return nodes_[static_cast<const State*>(state)->node].promise; }

  void start(void* state, const Symbols& context, bool begins_sentence) const override;
  float append(void* state, Label label) const override;
  float close(void* state, bool written) const override;
  float finish(void* state, bool ends_sentence) const override;
  uint64_t signature(const void* state) const override;

 private:
  struct State {
    uint32_t node, in_word;
  };
  struct Node {
    uint32_t fallback = 0;  // the longest proper suffix that begins a phrase
    float reward = 0, promise = 0;
  };

  static uint64_t edge(uint32_t node, Symbol symbol) { return uint64_t{node} << 32 | symbol; }
  uint32_t follow(uint32_t node, Symbol symbol) const;
  float step(State& state, Symbol symbol) const;

  std::vector<Node> nodes_;
  KeyTable edges_;
  Spellings spellings_;
};

}  // namespace lmdecode::search
