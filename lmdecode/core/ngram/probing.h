// KenLM's probing layout. After the header:
//   a version (0) and the number of words, 32 bits each
//   a hash table from the hash of a word to its id
//   the weights of each unigram, by id
//   for each higher order, a hash table from the key of an n-gram to its weights
// Weights are a log10 probability and, below the highest order, a back-off. The probability's sign bit is
// cleared when a longer n-gram ends with this one.
#pragma once

#include "ngram/binary.h"
#include "ngram/hashing.h"

namespace lmdecode::ngram {

// Open addressing with linear probing. A bucket is a 64-bit key, zero when empty, and then its value.
struct HashTable {
  static constexpr size_t kValueAt = 8;

  HashTable() = default;
  HashTable(uint64_t at, uint64_t entries, float buckets_per_entry, size_t value_size)
      : offset(at),
        // The product is rounded to single precision, as it is in KenLM.
        buckets(
            std::max(entries + 1, static_cast<uint64_t>(buckets_per_entry * static_cast<float>(entries)))),
        stride(kValueAt + value_size),
        end(offset + buckets * stride),
        bucket_of(buckets) {}

  // These are offsets in the file.
  uint64_t home(uint64_t key) const { return offset + bucket_of(key) * stride; }
  uint64_t after(uint64_t bucket) const { return bucket + stride == end ? offset : bucket + stride; }

  uint64_t offset = 0, buckets = 0, stride = 0, end = 0;
  Modulus bucket_of;
};

// Where everything is in a file with a given header.
struct ProbingLayout {
  explicit ProbingLayout(const Header& header);

  uint64_t unigram(WordId word) const { return unigrams + uint64_t{word} * weights_size; }

  uint64_t word_count;
  HashTable vocabulary;
  uint64_t weights_size;
  uint64_t unigrams;
  HashTable ngrams[kMaxOrder - 1];  // from bigrams up
  uint64_t word_list;
};

std::shared_ptr<BinaryModel> open_probing(Memory bytes, Header header, const std::string& name);

}  // namespace lmdecode::ngram
