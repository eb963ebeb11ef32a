// What the sanitizer drivers share: seeded choices, checks, and damage to files.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <random>
#include <string>

#include "ngram/tables.h"

namespace fuzzing {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t below(uint64_t limit) { return limit ? engine_() % limit : 0; }
  bool one_in(uint64_t odds) { return below(odds) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

inline void require(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", what.c_str());
  std::abort();
}

std::string read_file(const char* path);

// A copy of an ARPA file or a KenLM binary, cut off or with a few things wrong.
std::string damage(std::string file, Random& random);

// These take the bytes of a file, and call it kName.
constexpr const char* kName = "damaged.lm";
bool is_binary(const std::string& file);
lmdecode::ngram::Tables read_arpa(const std::string& file, Random& random);
std::shared_ptr<lmdecode::ngram::Model> open_model(const std::string& file, Random& random);

// Aborts unless `message` is one line that begins with kName.
void check_refusal(const std::string& message);

}  // namespace fuzzing
