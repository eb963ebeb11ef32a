// The one loop that reads every number of the emissions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lmdecode::search {

// Rows of logits or log-probabilities, each contiguous.
struct Emissions {
  const char* data;
  size_t frames, labels;
  ptrdiff_t stride;  // bytes from one frame to the next
  bool half;         // float16, not float32

  const char* row(size_t frame) const { return data + static_cast<ptrdiff_t>(frame) * stride; }
};

// A label and its probability, relative to the likeliest label of the frame.
struct Candidate {
  uint32_t label;
  float probability;
  float log_probability;
};

struct Selection {
  uint32_t count;
  // The sum of all the frame's relative probabilities. NaN if the row has a NaN or no finite maximum.
  float total;
};

// Writes the labels within `threshold` nats of the row's maximum to `out`, in order of label. `scratch` has
// scratch_size(labels) floats, all -inf before the first call.
using Softmax = Selection (*)(const char* row, size_t labels, float threshold, float* scratch,
                              Candidate* out);

inline size_t scratch_size(size_t labels) { return labels + 8; }

// The fastest version that this CPU runs. The variable LMDECODE_PORTABLE forces the plain one.
Softmax choose_softmax(const Emissions& emissions);

}  // namespace lmdecode::search
