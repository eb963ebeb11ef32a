// Emissions as a row of slots, each of which holds one character or none. This is a confusion network. It has
// neither the frame rate nor the labels of its recogniser, so those of two recognisers can be compared.
#pragma once

#include <cstdint>
#include <vector>

#include "search/softmax.h"

namespace lmdecode::ensemble {

// A column of the combined emissions.
using Character = uint32_t;
// Those of the blank and of the space.
constexpr Character kNothing = 0, kSpace = 1;

struct Choice {
  Character character;
  float probability;
};

struct Slot {
  std::vector<Choice> choices;  // by rising character; they sum to 1, and the first is kNothing
  float place;                  // from 0 at the start of the input to 1 at its end
};

using Slots = std::vector<Slot>;
// The characters of each label. The blank and other silent labels have none.
using Spellings = std::vector<std::vector<Character>>;

// What one recogniser made of one input.
struct Reading {
  Slots slots;
  // By its own account: how many characters there are, and how many of its likeliest labels are wrong.
  // A word piece counts once, since its rivals are often other ways to spell the same word.
  double length = 0, errors = 0;
};

Reading read(const search::SparseRows& rows, size_t frames, const Spellings& spellings);

// Adds to the probability of a character, and keeps the order.
void add(std::vector<Choice>& choices, Character character, float probability);

}  // namespace lmdecode::ensemble
