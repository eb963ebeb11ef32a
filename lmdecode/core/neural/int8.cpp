#include "neural/int8.h"

#include <algorithm>
#include <vector>

#include "neural/dispatch.h"

namespace lmdecode::neural {
namespace {

// Each stage spreads a channel over twice as many, and makes the row longer by the square root of 2.
constexpr int kStages = 6;
constexpr float kGrowth = 8;

// One stage of a Walsh-Hadamard transform, in the order that makes all stages alike (Pease 1968).
void butterflies(const float* __restrict from, size_t half, float* __restrict to) {
  for (size_t i = 0; i < half; ++i) {
    to[2 * i] = from[i] + from[half + i];
    to[2 * i + 1] = from[i] - from[half + i];
  }
}

float round_row(const float* __restrict row, size_t width, int limit, int offset,
                int8_t* __restrict integers) {
  // Magnitudes order as their bits do, and compilers vectorise the maximum of integers only.
  int32_t peak = same_bits<int32_t>(1e-20f);
  for (size_t i = 0; i < width; ++i) peak = std::max(peak, same_bits<int32_t>(row[i]) & 0x7fffffff);
  const float scale = same_bits<float>(peak) / static_cast<float>(limit), inverse = 1 / scale;
  for (size_t i = 0; i < width; ++i) {
    integers[i] = static_cast<int8_t>(same_bits<int32_t>(row[i] * inverse + kRounder) + offset);
  }
  return scale;
}

}  // namespace

void round_rows(const float* values, const float* smoothing, size_t rows, size_t width, int limit, int offset,
                int8_t* integers, size_t stride, float* scales) {
  std::vector<float> buffers(2 * width);
  vectorized([=, start = buffers.data()] {
    const bool rotates = width % 2 == 0;
    for (size_t r = 0; r < rows; ++r) {
      float *row = start, *spare = start + width;
      for (size_t i = 0; i < width; ++i) row[i] = values[r * width + i] * smoothing[i];
      for (int stage = 0; rotates && stage < kStages; ++stage) {
        butterflies(row, width / 2, spare);
        std::swap(row, spare);
      }
      scales[r] = round_row(row, width, limit, offset, integers + r * stride) / (rotates ? kGrowth : 1);
    }
  });
}

}  // namespace lmdecode::neural
