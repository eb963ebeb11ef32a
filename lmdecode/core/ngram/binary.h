// What KenLM's binary layouts share: a header, then the vocabulary's hashes and the n-grams, then the words.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "ngram/bits.h"
#include "ngram/memory.h"
#include "ngram/model.h"

namespace lmdecode::ngram {

enum class Structure : uint32_t {
  kProbing,
  kProbingWithRestCosts,
  kTrie,
  kQuantisedTrie,
  kCompressedTrie,
  kQuantisedCompressedTrie,
};

struct Header {
  Structure structure = Structure::kProbing;
  float buckets_per_entry = 1.5f;
  bool has_words = true;
  std::vector<uint64_t> counts;  // of unigrams, bigrams, ...

  size_t size() const;
  // `to` must hold size() zeros.
  void write(uint8_t* to) const;
};

// A back-off of minus zero marks an n-gram that no longer one begins with, so a state can forget it.
constexpr uint32_t kDeadEnd = kSignBit;

// The part of a model that owns the bytes and hands them out only within bounds.
class BinaryModel : public Model {
 public:
  const Memory& bytes() const { return bytes_; }

 protected:
  BinaryModel(Memory bytes, Header header, std::string name);

  // The next `size` bytes of the file.
  const uint8_t* take(uint64_t size);
  // Takes the rest of the file, as the list of `size` words if it has one.
  void take_words(uint64_t size);
  [[noreturn]] void damaged(const char* symptom) const;

  float checked(float score) const {
    if (std::abs(score) < -kLogZero) return score;
    if (!(score < 0)) damaged("a probability is not a number");
    return kLogZero;
  }

  // Ends a call of score() that found an n-gram of `matched` words and has written the back-offs of `out`,
  // of which `kept` can still matter.
  float conclude(const StateCell* in, WordId word, StateCell* out, uint32_t matched, uint32_t kept,
                 float logprob) const {
    for (uint32_t i = matched - 1; i < in[0]; ++i) logprob += to_float(in[order_ + i]);
    out[0] = kept;
    // Carrying the word along keeps this from becoming a call of memmove, which is slow for a few cells.
    for (uint32_t i = 1; i <= kept; ++i) out[i] = std::exchange(word, in[i]);
    return checked(logprob);
  }

  const Header header_;

 private:
  Memory bytes_;
  std::string name_;
  size_t taken_;
};

// `name` is what errors call the file.
std::shared_ptr<BinaryModel> open_binary(Memory bytes, const std::string& name);

}  // namespace lmdecode::ngram
