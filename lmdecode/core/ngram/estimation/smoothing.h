// Every estimator here has one form, which a back-off model holds exactly:
//   p(word | context) = numerator / denominator + rest * p(word | shorter context)
// where `rest` is what the numerators of the context's words leave of the denominator. Below the empty
// context is the uniform distribution.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace lmdecode::ngram {

enum class Method { kKneserNey, kWittenBell, kInterpolation, kAdditive, kMaximumLikelihood, kUniform };

// Indexed by a count: how many n-grams have it, and what Kneser-Ney takes off it (3 stands for any more too).
using CountsOfCounts = std::array<uint64_t, 5>;
using Discounts = std::array<double, 4>;

constexpr Discounts kFallbackDiscounts = {0, 0.5, 1, 1.5};

// Chen and Goodman's estimate. Empty where the counts leave it undefined or out of range.
inline std::optional<Discounts> estimate_discounts(const CountsOfCounts& n) {
  if (!n[1] || !n[2] || !n[3]) return std::nullopt;
  const double y = n[1] / (n[1] + 2.0 * n[2]);
  Discounts discounts{};
  for (int count = 1; count <= 3; ++count) {
    discounts[count] = count - (count + 1) * y * n[count + 1] / n[count];
    if (discounts[count] <= 0) return std::nullopt;
  }
  return discounts;
}

// A level is the length of a context.
struct Smoothing {
  // `longest` tells that the context is all that the model can see: the full length, or back to <s>.
  double numerator(int level, bool longest, uint64_t count) const {
    switch (method) {
      case Method::kKneserNey:
        return count - discounts[level][std::min<uint64_t>(count, 3)];
      case Method::kInterpolation:
        return count * weights[level];
      case Method::kAdditive:  // Shorter contexts stay uniform, so that each word gets an equal part of the
                               // rest.
        return longest ? static_cast<double>(count) : 0;
      case Method::kUniform:
        return 0;
      default:
        return static_cast<double>(count);
    }
  }

  // `total` is the sum of the counts of the `different` words seen after the context.
  double denominator(uint64_t total, uint64_t different) const {
    if (method == Method::kAdditive) return total + alpha * vocabulary_size;
    return static_cast<double>(method == Method::kWittenBell ? total + different : total);
  }

  Method method;
  double alpha;                      // what additive smoothing adds to each count
  uint64_t vocabulary_size;          // without <s>, which is never predicted
  std::vector<Discounts> discounts;  // Kneser-Ney's, by level
  std::vector<double> weights;       // of each level against all below it, in linear interpolation
};

}  // namespace lmdecode::ngram
