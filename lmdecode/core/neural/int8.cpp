#include "neural/int8.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace lmdecode::neural {
namespace {

// The loops below are plain C++. This compiles them a second time for AVX-512, and chooses at run time.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
template <typename Work>
__attribute__((target("avx512f,avx512bw,avx512vl"), flatten)) void run_wide(const Work& work) {
  work();
}

template <typename Work>
void run(const Work& work) {
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) return run_wide(work);
  work();
}
#else
template <typename Work>
void run(const Work& work) {
  work();
}
#endif

// Each stage spreads a channel over twice as many, and makes the row longer by the square root of 2.
constexpr int kStages = 6;
constexpr float kGrowth = 8;
// Adding 1.5 * 2^23 leaves the nearest integer in a float's lowest bits.
constexpr float kRounder = 12582912.0f;

template <typename To, typename From>
To same_bits(From value) {
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

// One stage of a Walsh-Hadamard transform, in the order that makes all stages alike (Pease 1968).
void butterflies(const float* __restrict from, size_t half, float* __restrict to) {
  for (size_t i = 0; i < half; ++i) {
    to[2 * i] = from[i] + from[half + i];
    to[2 * i + 1] = from[i] - from[half + i];
  }
}

float round_row(const float* __restrict row, size_t width, int8_t* __restrict integers) {
  // Magnitudes order as their bits do, and compilers vectorise the maximum of integers only.
  int32_t peak = same_bits<int32_t>(1e-20f);
  for (size_t i = 0; i < width; ++i) peak = std::max(peak, same_bits<int32_t>(row[i]) & 0x7fffffff);
  const float scale = same_bits<float>(peak) / 127, inverse = 1 / scale;
  for (size_t i = 0; i < width; ++i) {
    integers[i] = static_cast<int8_t>(same_bits<int32_t>(row[i] * inverse + kRounder));
  }
  return scale;
}

}  // namespace

void round_rows(const float* values, const float* smoothing, size_t rows, size_t width, int8_t* integers,
                float* scales) {
  std::vector<float> buffers(2 * width);
  run([=, start = buffers.data()] {
    const bool rotates = width % 2 == 0;
    for (size_t r = 0; r < rows; ++r) {
      float *row = start, *spare = start + width;
      for (size_t i = 0; i < width; ++i) row[i] = values[r * width + i] * smoothing[i];
      for (int stage = 0; rotates && stage < kStages; ++stage) {
        butterflies(row, width / 2, spare);
        std::swap(row, spare);
      }
      scales[r] = round_row(row, width, integers + r * width) / (rotates ? kGrowth : 1);
    }
  });
}

void scale_sums(const int32_t* sums, size_t stride, const float* row_scales, const float* column_scales,
                const float* bias, size_t rows, size_t width, float* result) {
  run([=] {
    for (size_t r = 0; r < rows; ++r) {
      const float scale = row_scales[r];
      for (size_t c = 0; c < width; ++c) {
        result[r * width + c] = static_cast<float>(sums[r * stride + c]) * scale * column_scales[c] + bias[c];
      }
    }
  });
}

}  // namespace lmdecode::neural
