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
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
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

float lowest_wanted(float threshold) { return std::max(-threshold, kLowest); }

template <bool kHalf>
float load_one(const char* row, size_t at) {
  return kHalf ? from_half(ngram::load<uint16_t>(row + 2 * at)) : ngram::load<float>(row + 4 * at);
}

template <bool kHalf>
void summarise_portably(const Emissions& emissions, size_t first, size_t count, float threshold,
                        RowSummary* out) {
  const float wanted = lowest_wanted(threshold), counted = std::min(wanted, -kNegligible);
  for (size_t frame = first; frame < first + count; ++frame) {
    const char* const row = emissions.row(frame);
    float maximum = -kInfinity, total = 0;
    for (size_t i = 0; i < emissions.labels; ++i) maximum = std::max(maximum, load_one<kHalf>(row, i));
    uint32_t label = 0, picked = 0;
    for (uint32_t i = 0; i < emissions.labels; ++i) {
      const float difference = load_one<kHalf>(row, i) - maximum;
      if (difference < counted) continue;
      total += std::exp(difference);
      if (difference >= wanted) label = i, ++picked;
    }
    *out++ = {maximum, std::isinf(maximum) ? kNaN : total, picked == 1 ? label : RowSummary::kSeveral};
  }
}

template <bool kHalf>
uint32_t select_portably(const Emissions& emissions, size_t frame, float maximum, float threshold,
                         Candidate* out) {
  const float wanted = lowest_wanted(threshold);
  uint32_t count = 0;
  for (uint32_t i = 0; i < emissions.labels; ++i) {
    const float difference = load_one<kHalf>(emissions.row(frame), i) - maximum;
    if (difference >= wanted) out[count++] = {i, std::exp(difference), difference};
  }
  return count;
}

void summarise_sparse(const Emissions& emissions, size_t first, size_t count, float, RowSummary* out) {
  const auto& [starts, columns, logprobs, rest] = *emissions.sparse;
  for (size_t frame = first; frame < first + count; ++frame) {
    const float *const begin = logprobs + starts[frame], *const end = logprobs + starts[frame + 1];
    const float maximum = *std::max_element(begin, end);
    const auto absent = static_cast<float>(static_cast<int64_t>(emissions.labels) - (end - begin));
    float total = absent > 0 ? absent * std::exp(std::min(rest[frame] - maximum, 0.0f)) : 0;
    for (const float* logprob = begin; logprob != end; ++logprob) total += std::exp(*logprob - maximum);
    *out++ = {maximum, total, end - begin == 1 ? columns[starts[frame]] : RowSummary::kSeveral};
  }
}

uint32_t select_sparse(const Emissions& emissions, size_t frame, float maximum, float threshold,
                       Candidate* out) {
  const auto& [starts, columns, logprobs, rest] = *emissions.sparse;
  uint32_t count = 0;
  for (int64_t i = starts[frame]; i < starts[frame + 1]; ++i) {
    const float difference = logprobs[i] - maximum;
    if (difference >= lowest_wanted(threshold)) out[count++] = {columns[i], std::exp(difference), difference};
  }
  return count;
}

#ifdef LMDECODE_AVX2

// The CPU's own prefetching stops at every page, which short rows soon reach.
constexpr size_t kBytesAhead = 4096;

// For kLowest <= x <= 0, to a relative error of 4e-6. It is exact at 0, and NaN stays NaN.
LMDECODE_AVX2 inline __m256 exponential(__m256 x) {
  // Adding this rounds to a whole number, and leaves that number's biased exponent in the low bits.
  const __m256 rounder = _mm256_set1_ps(0x1.8p23f + 127);
  const __m256 shifted = _mm256_fmadd_ps(x, _mm256_set1_ps(1.44269504f), rounder);
  const __m256 rest = _mm256_fnmadd_ps(_mm256_sub_ps(shifted, rounder), _mm256_set1_ps(0.693147181f), x);
  __m256 series = _mm256_set1_ps(0.04151385f);
  for (const float coefficient : {0.16787473f, 0.50003014f, 0.99996684f, 1.0f}) {
    series = _mm256_fmadd_ps(series, rest, _mm256_set1_ps(coefficient));
  }
  return _mm256_mul_ps(series, _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(shifted), 23)));
}

template <bool kHalf>
LMDECODE_AVX2 inline __m256 load_eight(const char* row, size_t at) {
  if (kHalf) return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(row + 2 * at)));
  return _mm256_loadu_ps(reinterpret_cast<const float*>(row + 4 * at));
}

