#pragma once

#include <stdexcept>

namespace lmdecode {

// Bad input. Python sees it as lmdecode.InputError.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace lmdecode
