// Unaligned little-endian access, and the few intrinsics that differ between compilers.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace lmdecode::ngram {

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr uint32_t kSignBit = 0x80000000u;
inline uint32_t to_bits(float value) { return load<uint32_t>(&value); }
inline float to_float(uint32_t bits) { return load<float>(&bits); }

// The number of bits that it takes to write `value`.
inline int bit_width(uint64_t value) {
  int width = 0;
  for (; value; value >>= 1) ++width;
  return width;
}

inline uint64_t multiply_high(uint64_t a, uint64_t b) {
#ifdef _MSC_VER
  return __umulh(a, b);
#else
  return static_cast<uint64_t>((static_cast<unsigned __int128>(a) * b) >> 64);
#endif
}

inline void prefetch_memory(const void* address) {
#if !defined(_MSC_VER)
  __builtin_prefetch(address);
#elif defined(_M_ARM64)
  __prefetch(address);
#else
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

}  // namespace lmdecode::ngram
