// The one loop that reads every number of the emissions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace lmdecode::search {

// Frame t has the entries from starts[t] to starts[t + 1]. Each of its other labels has the value rest[t].
struct SparseRows {
  const int64_t* starts;
  const uint32_t* columns;
  const float *logprobs, *rest;
};

// Rows of logits or log-probabilities, each contiguous, or else sparse ones.
struct Emissions {
  const char* data;
  size_t frames, labels;
  ptrdiff_t stride;  // bytes from one frame to the next
  bool half;         // float16, not float32
  std::optional<SparseRows> sparse = {};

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

// The same for a frame of sparse emissions. The labels that are left out count only in the total.
Selection sparse_softmax(const Emissions& emissions, size_t frame, float threshold, Candidate* out);

// The fastest version that this CPU runs. The variable LMDECODE_PORTABLE forces the plain one.
Softmax choose_softmax(const Emissions& emissions);

}  // namespace lmdecode::search
