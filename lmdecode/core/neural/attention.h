// Attention over a tree of prefixes, reading keys and values where they lie. PyTorch would first copy them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lmdecode::neural {

// The width of a head is a multiple of this.
constexpr size_t kHeadStep = 16;

// Queries and results are (tokens, heads, width). Keys and values are (rows, key_heads, width).
struct Attention {
  const float *queries, *keys, *values;
  const int64_t* paths;  // the rows that each token sees, end to end
  const int64_t* ends;   // of each token's part of `paths`
  size_t heads, key_heads, width;
  float scale;
  float* result;

  // For the tokens [first, last). A token's result does not depend on the others.
  void run(size_t first, size_t last) const;
};

}  // namespace lmdecode::neural
