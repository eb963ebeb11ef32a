#include "search/hotwords.h"

#include <algorithm>
#include <bitset>

#include "search/numbers.h"

namespace lmdecode::search {
namespace {

// About half a second of speech, in which a delayed LM has been asked about the phrase.
constexpr uint16_t kLoanSymbols = 8;

}  // namespace

Hotwords::Hotwords(std::u32string_view text, const std::vector<float>& weights, Spellings spellings,
                   float lending)
    : nodes_(1), spellings_(std::move(spellings)), lending_(lending) {
  size_ = sizeof(State);
  struct Phrase {
    std::u32string_view text;
    float weight;
    uint32_t node, key;
  };
  std::vector<Phrase> phrases;
  for (const float weight : weights) {
    const size_t length = text.find(U'\0');
    if (length == text.npos) break;
    if (length > 0) phrases.push_back({text.substr(0, length), weight, 0, 0});
    text.remove_prefix(length + 1);
  }

  // All phrases grow together, a symbol at a time, so a node's fallback exists before the node does.
  for (size_t depth = 0; !phrases.empty(); ++depth) {
    for (Phrase& phrase : phrases)
      phrase.key = key_of(phrase.text[depth] == U' ' ? kBreak : phrase.text[depth]);
    for (auto first = phrases.begin(), last = first; first != phrases.end(); first = last) {
      last =
          std::find_if(first, phrases.end(), [&](const Phrase& other) { return other.node != first->node; });
      std::sort(first, last, [](const Phrase& a, const Phrase& b) { return a.key < b.key; });
    }
    size_t left = 0;
    for (Phrase phrase : phrases) {
      if (Node& parent = nodes_[phrase.node]; parent.children == 0 || nodes_.back().key != phrase.key) {
        const uint32_t fallback = depth ? follow(parent.fallback, phrase.key) : 0;
        if (parent.children++ == 0) parent.first_child = static_cast<uint32_t>(nodes_.size());
        parent.buckets |= 1u << (phrase.key >> 27);
        nodes_.push_back({phrase.key, fallback});
      }
      phrase.node = static_cast<uint32_t>(nodes_.size() - 1);
      Node& node = nodes_[phrase.node];
      const size_t lead = phrase.text[0] == U' ';
      const float share =
          lending * phrase.weight / static_cast<float>(std::max<size_t>(phrase.text.size() - lead, 1));
      close_headroom_ = std::max(close_headroom_, share);
      if (depth + 1 == phrase.text.size()) {
        node.reward = phrase.weight;
      } else {
        node.promise = std::max(node.promise, share * static_cast<float>(depth + 1 - lead));
        phrases[left++] = phrase;
      }
    }
    phrases.resize(left);
  }
  for (size_t i = 1; i < nodes_.size(); ++i) {
    nodes_[i].reward += nodes_[nodes_[i].fallback].reward;
    nodes_[i].promise = std::max(nodes_[i].promise, nodes_[nodes_[i].fallback].promise);
  }
  for (const Symbols& symbols : spellings_) {
    const auto length = static_cast<float>(std::min<size_t>(symbols.size(), 4));
    append_headroom_ = std::max(append_headroom_, close_headroom_ * length);
  }
}

uint32_t Hotwords::follow(uint32_t from, uint32_t key) const {
  const uint32_t bucket = 1u << (key >> 27);
  for (;; from = nodes_[from].fallback) {
    if (const Node& node = nodes_[from]; node.buckets & bucket) {
      const Node* const first = &nodes_[node.first_child];
      const Node* const last = first + node.children;
      // Each earlier bucket holds at least one child, and usually just one.
      const Node* child = first + std::bitset<32>(node.buckets & (bucket - 1)).count();
      if (child->key < key)
        child = std::partition_point(child, last, [&](const Node& n) { return n.key < key; });
      if (child != last && child->key == key) return static_cast<uint32_t>(child - nodes_.data());
    }
    if (from == 0) return 0;
  }
}

float Hotwords::step(State& state, Symbol symbol) const {
  if (symbol == kBreak && !state.in_word) return 0;
  const float before = promised(&state);
  state.node = follow(state.node, key_of(symbol));
  state.in_word = symbol != kBreak;
  const float reward = nodes_[state.node].reward;
  if (reward > 0 && lending_ > 1) {
    state.loan = (lending_ - 1) * reward, state.left = kLoanSymbols;
  } else if (state.left && --state.left == 0) {
    state.loan = 0;
  }
  return reward + promised(&state) - before;
}

void Hotwords::start(void* state, const Symbols&, bool) const {
  *static_cast<State*>(state) = {follow(0, key_of(kBreak))};
}

float Hotwords::append(void* state, Label label) const {
  float gain = 0;
  for (const Symbol symbol : spellings_[label]) gain += step(*static_cast<State*>(state), symbol);
  return gain;
}

float Hotwords::close(void* state, bool) const { return step(*static_cast<State*>(state), kBreak); }

float Hotwords::finish(void* state, bool) const {
  const float gain = close(state, false);
  const float promise = promised(state);
  *static_cast<State*>(state) = {};
  return gain - promise;
}

uint64_t Hotwords::signature(const void* memory) const {
  const State& state = *static_cast<const State*>(memory);
  return (uint64_t{state.node} << 32 | state.left << 1 | state.in_word) +
         mix(ngram::load<uint32_t>(&state.loan), 0);
}

}  // namespace lmdecode::search
