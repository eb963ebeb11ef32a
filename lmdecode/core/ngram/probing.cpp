#include "ngram/probing.h"

namespace lmdecode::ngram {

ProbingLayout::ProbingLayout(const Header& header)
    : word_count(header.size() + 4),
      vocabulary(word_count + 4, header.counts[0], header.buckets_per_entry, sizeof(WordId)),
      weights_size(header.structure == Structure::kProbingWithRestCosts ? 12 : 8),
      unigrams(vocabulary.end),
      word_list(unigrams + (header.counts[0] + 1) * weights_size) {
  for (size_t n = 2; n <= header.counts.size(); ++n) {
    const size_t value_size = n < header.counts.size() ? weights_size : sizeof(float);
    ngrams[n - 2] = HashTable(word_list, header.counts[n - 1], header.buckets_per_entry, value_size);
    word_list = ngrams[n - 2].end;
  }
}

namespace {

class ProbingModel final : public BinaryModel {
 public:
  ProbingModel(Memory memory, Header header, const std::string& name)
      : BinaryModel(std::move(memory), std::move(header), name), data_(bytes().data()), layout_(header_) {
    take(layout_.word_list - header_.size());
    take_words(load<uint32_t>(data_ + layout_.word_count));
    // KenLM has no unigram models, so they are stored as bigram models without bigrams.
    if (order_ == 2 && header_.counts[1] == 0) order_ = 1;
    // At KenLM's usual 1.5 buckets an entry, runs of full buckets stay below a few hundred.
    longest_run_ = header_.buckets_per_entry >= 1.1f ? 1 << 16 : 1 << 24;
  }

  WordId index(std::string_view word) const override {
    const uint64_t key = hash_word(word);
    const uint8_t* value = find(layout_.vocabulary, key, layout_.vocabulary.home(key));
    const WordId id = value ? load<WordId>(value) : kUnknown;
    if (id >= vocabulary_size_) damaged("a word's id is out of range");
    return id;
  }

  float unigram(WordId word) const override {
    return checked(to_float(load<uint32_t>(data_ + layout_.unigram(word)) | kSignBit));
  }

  float score(const StateCell* in, WordId word, StateCell* out) const override {
    // Keys depend on the words alone, so the cache misses of all orders can overlap.
    const uint32_t history = in[0];
    uint64_t keys[kMaxOrder], homes[kMaxOrder];
    uint64_t key = word;
    for (uint32_t i = 0; i < history; ++i) {
      keys[i] = key = extend_key(key, in[1 + i]);
      homes[i] = layout_.ngrams[i].home(key);
      prefetch_memory(data_ + homes[i]);
    }

    const uint8_t* weights = data_ + layout_.unigram(word);
    const uint32_t order = order_;
    uint32_t matched = 0, kept = 0, logprob;
    do {
      logprob = load<uint32_t>(weights);
      if (++matched == order) break;
      const uint32_t backoff = out[order + matched - 1] = load<uint32_t>(weights + 4);
      if (backoff != kDeadEnd) kept = matched;
      if (matched > history || (logprob & kSignBit)) break;
      weights = find(layout_.ngrams[matched - 1], keys[matched - 1], homes[matched - 1]);
    } while (weights);
    return conclude(in, word, out, matched, kept, to_float(logprob | kSignBit));
  }

  void prefetch(const StateCell* in, WordId word) const override {
    prefetch_memory(data_ + layout_.unigram(word));
    uint64_t key = word;
    for (uint32_t i = 0; i < in[0]; ++i) {
      key = extend_key(key, in[1 + i]);
      prefetch_memory(data_ + layout_.ngrams[i].home(key));
    }
  }

 private:
  const uint8_t* find(const HashTable& table, uint64_t key, uint64_t bucket) const {
    for (uint32_t run = 0; run < longest_run_; ++run, bucket = table.after(bucket)) {
      const uint64_t found = load<uint64_t>(data_ + bucket);
      if (found == 0) return nullptr;
      if (found == key) return data_ + bucket + HashTable::kValueAt;
    }
    damaged("a hash table has no empty bucket");
  }

  const uint8_t* data_;
  ProbingLayout layout_;
  uint32_t longest_run_;
};

}  // namespace

std::shared_ptr<BinaryModel> open_probing(Memory bytes, Header header, const std::string& name) {
  return std::make_shared<ProbingModel>(std::move(bytes), std::move(header), name);
}

}  // namespace lmdecode::ngram
