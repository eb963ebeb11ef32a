#include "search/softmax.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "ngram/bits.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#include <immintrin.h>
#define LMDECODE_AVX2 __attribute__((target("avx2,fma,f16c")))
#endif

namespace lmdecode::search {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr Selection kInvalid = {0, std::numeric_limits<float>::quiet_NaN()};
// A label this many nats below the best adds nothing to a float sum.
constexpr float kNegligible = 22;
// The exponential of anything lower is not a normal float.
constexpr float kLowest = -87;

float from_half(uint16_t half) {
  const uint32_t rest = half & 0x7fffu;
  const float magnitude =
      rest >= 0x7c00 ? ngram::to_float(rest << 13 | 0x7f800000) : ngram::to_float(rest << 13) * 0x1p112f;
  return half & 0x8000 ? -magnitude : magnitude;
}

template <bool kHalf>
Selection portable(const char* row, size_t labels, float threshold, float* scratch, Candidate* out) {
  float best = -kInfinity;
  bool ordered = true;
  for (size_t i = 0; i < labels; ++i) {
    scratch[i] = kHalf ? from_half(ngram::load<uint16_t>(row + 2 * i)) : ngram::load<float>(row + 4 * i);
    best = std::max(best, scratch[i]);
    ordered &= scratch[i] == scratch[i];
  }
  if (!ordered || std::isinf(best)) return kInvalid;
  const float wanted = std::max(-threshold, kLowest), counted = std::min(wanted, -kNegligible);
  Selection selection = {0, 0};
  for (uint32_t i = 0; i < labels; ++i) {
    const float difference = scratch[i] - best;
    if (difference < counted) continue;
    const float probability = std::exp(difference);
    selection.total += probability;
    if (difference >= wanted) out[selection.count++] = {i, probability, difference};
  }
  return selection;
}

#ifdef LMDECODE_AVX2

// For kLowest <= x <= 0, to a relative error of 3e-6; exact at 0.
LMDECODE_AVX2 inline __m256 exponential(__m256 x) {
  const __m256 rounder = _mm256_set1_ps(0x1.8p23f);
  const __m256 shifted = _mm256_fmadd_ps(x, _mm256_set1_ps(1.44269504f), rounder);
  const __m256 rest = _mm256_fnmadd_ps(_mm256_sub_ps(shifted, rounder), _mm256_set1_ps(0.693147181f), x);
  __m256 series = _mm256_set1_ps(1 / 120.0f);
  for (const float coefficient : {1 / 24.0f, 1 / 6.0f, 0.5f, 1.0f, 1.0f}) {
    series = _mm256_fmadd_ps(series, rest, _mm256_set1_ps(coefficient));
  }
  const __m256i exponent = _mm256_slli_epi32(_mm256_castps_si256(shifted), 23);
  return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(series), exponent));
}

template <bool kHalf>
LMDECODE_AVX2 inline __m256 load_eight(const char* row, size_t at) {
  if (kHalf) return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(row + 2 * at)));
  return _mm256_loadu_ps(reinterpret_cast<const float*>(row + 4 * at));
}

// Needs at least eight labels: the last vector overlaps the one before it.
template <bool kHalf>
LMDECODE_AVX2 Selection vectorised(const char* row, size_t labels, float threshold, float* scratch,
                                   Candidate* out) {
  __m256 best = load_eight<kHalf>(row, labels - 8);
  __m256 unordered = _mm256_cmp_ps(best, best, _CMP_UNORD_Q);
  _mm256_storeu_ps(scratch + labels - 8, best);
  for (size_t i = 0; i + 8 < labels; i += 8) {
    const __m256 values = load_eight<kHalf>(row, i);
    _mm256_storeu_ps(scratch + i, values);
    best = _mm256_max_ps(best, values);
    unordered = _mm256_or_ps(unordered, _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
  }
  best = _mm256_max_ps(best, _mm256_permute2f128_ps(best, best, 1));
  best = _mm256_max_ps(best, _mm256_permute_ps(best, 0x4e));
  best = _mm256_max_ps(best, _mm256_permute_ps(best, 0xb1));
  const float maximum = _mm256_cvtss_f32(best);
  if (_mm256_movemask_ps(unordered) || std::isinf(maximum)) return kInvalid;

  const __m256 wanted = _mm256_set1_ps(std::max(-threshold, kLowest)), lowest = _mm256_set1_ps(kLowest);
  __m256 total = _mm256_setzero_ps();
  uint32_t count = 0;
  // Labels are picked 64 at a time, so that a small alphabet costs one unpredictable branch.
  for (size_t block = 0; block < labels; block += 64) {
    alignas(32) float probabilities[64];
    uint64_t picked = 0;
    for (size_t i = 0; i < 64 && block + i < labels; i += 8) {
      const __m256 difference = _mm256_sub_ps(_mm256_loadu_ps(scratch + block + i), best);
      const __m256 probability = exponential(_mm256_max_ps(difference, lowest));
      total = _mm256_add_ps(total, probability);
      _mm256_store_ps(probabilities + i, probability);
      picked |= static_cast<uint64_t>(_mm256_movemask_ps(_mm256_cmp_ps(difference, wanted, _CMP_GE_OQ))) << i;
    }
    for (; picked; picked &= picked - 1) {
      const size_t i = __builtin_ctzll(picked);
      out[count++] = {static_cast<uint32_t>(block + i), probabilities[i], scratch[block + i] - maximum};
    }
  }
  __m128 sum = _mm_add_ps(_mm256_castps256_ps128(total), _mm256_extractf128_ps(total, 1));
  sum = _mm_add_ps(sum, _mm_movehl_ps(sum, sum));
  return {count, _mm_cvtss_f32(_mm_add_ss(sum, _mm_movehdup_ps(sum)))};
}

bool has_avx2() {
  unsigned eax, ebx, ecx, edx;
  return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_FMA) &&
         (ecx & bit_F16C);
}

#endif

}  // namespace

Selection sparse_softmax(const Emissions& emissions, size_t frame, float threshold, Candidate* out) {
  const auto& [starts, columns, logprobs, rest] = *emissions.sparse;
  const int64_t first = starts[frame], last = starts[frame + 1];
  const float best = *std::max_element(logprobs + first, logprobs + last);
  const auto absent = static_cast<float>(static_cast<int64_t>(emissions.labels) - (last - first));
  Selection selection = {0, absent > 0 ? absent * std::exp(std::min(rest[frame] - best, 0.0f)) : 0};
  for (int64_t i = first; i < last; ++i) {
    const float difference = logprobs[i] - best, probability = std::exp(difference);
    selection.total += probability;
    if (difference >= std::max(-threshold, kLowest))
      out[selection.count++] = {columns[i], probability, difference};
  }
  return selection;
}

Softmax choose_softmax(const Emissions& emissions) {
#ifdef LMDECODE_AVX2
  static const bool wide = has_avx2() && !std::getenv("LMDECODE_PORTABLE");
  if (wide && emissions.labels >= 8) return emissions.half ? vectorised<true> : vectorised<false>;
#endif
  return emissions.half ? portable<true> : portable<false>;
}

}  // namespace lmdecode::search
