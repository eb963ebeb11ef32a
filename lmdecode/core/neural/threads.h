// Sharing short pieces of work among threads, between two of PyTorch's operations.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#ifndef _WIN32
#include <dlfcn.h>
#endif

namespace lmdecode::neural {

// Runs `job(index)`, which must not throw, for each index below `count`.
template <class Job>
void share(size_t count, size_t threads, const Job& job) {
  std::atomic<size_t> next{0};
  auto work = [&] {
    for (size_t index; (index = next++) < count;) job(index);
  };
  if (std::min(threads, count) <= 1) return work();
#ifndef _WIN32
  // PyTorch's OpenMP threads spin between operations, so threads of our own would have to fight for the
  // cores.
  using Parallel = void (*)(void (*)(void*), void*, unsigned, unsigned);
  static const auto parallel = reinterpret_cast<Parallel>(dlsym(RTLD_DEFAULT, "GOMP_parallel"));
  if (parallel) {
    const auto run = [](void* shared) { (*static_cast<decltype(work)*>(shared))(); };
    return parallel(run, &work, static_cast<unsigned>(threads), 0);
  }
#endif
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < std::min(threads, count); ++i)
    helpers.push_back(std::async(std::launch::async, work));
  work();
}

}  // namespace lmdecode::neural
