#include "neural/attention.h"

#include <algorithm>
#include <vector>

#include "neural/dispatch.h"

namespace lmdecode::neural {
namespace {

// Eight numbers that the compiler keeps in a register.
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wpsabi"  // no call with one survives inlining
using Lanes = float __attribute__((vector_size(32)));
#else
struct Lanes {
  float at[8];
  float operator[](size_t i) const { return at[i]; }
  Lanes operator+(Lanes other) const {
    for (size_t i = 0; i < 8; ++i) other.at[i] += at[i];
    return other;
  }
  Lanes operator*(Lanes other) const {
    for (size_t i = 0; i < 8; ++i) other.at[i] *= at[i];
    return other;
  }
  Lanes operator*(float x) const { return *this * Lanes{x, x, x, x, x, x, x, x}; }
};
#endif

Lanes load(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

// The sums of neighbouring lanes, within each half: first those of `a`, then those of `b`.
Lanes pair_sums(const Lanes& a, const Lanes& b) {
  return Lanes{a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]} +
         Lanes{a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]};
}

// The products of a query with eight keys.
void eight_products(const float* query, const float* const* keys, size_t offset, size_t width,
                    float* products) {
  Lanes sums[8] = {};
  for (size_t at = 0; at < width; at += 8) {
    const Lanes part = load(query + at);
    for (size_t k = 0; k < 8; ++k) sums[k] = sums[k] + part * load(keys[k] + offset + at);
  }
  const Lanes low = pair_sums(pair_sums(sums[0], sums[1]), pair_sums(sums[2], sums[3]));
  const Lanes high = pair_sums(pair_sums(sums[4], sums[5]), pair_sums(sums[6], sums[7]));
  const Lanes totals = Lanes{low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]} +
                       Lanes{low[4], low[5], low[6], low[7], high[4], high[5], high[6], high[7]};
  std::memcpy(products, &totals, sizeof totals);
}

// 2^x for x <= 0, within 3 parts in 10 million, in a form that compilers vectorise.
float power_of_two(float x) {
  x = same_bits<float>(std::min(same_bits<uint32_t>(x), same_bits<uint32_t>(-120.0f)));
  const float shifted = x + kRounder, f = (x - (shifted - kRounder)) * 0.69314718f;
  const float series =
      1 + f * (1 + f * (0.5f + f * (1.f / 6 + f * (1.f / 24 + f * (1.f / 120 + f * (1.f / 720))))));
  return series * same_bits<float>((same_bits<uint32_t>(shifted) + 127) << 23);
}

// Turns products into weights, and returns their sum. Those from `count` to `padded` repeat the last.
float exponentiate(float* products, size_t count, size_t padded, float scale) {
  float peaks[8];
  std::copy_n(products, 8, peaks);
  for (size_t i = 8; i < padded; i += 8) {
    for (size_t k = 0; k < 8; ++k) peaks[k] = peaks[k] > products[i + k] ? peaks[k] : products[i + k];
  }
  const float peak = *std::max_element(peaks, peaks + 8), factor = scale * 1.44269504f;
  for (size_t i = 0; i < padded; ++i) products[i] = power_of_two((products[i] - peak) * factor);
  std::fill(products + count, products + padded, 0.0f);
  Lanes sums = {};
  for (size_t i = 0; i < padded; i += 8) sums = sums + load(products + i);
  return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

// `Count` times eight numbers of the weighted mean of the values.
template <size_t Count>
void average(const float* weights, const float* const* values, size_t count, size_t offset, float total,
             float* result) {
  Lanes sums[Count] = {};
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < Count; ++k) sums[k] = sums[k] + load(values[i] + offset + 8 * k) * weights[i];
  }
  for (size_t k = 0; k < Count; ++k) {
    const Lanes mean = sums[k] * (1 / total);
    std::memcpy(result + 8 * k, &mean, sizeof mean);
  }
}

}  // namespace

void Attention::run(size_t first, size_t last) const {
  std::vector<const float*> seen_keys, seen_values;
  std::vector<float> weights;
  for (size_t token = first; token < last; ++token) {
    const int64_t* path = paths + (token ? ends[token - 1] : 0);
    const size_t count = paths + ends[token] - path, padded = (count + 7) / 8 * 8;
    seen_keys.resize(padded), seen_values.resize(padded), weights.resize(padded);
    for (size_t i = 0; i < padded; ++i) {
      const size_t row = path[std::min(i, count - 1)] * key_heads * width;
      seen_keys[i] = keys + row, seen_values[i] = values + row;
    }
    vectorized([&] {
      for (size_t head = 0; head < heads; ++head) {
        const size_t own = (token * heads + head) * width, offset = head / (heads / key_heads) * width;
        for (size_t i = 0; i < padded; i += 8)
          eight_products(queries + own, &seen_keys[i], offset, width, &weights[i]);
        const float total = exponentiate(weights.data(), count, padded, scale);
        size_t at = 0;
        for (; at + 64 <= width; at += 64) {
          average<8>(weights.data(), seen_values.data(), count, offset + at, total, result + own + at);
        }
        for (; at < width; at += kHeadStep) {
          average<2>(weights.data(), seen_values.data(), count, offset + at, total, result + own + at);
        }
      }
    });
  }
}

}  // namespace lmdecode::neural
