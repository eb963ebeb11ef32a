// A line's emissions as the scan and the index see them: for each frame, the folded text that it may add.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "spotting/packed.h"

namespace lmdecode::spotting {

// Folded text is made of letters without case or accents, and of these three.
using Symbol = char32_t;
using Symbols = std::u32string;
constexpr Symbol kSpace = ' ', kHyphen = '-', kPunctuation = '.';

inline bool is_boundary(Symbol symbol) {
  return symbol == kSpace || symbol == kHyphen || symbol == kPunctuation;
}

// How one recogniser's emissions are read. Immutable, so threads share it.
class Folding {
 public:
  // `labels` has each label's folded text. In it, a byte that is only part of a character is U+DC00 plus the
  // byte, and `characters` folds what such bytes spell. Probabilities are raised to the power `sharpness`.
  // Lines that are read `leftwards` are turned round, so that one goes on in the next as in any other script.
  Folding(std::vector<Symbols> labels, std::unordered_map<uint32_t, Symbols> characters, double sharpness,
          bool leftwards);

  size_t width() const { return labels_.size(); }
  const Symbols& text(uint32_t label) const { return labels_[label]; }
  bool spells_bytes() const { return spells_bytes_; }
  bool leftwards() const { return leftwards_; }
  float weight(uint8_t cost) const { return weights_[cost]; }
  // The text with its bytes joined into folded characters. `pending` has the bytes of an unfinished
  // character, before the call and after it.
  Symbols assemble(const Symbols& text, std::string& pending) const;

 private:
  std::vector<Symbols> labels_;
  std::unordered_map<uint32_t, Symbols> characters_;
  bool spells_bytes_, leftwards_;
  std::array<float, 256> weights_;
};

struct Entry {
  uint32_t label;
  float probability;
  Symbol first;         // of the text, or a space
  const Symbols* text;  // empty only for the first bytes of a character
};

constexpr size_t kMostEntries = 255;

struct Frame {
  const Entry *first, *last;
  float blank;       // with the labels that write nothing
  float rest;        // of the labels that were pruned
  float best;        // the highest probability, the blank's included
  const Entry* top;  // the likeliest entry, or null if the blank is likelier

  const Entry* begin() const { return first; }
  const Entry* end() const { return last; }
};

// Reads one line after another, and keeps its memory between them.
class Lattice {
 public:
  explicit Lattice(const Folding& folding) : folding_(folding) {}

  // The result lasts until the next call.
  const std::vector<Frame>& read(std::string_view packed);

 private:
  void assemble_bytes();
  void turn_round(size_t entries);

  const Folding& folding_;
  std::vector<Entry> entries_;
  std::vector<Frame> frames_;
  std::deque<Symbols> texts_;  // those that are no label's own
};

}  // namespace lmdecode::spotting
