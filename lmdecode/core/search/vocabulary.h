// A list of words as a trie of their letters.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "ngram/bits.h"
#include "search/scorer.h"

namespace lmdecode::search {

// A code point's rank in the vocabulary, from 1 for the commonest.
using Letter = uint32_t;
// Letters from this one on are rare: the trie and the spelling model take a slower or coarser path for them.
constexpr Letter kRareLetter = 31;

class Vocabulary {
 public:
  using NodeId = uint32_t;
  static constexpr NodeId kRoot = 0, kOutside = UINT32_MAX;
  static constexpr uint32_t kNoWord = UINT32_MAX;

  struct Node {
    uint32_t letters;  // bit l is set if letter l has a child, and bit kRareLetter if any rare letter has
    NodeId children;   // contiguous, in order of letter
    uint32_t word;     // its id, or kNoWord
    float best;        // the highest score of a word at or below this node
  };

  // `text` is the words, each followed by a zero. Empty ones are skipped. Of equal words, the one with the
  // highest score is kept.
  Vocabulary(std::u32string_view text, const std::vector<uint32_t>& ids, const std::vector<float>& scores);

  const Node& operator[](NodeId node) const { return nodes_[node]; }

  void prefetch_children(const Node& node) const { ngram::prefetch_memory(nodes_.data() + node.children); }

  NodeId child(NodeId parent, Letter letter) const {
    if (parent == kOutside) return kOutside;
    const Node& node = nodes_[parent];
    if (letter >= kRareLetter) return node.letters >> kRareLetter ? rare_child(parent, letter) : kOutside;
    const uint32_t bit = 1u << letter;
    return node.letters & bit ? node.children + count_bits(node.letters & (bit - 1)) : kOutside;
  }

  // A code point of no word is letter_count() + 1. kBreak stays, and so do the flags of unforeseen.h.
  Symbols letters(Symbols code_points) const;
  size_t letter_count() const { return letters_.size(); }

 private:
  struct Entry {
    std::u32string_view letters;
    uint32_t word;
    float score;
  };

  static uint32_t count_bits(uint32_t bits) {
    bits -= (bits >> 1) & 0x55555555;
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
  }

  void rank_letters(std::u32string_view text);
  void build(NodeId node, const Entry* first, const Entry* last, size_t depth);
  NodeId rare_child(NodeId parent, Letter letter) const;

  std::unordered_map<char32_t, Letter> letters_;
  std::vector<Node> nodes_;
  std::vector<Letter> incoming_;    // the letter that leads to each node
  std::vector<NodeId> after_last_;  // the end of each node's children
};

}  // namespace lmdecode::search
