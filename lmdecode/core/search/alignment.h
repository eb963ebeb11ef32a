// Forced alignment: CTC over a graph of all the ways in which labels spell one text.
#pragma once

#include <array>

#include "search/search.h"

namespace lmdecode::search {

struct TextGraph {
  // Each is (from, to, label), with from <= to, in order of `to`. Paths run from node 0 to one of the last
  // two.
  std::vector<std::array<uint32_t, 3>> edges;
  uint32_t nodes;
  // A path may jump from one of these nodes to a later one, at a cost, over text that was not spoken.
  std::vector<uint32_t> stops = {};
  // Each is (frame, node), and both rise. The path is taken to pass near them.
  std::vector<std::array<uint32_t, 2>> anchors = {};
  // Whether the score is to be summed over paths, which takes most of the time. If not, it is the best
  // path's.
  bool sums = true;
};

struct Alignment {
  std::vector<Token> tokens;  // of the best path
  // Each is (frame, from, to): the path jumps between those nodes just before that frame.
  std::vector<std::array<uint32_t, 3>> jumps;
  // The sum over all paths without jumps or, if the best path jumps, its score. kImpossible without a path.
  double score;
};

// `emissions` are dense float32 log-probabilities, and `blank` is the column of all silent labels together.
Alignment align(const Emissions& emissions, Label blank, const TextGraph& graph, const Poll& poll);

}  // namespace lmdecode::search
