// Reads an ARPA file from chunks of any size, so that the caller can decompress it.
#pragma once

#include <string>
#include <vector>

#include "ngram/tables.h"

namespace lmdecode::ngram {

class ArpaReader {
 public:
  // `name` is what errors call the file.
  explicit ArpaReader(std::string name) : name_(std::move(name)) {}

  void feed(std::string_view chunk);
  Tables finish();

  // What was wrong with the file but could be mended.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  enum class Part { kPreamble, kCounts, kNgrams, kDone };

  void read_line(std::string_view line);
  void read_count(std::string_view line);
  void read_heading(std::string_view line);
  void read_ngram(std::string_view line);
  void add_unigram(std::string_view word, float logprob, float backoff);
  void add_missing_markers();
  [[noreturn]] void refuse(std::string_view line, const std::string& cause) const;
  [[noreturn]] void refuse_as_other_format() const;

  std::string name_;
  Part part_ = Part::kPreamble;
  std::string unfinished_line_;
  uint64_t line_number_ = 0, preamble_size_ = 0;
  std::vector<uint64_t> declared_, listed_;
  bool has_marker_[3] = {};  // <unk>, <s>, </s>
  bool has_positive_logprob_ = false;
  Tables tables_;
  std::vector<std::string> warnings_;
};

}  // namespace lmdecode::ngram
