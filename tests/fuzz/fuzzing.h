// What the sanitizer drivers share: seeded choices, checks, and damage to files.
//   DRIVER FIRST_SEED ROUNDS TEXT MODEL...
// A round depends only on its seed, so the last one printed can be run again alone.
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

// A copy of an ARPA file or a KenLM binary, cut off or with a few things wrong.
std::string damage(std::string file, Random& random);

// These take the bytes of a file, and call it kName.
constexpr const char* kName = "damaged.lm";
bool is_binary(const std::string& file);
lmdecode::ngram::Tables read_arpa(const std::string& file, Random& random);
std::shared_ptr<lmdecode::ngram::Model> open_model(const std::string& file, Random& random);

// Each driver defines this. It may throw the InputError of a damaged model.
void play_round(const std::string& text, const std::vector<std::string>& models, Random& random);

}  // namespace fuzzing
