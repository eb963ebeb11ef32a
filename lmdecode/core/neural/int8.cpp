#include "neural/int8.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "neural/dispatch.h"

namespace lmdecode::neural {
namespace {

// Each stage spreads a channel over twice as many, and makes the row longer by the square root of 2.
constexpr int kStages = 6;
constexpr float kGrowth = 8;
// Inputs reach 127, so weights may add up to 258 in 16 bits. Rounding eight of them can add 4.
constexpr float kRunLimit = 254;

// One stage of a Walsh-Hadamard transform, in the order that makes all stages alike (Pease 1968).
void butterflies(const float* __restrict from, size_t half, float* __restrict to) {
  for (size_t i = 0; i < half; ++i) {
    to[2 * i] = from[i] + from[half + i];
    to[2 * i + 1] = from[i] - from[half + i];
  }
}

// The most that the weights of one sign add up to in a 16-bit sum, which takes every other pair of a run.
// The row is followed by zeros up to a whole run. `spare` has room for half of it.
float largest_run(const float* __restrict row, size_t width, float* __restrict spare) {
  const size_t runs = (width + kRun - 1) / kRun;
  float* __restrict sums = spare, * __restrict sizes = spare + 4 * runs;
  for (size_t run = 0; run < runs; ++run) {
    for (size_t i = 0; i < 4; ++i) {
      const float* at = row + kRun * run + i;
      sums[4 * run + i] = at[0] + at[4] + at[8] + at[12];
      sizes[4 * run + i] = std::abs(at[0]) + std::abs(at[4]) + std::abs(at[8]) + std::abs(at[12]);
    }
  }
  int32_t twice = 0;
  for (size_t i = 0; i < 4 * runs; i += 2) {
    twice = std::max(twice, same_bits<int32_t>(sizes[i] + sizes[i + 1] + std::abs(sums[i] + sums[i + 1])));
  }
  return same_bits<float>(twice) / 2;
}

float round_row(const float* __restrict row, size_t width, int limit, int offset, float least_scale,
                int8_t* __restrict integers) {
  // Magnitudes order as their bits do, and compilers vectorise the maximum of integers only.
  int32_t peak = same_bits<int32_t>(1e-20f);
  for (size_t i = 0; i < width; ++i) peak = std::max(peak, same_bits<int32_t>(row[i]) & 0x7fffffff);
  const float scale = std::max(same_bits<float>(peak) / static_cast<float>(limit), least_scale);
  const float inverse = 1 / scale;
  for (size_t i = 0; i < width; ++i) {
    integers[i] = static_cast<int8_t>(same_bits<int32_t>(row[i] * inverse + kRounder) + offset);
  }
  return scale;
}

}  // namespace

void round_rows(const float* values, const float* smoothing, size_t rows, size_t width, int limit, int offset,
                bool in_runs, int8_t* integers, size_t stride, float* scales) {
  const size_t room = width + kRun;
  std::vector<float> buffers(3 * room);
  vectorized([=, start = buffers.data()] {
    const bool rotates = width % 2 == 0;
    for (size_t r = 0; r < rows; ++r) {
      float *row = start, *spare = start + room;
      for (size_t i = 0; i < width; ++i) row[i] = values[r * width + i] * smoothing[i];
      for (int stage = 0; rotates && stage < kStages; ++stage) {
        butterflies(row, width / 2, spare);
        std::swap(row, spare);
      }
      const float least = in_runs ? largest_run(row, width, start + 2 * room) / kRunLimit : 0;
      scales[r] =
          round_row(row, width, limit, offset, least, integers + r * stride) / (rotates ? kGrowth : 1);
    }
  });
}

}  // namespace lmdecode::neural
