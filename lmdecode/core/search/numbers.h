// Arithmetic that the parts of the search share.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "ngram/bits.h"

namespace lmdecode::search {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();
constexpr float kLn10 = 2.302585093f;

inline double log_add(double a, double b) {
  const double high = std::max(a, b), low = std::min(a, b);
  return low > high - 30 ? high + std::log1p(std::exp(low - high)) : high;
}

// An increasing function within 0.006 of log(x), for x > 0. It ranks hypotheses, and never reaches a score.
inline double rough_log(double x) {
  const auto bits = ngram::load<int64_t>(&x);
  const double fraction = static_cast<double>(bits & 0xfffffffffffff) * 0x1p-52;
  return (static_cast<double>(bits) * 0x1p-52 - 1023 + 0.3466 * fraction * (1 - fraction)) * 0.6931471805599;
}

inline uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0xd6e8feb86659fd93;
  return hash ^ (hash >> 32);
}

}  // namespace lmdecode::search
