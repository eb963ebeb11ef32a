// The hashes that KenLM's files are keyed by.
#pragma once

#include <string_view>

#include "ngram/bits.h"
#include "ngram/model.h"

namespace lmdecode::ngram {

// Austin Appleby's MurmurHash64A, with seed 0.
inline uint64_t hash_word(std::string_view word) {
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t value) { return value ^ (value >> 47); };
  uint64_t hash = word.size() * kMultiplier;
  for (; word.size() >= 8; word.remove_prefix(8)) {
    hash = (hash ^ fold(load<uint64_t>(word.data()) * kMultiplier) * kMultiplier) * kMultiplier;
  }
  if (!word.empty()) {
    for (size_t i = 0; i < word.size(); ++i) hash ^= uint64_t{static_cast<uint8_t>(word[i])} << (8 * i);
    hash *= kMultiplier;
  }
  return fold(fold(hash) * kMultiplier);
}

// The key of an n-gram with one more word on its left. A unigram's key is its id.
inline uint64_t extend_key(uint64_t key, WordId earlier) {
  return (key * 8978948897894561157u) ^ (uint64_t{earlier + 1} * 17894857484156487943u);
}

// The key of `n` words, latest first.
inline uint64_t ngram_key(const WordId* words, int n) {
  uint64_t key = words[0];
  for (int i = 1; i < n; ++i) key = extend_key(key, words[i]);
  return key;
}

// value % divisor, by two multiplications in place of a division.
class Modulus {
 public:
  explicit Modulus(uint64_t divisor = 1) : divisor_(divisor), reciprocal_(UINT64_MAX / divisor) {}

  uint64_t operator()(uint64_t value) const {
    // The quotient is exact or one too small.
    const uint64_t rest = value - multiply_high(value, reciprocal_) * divisor_;
    return rest >= divisor_ ? rest - divisor_ : rest;
  }

 private:
  uint64_t divisor_;
  uint64_t reciprocal_;
};

}  // namespace lmdecode::ngram
