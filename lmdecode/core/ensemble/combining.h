// The slots of several recognisers, aligned and averaged into the emissions of one.
#pragma once

#include "ensemble/slots.h"

namespace lmdecode::ensemble {

// For each character, the one that a recogniser writes in its place: itself if it can, "r" for "ř", kNothing
// for a comma if it never punctuates. With no such character, it is kUnwritable.
using StandIns = std::vector<Character>;
constexpr Character kUnwritable = UINT32_MAX;

struct Opinion {
  const Slots* slots;
  const StandIns* stand_ins;
  double share;  // above 0
};

// Two recognisers place one character about `drift` apart, as a share of the input's length. In each mean of
// two, the probability of no character is multiplied by `nothing`.
Slots combine(const std::vector<Opinion>& opinions, double drift, float nothing);

// Compressed sparse rows of log-probabilities, as in search::SparseRows.
struct Frames {
  std::vector<int64_t> starts = {0};
  std::vector<uint32_t> columns;
  std::vector<float> logprobs;
};

// Each slot gets a frame near its place, and a blank frame after it, so that a doubled letter stays doubled.
// If there is no room for all, the emptiest are left out.
Frames frames_of(Slots slots, size_t frames);

}  // namespace lmdecode::ensemble
