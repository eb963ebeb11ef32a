#include "ngram/estimation/probing_writer.h"

#include "errors.h"
#include "ngram/probing_image.h"

namespace lmdecode::ngram {

void ProbingWriter::begin(const Vocabulary& vocabulary, const std::vector<uint64_t>& counts) {
  const Header header = probing_header(counts);
  vocabulary_ = &vocabulary;
  layout_.emplace(header);
  for (const HashTable& table : layout_->ngrams) {
    if (table.buckets > UINT32_MAX) {
      throw InputError("a binary holds up to 2.8 billion n-grams of one order; prune, or write an ARPA file");
    }
  }
  std::vector<uint8_t> front(layout_->unigrams);
  write_front(header, vocabulary, front.data());
  output_.append(front.data(), front.size());
}

void ProbingWriter::begin_order(int n) {
  end_order();
  n_ = n;
  if (n > 1)
    entries_.emplace(workspace_, 1 + static_cast<int>(layout_->ngrams[n - 2].stride / sizeof(Cell)), 3);
}

void ProbingWriter::add(const WordId* ngram, Weights weights) {
  const uint32_t logprob = to_bits(weights.logprob);
  const Cell value[] = {weights.ends_longer ? logprob & ~kSignBit : logprob | kSignBit,
                        to_bits(weights.backoff)};
  if (n_ == 1) return output_.append(value, sizeof value);
  const HashTable& table = layout_->ngrams[n_ - 2];
  const uint64_t key = ngram_key(ngram, n_);
  Cell* entry = entries_->add();
  entry[0] = static_cast<Cell>(table.bucket_of(key));
  store(entry + 1, key);
  entry[3] = value[0];
  if (table.stride == HashTable::kValueAt + sizeof value) entry[4] = value[1];
}

void ProbingWriter::finish() {
  end_order();
  pad_to(layout_->word_list);
  output_.append(vocabulary_->word_list());
  output_.flush();
}

void ProbingWriter::end_order() {
  if (n_ < 2) return;
  const HashTable& table = layout_->ngrams[n_ - 2];
  pad_to(table.offset);
  entries_->sort();
  write_table(table);
}

// In sorted order, an entry goes to its own bucket or to the one after the last entry, whichever is later.
// Those pushed off the end wrap round to the first block, which is written again.
void ProbingWriter::write_table(const HashTable& table) {
  constexpr uint64_t kBlockBuckets = 1 << 16;
  std::vector<uint8_t> block, first_block;
  const Cell* entry = entries_->next();
  for (uint64_t begin = 0; begin < table.buckets; begin += kBlockBuckets) {
    const uint64_t end = std::min(begin + kBlockBuckets, table.buckets);
    block.assign((end - begin) * table.stride, 0);
    for (uint64_t at = begin; entry && (at = std::max<uint64_t>(at, entry[0])) < end;
         entry = entries_->next()) {
      std::memcpy(&block[(at++ - begin) * table.stride], entry + 1, table.stride);
    }
    output_.append(block.data(), block.size());
    if (begin == 0) first_block = block;
  }
  for (size_t at = 0; entry; at += table.stride) {
    if (load<uint64_t>(&first_block.at(at)) != 0) continue;
    std::memcpy(&first_block[at], entry + 1, table.stride);
    entry = entries_->next();
  }
  output_.overwrite(table.offset, first_block.data(), first_block.size());
}

}  // namespace lmdecode::ngram
