// Forced alignment: CTC over a graph of all the ways in which labels spell one text.
#pragma once

#include <array>

#include "search/search.h"

namespace lmdecode::search {

struct Alignment {
  std::vector<Token> tokens;  // of the best path
  double score;               // the sum over all paths; kImpossible if there is none
};

// Each edge is (from, to, label), with from <= to, in order of `to`. Paths run from node 0 to one of the last
// two nodes. `emissions` are float32 log-probabilities, and `blank` is the column of all silent labels
// together.
Alignment align(const Emissions& emissions, Label blank, const std::vector<std::array<uint32_t, 3>>& edges,
                uint32_t nodes, const Poll& poll);

}  // namespace lmdecode::search
