#include "ngram/arpa_writer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace lmdecode::ngram {

ArpaWriter::ArpaWriter(File& file, int decimals) : output_(file) {
  for (int i = 0; i < std::min(decimals, kMostDecimals); ++i) scale_ *= 10;
}

void ArpaWriter::begin(const Vocabulary& vocabulary, const std::vector<uint64_t>& counts) {
  vocabulary_ = &vocabulary;
  output_.append("\\data\\\n");
  for (size_t i = 0; i < counts.size(); ++i) {
    output_.append("ngram " + std::to_string(i + 1) + "=" + std::to_string(counts[i]) + "\n");
  }
  // KenLM has no unigram models, but takes a bigram model without bigrams.
  if (counts.size() == 1) output_.append("ngram 2=0\n");
}

void ArpaWriter::begin_order(int n) {
  n_ = n;
  output_.append("\n\\" + std::to_string(n) + "-grams:\n");
}

void ArpaWriter::add(const WordId* ngram, Weights weights) {
  line_.clear();
  append_number(std::llround(double{weights.logprob} * scale_));
  for (int i = n_; i-- > 0;) {
    line_.push_back(i == n_ - 1 ? '\t' : ' ');
    line_.append((*vocabulary_)[ngram[i]]);
  }
  if (const int64_t backoff = std::llround(double{weights.backoff} * scale_)) {
    line_.push_back('\t');
    append_number(backoff);
  }
  line_.push_back('\n');
  output_.append(line_);
}

void ArpaWriter::finish() {
  if (n_ == 1) begin_order(2);
  output_.append("\n\\end\\\n");
  output_.flush();
}

// printf follows the locale, and Apple's library has no to_chars for floats.
void ArpaWriter::append_number(int64_t scaled) {
  char text[48], *end = text;
  if (scaled < 0) *end++ = '-';
  end = std::to_chars(end, text + 24, std::abs(scaled) / scale_).ptr;
  if (const int64_t fraction = std::abs(scaled) % scale_) {
    // The leading 1 keeps the fraction's zeros, and then gives way to the point.
    char* point = end;
    end = std::to_chars(point, text + sizeof text, scale_ + fraction).ptr;
    *point = '.';
    while (end[-1] == '0') --end;
  }
  line_.append(text, end - text);
}

void write_arpa(const Tables& tables, File& file, int decimals) {
  const Vocabulary& vocabulary = tables.vocabulary;
  std::vector<WordId> sorted(vocabulary.size()), rank(vocabulary.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::sort(sorted.begin() + kEnd + 1, sorted.end(),
            [&](WordId a, WordId b) { return vocabulary[a] < vocabulary[b]; });
  for (WordId i = 0; i < sorted.size(); ++i) rank[sorted[i]] = i;

  ArpaWriter writer(file, decimals);
  writer.begin(vocabulary, tables.counts());
  for (const Table& table : tables.orders) {
    std::vector<size_t> rows(table.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::sort(rows.begin(), rows.end(), [&](size_t a, size_t b) {
      for (int i = table.n; i-- > 0;) {
        if (table[a][i] != table[b][i]) return rank[table[a][i]] < rank[table[b][i]];
      }
      return a < b;
    });
    writer.begin_order(table.n);
    for (const size_t row : rows) {
      const float backoff = table.n < tables.order() ? table.backoffs[row] : 0;
      writer.add(table[row], {table.logprobs[row], backoff, false});
    }
  }
  writer.finish();
}

}  // namespace lmdecode::ngram
