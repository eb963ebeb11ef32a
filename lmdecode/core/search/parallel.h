#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <mutex>
#include <vector>

#include "search/search.h"

namespace lmdecode::search {

// Runs `job(index, poll)` for each index below `count`, on up to `threads` threads. Only the calling thread
// runs `check`, every 50 ms or so; if that throws, all threads stop. Of the jobs' errors, that of the lowest
// index is thrown, whatever the number of threads.
template <class Job>
void run_parallel(size_t count, size_t threads, const Poll& check, Job job) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval(50);
  struct Stopped {};
  std::atomic<size_t> next{0}, failed{count};
  std::atomic<bool> stopped{false};
  std::exception_ptr error, interruption;
  std::mutex mutex;

  Clock::time_point checked = Clock::now();
  const auto check_if_due = [&] {
    if (stopped || Clock::now() - checked < kInterval) return;
    try {
      check();
    } catch (...) {
      interruption = std::current_exception();
      stopped = true;
    }
    checked = Clock::now();
  };
  const auto work = [&](bool caller) {
    const Poll poll = [&] {
      if (caller) check_if_due();
      if (stopped) throw Stopped();
    };
    for (size_t index; (index = next++) < failed;) {
      try {
        if (index) poll();
        job(index, poll);
      } catch (const Stopped&) {
        return;
      } catch (...) {
        const std::lock_guard<std::mutex> lock(mutex);
        if (index < failed) failed = index, error = std::current_exception();
      }
    }
  };

  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < std::min(threads, count); ++i)
    helpers.push_back(std::async(std::launch::async, work, false));
  work(true);
  for (std::future<void>& helper : helpers) {
    while (helper.wait_for(kInterval) != std::future_status::ready) check_if_due();
  }
  if (interruption) std::rethrow_exception(interruption);
  if (error) std::rethrow_exception(error);
}

}  // namespace lmdecode::search
