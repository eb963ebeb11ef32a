#pragma once

#include "ngram/tables.h"
#include "ngram/writer.h"

namespace lmdecode::ngram {

class ArpaWriter final : public Writer {
 public:
  // About what a float holds.
  static constexpr int kMostDecimals = 7;

  explicit ArpaWriter(File& file, int decimals = kMostDecimals);

  void begin(const Vocabulary& vocabulary, const std::vector<uint64_t>& counts) override;
  void begin_order(int n) override;
  void add(const WordId* ngram, Weights weights) override;
  void finish() override;

 private:
  void append_number(int64_t scaled);

  Output output_;
  int64_t scale_ = 1;
  const Vocabulary* vocabulary_ = nullptr;
  int n_ = 0;
  std::string line_;
};

// Lists the n-grams in alphabetical order, which compresses best.
void write_arpa(const Tables& tables, File& file, int decimals);

}  // namespace lmdecode::ngram
