#include "ngram/probing_image.h"

#include "errors.h"

namespace lmdecode::ngram {
namespace {

// The bucket that holds `key`, or the empty one where it belongs.
uint8_t* bucket_for(uint8_t* image, const HashTable& table, uint64_t key) {
  uint64_t at = table.home(key);
  while (load<uint64_t>(image + at) != key && load<uint64_t>(image + at) != 0) at = table.after(at);
  return image + at;
}

class ImageBuilder {
 public:
  explicit ImageBuilder(const Tables& tables)
      : tables_(tables),
        header_(probing_header(tables.counts())),
        layout_(header_),
        image_(Memory::zeros(layout_.word_list + tables.vocabulary.word_list().size())) {}

  // Empty if the tables have gaps.
  Memory build() && {
    const std::string& words = tables_.vocabulary.word_list();
    write_front(header_, tables_.vocabulary, image_.data());
    std::memcpy(image_.data() + layout_.word_list, words.data(), words.size());
    for (WordId word = 0; word < tables_.vocabulary.size(); ++word) {
      write_weights(tables_.orders[0], word, image_.data() + layout_.unigram(word));
    }
    for (int n = 2; n <= tables_.order(); ++n) {
      if (!insert(tables_.orders[n - 1])) return {};
    }
    return std::move(image_);
  }

 private:
  // At first, no n-gram is part of a longer one.
  void write_weights(const Table& table, size_t row, uint8_t* to) const {
    store(to, to_bits(table.logprobs[row]) | kSignBit);
    if (table.n == static_cast<int>(header_.counts.size())) return;
    const bool matters = table.n < tables_.order() && table.backoffs[row] != 0;
    store(to + 4, matters ? to_bits(table.backoffs[row]) : kDeadEnd);
  }

  uint8_t* weights_of(const WordId* ngram, int n) const {
    if (n == 1) return image_.data() + layout_.unigram(ngram[0]);
    uint8_t* bucket = bucket_for(image_.data(), layout_.ngrams[n - 2], ngram_key(ngram, n));
    return load<uint64_t>(bucket) ? bucket + HashTable::kValueAt : nullptr;
  }

  void prefetch(const WordId* ngram, int n) const {
    if (n > 1) prefetch_memory(image_.data() + layout_.ngrams[n - 2].home(ngram_key(ngram, n)));
  }

  bool insert(const Table& table) {
    constexpr size_t kAhead = 8;
    const int n = table.n;
    for (size_t row = 0; row < table.size(); ++row) {
      if (row + kAhead < table.size()) {
        prefetch(table[row + kAhead], n);
        prefetch(table[row + kAhead], n - 1);
        prefetch(table[row + kAhead] + 1, n - 1);
      }
      const uint64_t key = ngram_key(table[row], n);
      uint8_t* bucket = bucket_for(image_.data(), layout_.ngrams[n - 2], key);
      if (load<uint64_t>(bucket) == key) continue;
      store(bucket, key);
      write_weights(table, row, bucket + HashTable::kValueAt);

      uint8_t* shorter = weights_of(table[row], n - 1);
      uint8_t* context = weights_of(table[row] + 1, n - 1);
      if (!shorter || !context) return false;
      store(shorter, load<uint32_t>(shorter) & ~kSignBit);
      if (load<uint32_t>(context + 4) == kDeadEnd) store(context + 4, 0.0f);
    }
    return true;
  }

  const Tables& tables_;
  Header header_;
  ProbingLayout layout_;
  Memory image_;
};

}  // namespace

Header probing_header(std::vector<uint64_t> counts) {
  Header header;
  header.counts = std::move(counts);
  if (header.counts.size() == 1) header.counts.push_back(0);
  return header;
}

void write_front(const Header& header, const Vocabulary& vocabulary, uint8_t* image) {
  const ProbingLayout layout(header);
  header.write(image);
  store(image + layout.word_count, vocabulary.size());
  for (WordId id = kUnknown + 1; id < vocabulary.size(); ++id) {
    const uint64_t key = hash_word(vocabulary[id]);
    uint8_t* bucket = bucket_for(image, layout.vocabulary, key);
    store(bucket, key);
    store(bucket + HashTable::kValueAt, id);
  }
}

Memory probing_image(Tables& tables) {
  if (Memory image = ImageBuilder(tables).build(); image.data()) return image;
  tables.fill_gaps();
  Memory image = ImageBuilder(tables).build();
  // Zero marks an empty bucket, so an n-gram with that key can never be found.
  if (!image.data()) throw InputError("an n-gram's hash is zero, which KenLM's layout cannot hold");
  return image;
}

}  // namespace lmdecode::ngram
