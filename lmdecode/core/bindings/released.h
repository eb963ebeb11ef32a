#pragma once

#include <nanobind/nanobind.h>

#include "search/parallel.h"

namespace lmdecode {

// Runs the jobs without the GIL, and lets Ctrl-C stop them.
template <class Job>
void run_released(size_t count, size_t threads, Job job) {
  const nanobind::gil_scoped_release release;
  const search::Poll check = [] {
    const nanobind::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals()) throw nanobind::python_error();
  };
  search::run_parallel(count, threads, check, job);
}

}  // namespace lmdecode
