// Where a model goes, one n-gram at a time, so that it need not fit in memory.
#pragma once

#include <vector>

#include "ngram/vocabulary.h"

namespace lmdecode::ngram {

// A file that the caller has opened. Both calls throw unless they move every byte.
class File {
 public:
  virtual ~File() = default;
  virtual void write(uint64_t offset, const void* from, size_t size) = 0;
  virtual void read(uint64_t offset, void* to, size_t size) = 0;
};

// Writes a file from its start, in large blocks.
class Output {
 public:
  explicit Output(File& file) : file_(file) {}

  uint64_t position() const { return flushed_ + buffer_.size(); }

  void append(std::string_view bytes) {
    buffer_.append(bytes);
    if (buffer_.size() >= 1 << 20) flush();
  }
  void append(const void* from, size_t size) { append({static_cast<const char*>(from), size}); }

  // Replaces bytes that were appended before.
  void overwrite(uint64_t offset, const void* from, size_t size) {
    flush();
    file_.write(offset, from, size);
  }

  void flush() {
    file_.write(flushed_, buffer_.data(), buffer_.size());
    flushed_ += buffer_.size();
    buffer_.clear();
  }

 private:
  File& file_;
  std::string buffer_;
  uint64_t flushed_ = 0;
};

// Weights are in log10.
struct Weights {
  float logprob;
  float backoff;     // minus zero if no longer n-gram begins with this one
  bool ends_longer;  // whether a longer n-gram ends with this one
};

// The calls come in this order: begin; for each order from 1, begin_order and its n-grams (unigrams in order
// of id); finish.
class Writer {
 public:
  virtual ~Writer() = default;
  // `vocabulary` must outlive the writing.
  virtual void begin(const Vocabulary& vocabulary, const std::vector<uint64_t>& counts) = 0;
  virtual void begin_order(int n) = 0;
  // Latest word first.
  virtual void add(const WordId* ngram, Weights weights) = 0;
  virtual void finish() = 0;
};

}  // namespace lmdecode::ngram
