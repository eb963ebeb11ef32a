// Writes a KenLM probing binary that need not fit in memory, by sorting each table's entries by bucket.
#pragma once

#include <optional>

#include "ngram/estimation/sorter.h"
#include "ngram/probing.h"

namespace lmdecode::ngram {

class ProbingWriter final : public Writer {
 public:
  ProbingWriter(File& file, Workspace& workspace) : output_(file), workspace_(workspace) {}

  void begin(const Vocabulary& vocabulary, const std::vector<uint64_t>& counts) override;
  void begin_order(int n) override;
  void add(const WordId* ngram, Weights weights) override;
  void finish() override;

 private:
  void end_order();
  void write_table(const HashTable& table);
  void pad_to(uint64_t offset) { output_.append(std::string(offset - output_.position(), '\0')); }

  Output output_;
  Workspace& workspace_;
  const Vocabulary* vocabulary_ = nullptr;
  std::optional<ProbingLayout> layout_;
  int n_ = 0;
  std::optional<Sorter> entries_;  // the number of a bucket, and then its bytes
};

}  // namespace lmdecode::ngram