// Rows need at least eight labels, since the last vector overlaps the one before it.
template <bool kHalf>
LMDECODE_AVX2 inline float row_maximum(const char* row, size_t labels) {
  __m256 best = load_eight<kHalf>(row, labels - 8);
  for (size_t i = 0; i + 8 < labels; i += 8) best = _mm256_max_ps(best, load_eight<kHalf>(row, i));
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(best), _mm256_extractf128_ps(best, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

// No branch depends on the numbers, so the CPU works on several rows at once.
template <bool kHalf>
LMDECODE_AVX2 void summarise_by_vectors(const Emissions& emissions, size_t first, size_t count,
                                        float threshold, RowSummary* out) {
  const size_t labels = emissions.labels, last = (labels - 1) / 8 * 8;
  const size_t row_bytes = labels * (kHalf ? 2 : 4), rows_ahead = kBytesAhead / row_bytes;
  for (size_t i = 0; i < count; ++i) {
    if (const size_t ahead = first + i + rows_ahead; rows_ahead && ahead < emissions.frames) {
      for (size_t at = 0; at < row_bytes; at += 64) ngram::prefetch_memory(emissions.row(ahead) + at);
    }
    out[i].maximum = row_maximum<kHalf>(emissions.row(first + i), labels);
  }

  // Label l has the mark labels + l, so the marks of two labels sum to more than that of any one.
  const auto width = static_cast<float>(labels);
  const __m256 lanes = _mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7), eight = _mm256_set1_ps(8);
  const __m256 first_marks = _mm256_add_ps(lanes, _mm256_set1_ps(width));
  const __m256 last_marks = _mm256_add_ps(lanes, _mm256_set1_ps(2 * width - 8));
  const __m256 unread =
      _mm256_cmp_ps(lanes, _mm256_set1_ps(static_cast<float>(last + 8 - labels)), _CMP_GE_OQ);
  const __m256 wanted = _mm256_set1_ps(lowest_wanted(threshold)), lowest = _mm256_set1_ps(kLowest);
  for (size_t i = 0; i < count; ++i) {
    const char* const row = emissions.row(first + i);
    const __m256 best = _mm256_set1_ps(out[i].maximum);
    __m256 difference = _mm256_sub_ps(load_eight<kHalf>(row, labels - 8), best);
    __m256 total = _mm256_and_ps(unread, exponential(_mm256_max_ps(lowest, difference)));
    __m256 picked =
        _mm256_and_ps(_mm256_and_ps(unread, last_marks), _mm256_cmp_ps(difference, wanted, _CMP_GE_OQ));
    __m256 marks = first_marks;
    for (size_t at = 0; at < last; at += 8, marks = _mm256_add_ps(marks, eight)) {
      difference = _mm256_sub_ps(load_eight<kHalf>(row, at), best);
      total = _mm256_add_ps(total, exponential(_mm256_max_ps(lowest, difference)));
      picked = _mm256_add_ps(picked, _mm256_and_ps(marks, _mm256_cmp_ps(difference, wanted, _CMP_GE_OQ)));
    }
    const __m256 pairs = _mm256_hadd_ps(total, picked);
    __m128 sums = _mm_add_ps(_mm256_castps256_ps128(pairs), _mm256_extractf128_ps(pairs, 1));
    sums = _mm_add_ps(sums, _mm_movehdup_ps(sums));
    // A sum too large for an integer converts to the lowest one, which is no label either.
    const auto label = static_cast<uint32_t>(_mm_cvttss_si32(_mm_movehl_ps(sums, sums))) - labels;
    out[i].total = _mm_cvtss_f32(sums);
    out[i].label = static_cast<uint32_t>(label) | -static_cast<uint32_t>(label >= labels);
  }
}

template <bool kHalf>
LMDECODE_AVX2 uint32_t select_by_vectors(const Emissions& emissions, size_t frame, float maximum,
                                         float threshold, Candidate* out) {
  const char* const row = emissions.row(frame);
  const size_t labels = emissions.labels;
  const __m256 best = _mm256_set1_ps(maximum), wanted = _mm256_set1_ps(lowest_wanted(threshold));
  uint32_t count = 0;
  // Labels are picked 64 at a time, so that a small alphabet costs one unpredictable branch.
  for (size_t block = 0; block < labels; block += 64) {
    uint64_t picked = 0;
    for (size_t i = block; i < std::min(block + 64, labels); i += 8) {
      const size_t at = std::min(i, labels - 8);
      const __m256 difference = _mm256_sub_ps(load_eight<kHalf>(row, at), best);
      const uint64_t bits = _mm256_movemask_ps(_mm256_cmp_ps(difference, wanted, _CMP_GE_OQ));
      picked |= bits >> (i - at) << (i - block);
    }
    for (; picked; picked &= picked - 1) {
      const auto label = static_cast<uint32_t>(block + __builtin_ctzll(picked));
      const float difference = load_one<kHalf>(row, label) - maximum;
      out[count++] = {label, _mm256_cvtss_f32(exponential(_mm256_set1_ps(difference))), difference};
    }
  }
  return count;
}

bool has_avx2() {
  unsigned eax, ebx, ecx, edx;
  return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_FMA) &&
         (ecx & bit_F16C);
}

#endif

}  // namespace

Softmax choose_softmax(const Emissions& emissions) {
  if (emissions.sparse) return {summarise_sparse, select_sparse};
#ifdef LMDECODE_AVX2
  static const bool wide = has_avx2() && !std::getenv("LMDECODE_PORTABLE");
  if (wide && emissions.labels >= 8) {
    if (emissions.half) return {summarise_by_vectors<true>, select_by_vectors<true>};
    return {summarise_by_vectors<false>, select_by_vectors<false>};
  }
#endif
  if (emissions.half) return {summarise_portably<true>, select_portably<true>};
  return {summarise_portably<false>, select_portably<false>};
}

}  // namespace lmdecode::search
