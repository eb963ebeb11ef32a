// Compiles plain loops a second and third time, for AVX-512 and AVX2, and chooses at run time.
#pragma once

#include <cstdlib>
#include <cstring>

namespace lmdecode::neural {

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
template <typename Work>
__attribute__((target("avx512f,avx512bw,avx512vl,fma"), flatten)) void run_avx512(const Work& work) {
  work();
}

template <typename Work>
__attribute__((target("avx2,fma"), flatten)) void run_avx2(const Work& work) {
  work();
}

// PyTorch's switch for doing without AVX-512 holds here too.
inline bool has_avx512() {
  static const bool has = [] {
    const char* wanted = std::getenv("ATEN_CPU_CAPABILITY");
    return (!wanted || !std::strcmp(wanted, "avx512")) && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
  }();
  return has;
}

template <typename Work>
void vectorized(const Work& work) {
  if (has_avx512()) return run_avx512(work);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_avx2(work);
  work();
}
#else
template <typename Work>
void vectorized(const Work& work) {
  work();
}
#endif

template <typename To, typename From>
To same_bits(From value) {
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

// Adding 1.5 * 2^23 leaves the nearest integer in a float's lowest bits.
constexpr float kRounder = 12582912.0f;

}  // namespace lmdecode::neural
