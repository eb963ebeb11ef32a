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

// What one pass over a row shows.
struct RowSummary {
  static constexpr uint32_t kSeveral = UINT32_MAX;

  float maximum;
  // The sum of all the row's relative probabilities. NaN if the row has a NaN or no finite maximum.
  float total;
  // The one label within the threshold of the maximum, or kSeveral. Most frames have only one.
  uint32_t label;
};

// Thresholds are in nats below a row's maximum.
struct Softmax {
  // Summarises `count` rows from `first` on.
  void (*summarise)(const Emissions& emissions, size_t first, size_t count, float threshold, RowSummary* out);
  // Writes a row's labels within the threshold to `out`, and counts them.
  uint32_t (*select)(const Emissions& emissions, size_t frame, float maximum, float threshold,
                     Candidate* out);
};

// The fastest version that this CPU runs. The variable LMDECODE_PORTABLE forces the plain one. The labels
// that sparse emissions leave out count only in the total.
Softmax choose_softmax(const Emissions& emissions);

}  // namespace lmdecode::search
