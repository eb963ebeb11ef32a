#include "ngram/trie.h"

#include "ngram/hashing.h"

namespace lmdecode::ngram {
namespace {

constexpr size_t kUnigramSize = 16;

// The first index in [begin, end) for which `below` is false.
template <class Below>
uint64_t partition_point(uint64_t begin, uint64_t end, Below below) {
  while (begin < end) {
    const uint64_t middle = begin + (end - begin) / 2;
    below(middle) ? begin = middle + 1 : end = middle;
  }
  return begin;
}

struct Field {
  int offset = 0, width = 0;  // in bits, within a record
};

struct Range {
  uint64_t begin, end;
};

// The n-grams of one order above the first.
struct Level {
  uint64_t read(uint64_t record, Field field) const {
    const uint64_t bit = record * record_width + field.offset;
    return (load<uint64_t>(records + bit / 8) >> (bit % 8)) & ((uint64_t{1} << field.width) - 1);
  }

  Field add_field(int width) { return {std::exchange(record_width, record_width + width), width}; }

  float logprob_of(uint64_t record) const {
    const uint64_t code = read(record, logprob);
    return logprobs ? load<float>(logprobs + 4 * code) : to_float(static_cast<uint32_t>(code) | kSignBit);
  }

  uint32_t backoff_of(uint64_t record) const {
    const uint64_t code = read(record, backoff);
    return backoffs ? load<uint32_t>(backoffs + 4 * code) : static_cast<uint32_t>(code);
  }

  Range children_of(uint64_t record) const {
    const auto reached = [&](uint64_t step, uint64_t by) { return load<uint64_t>(steps + 8 * step) <= by; };
    const uint64_t high = partition_point(1, step_count, [&](uint64_t i) { return reached(i, record); }) - 1;
    uint64_t next_high = high;
    while (next_high + 1 < step_count && reached(next_high + 1, record + 1)) ++next_high;
    return {high << child.width | read(record, child), next_high << child.width | read(record + 1, child)};
  }

  // The record of `key` among siblings, or range.end. Ids follow hashes, so they are spread evenly and
  // interpolation comes close in a few steps; bisection bounds the rest.
  uint64_t find(Range range, WordId key, WordId vocabulary_size) const {
    uint64_t begin = range.begin, end = range.end, low = 0, high = vocabulary_size;
    if (key >= high) return range.end;
    for (int step = 0; begin < end; ++step) {
      const float share = step < 6 ? static_cast<float>(key - low) / static_cast<float>(high - low) : 0.5f;
      const uint64_t at = std::min(end - 1, begin + static_cast<uint64_t>(share * (end - begin)));
      const uint64_t found = read(at, word);
      if (found == key) return at;
      if (found < key) {
        begin = at + 1, low = found + 1;
      } else {
        end = at, high = found;
      }
    }
    return range.end;
  }

  uint64_t count = 0;
  const uint8_t* records = nullptr;
  int record_width = 0;
  Field word, logprob, backoff, child;
  const uint8_t *logprobs = nullptr, *backoffs = nullptr;  // if quantised
  const uint8_t* steps = nullptr;                          // if compressed
  uint64_t step_count = 0;
};

// How many high bits compression takes from `pointers` pointers of up to `largest`. The file gives only a
// limit: within it, the number is the one that saves the most room.
int bits_moved_out(uint64_t pointers, uint64_t largest, int limit) {
  const int width = bit_width(largest);
  const auto cost = [&](int bits) {
    return static_cast<int64_t>(64 * (largest >> (width - bits))) - static_cast<int64_t>(pointers) * bits;
  };
  int best = 0;
  for (int bits = 1; bits <= std::min(width, limit); ++bits) {
    if (cost(bits) < cost(best)) best = bits;
  }
  return best;
}

class TrieModel final : public BinaryModel {
 public:
  TrieModel(Memory memory, Header header, const std::string& name)
      : BinaryModel(std::move(memory), std::move(header), name), levels_(order_ - 1) {
    const uint64_t words = header_.counts[0];
    const Structure structure = header_.structure;
    const bool both = structure == Structure::kQuantisedCompressedTrie;
    const uint64_t hash_count = load<uint64_t>(take(8));
    hashes_ = take(8 * words);
    for (Level& level : levels_) level.word = level.add_field(bit_width(words));
    both || structure == Structure::kQuantisedTrie ? take_code_books() : use_plain_weights();
    unigrams_ = take((words + 2) * kUnigramSize);
    for (int n = 2; n <= order_; ++n) {
      Level& level = levels_[n - 2];
      level.count = header_.counts[n - 1];
      if (n < order_)
        take_pointers(level, header_.counts[n], both || structure == Structure::kCompressedTrie);
      // One more record ends the last one's children, and 8 more bytes let any field be read in one load.
      level.records = take(((level.count + 1) * level.record_width + 7) / 8 + 8);
    }
    take_words(hash_count + 1);
  }

  WordId index(std::string_view word) const override {
    const uint64_t key = hash_word(word), count = vocabulary_size_ - 1;
    const auto hash = [&](uint64_t i) { return load<uint64_t>(hashes_ + 8 * i); };
    const uint64_t at = partition_point(0, count, [&](uint64_t i) { return hash(i) < key; });
    return at < count && hash(at) == key ? static_cast<WordId>(at + 1) : kUnknown;
  }

  float unigram(WordId word) const override { return checked(load<float>(unigrams_ + word * kUnigramSize)); }

  float score(const StateCell* in, WordId word, StateCell* out) const override {
    const uint8_t* weights = unigrams_ + word * kUnigramSize;
    const uint32_t order = order_;
    float logprob = load<float>(weights);
    out[order] = load<uint32_t>(weights + 4);
    uint32_t matched = 1, kept = out[order] != kDeadEnd;
    Range range{load<uint64_t>(weights + 8), load<uint64_t>(weights + kUnigramSize + 8)};
    while (matched <= in[0]) {
      const Level& level = levels_[matched - 1];
      if (range.begin > range.end || range.end > level.count) damaged("a pointer is out of range");
      const uint64_t record = level.find(range, in[matched], vocabulary_size_);
      if (record == range.end) break;
      logprob = level.logprob_of(record);
      if (++matched == order) break;
      const uint32_t backoff = out[order + matched - 1] = level.backoff_of(record);
      if (backoff != kDeadEnd) kept = matched;
      if (matched <= in[0]) range = level.children_of(record);
    }
    return conclude(in, word, out, matched, kept, logprob);
  }

  void prefetch(const StateCell*, WordId word) const override {
    prefetch_memory(unigrams_ + word * kUnigramSize);
  }

 private:
  void use_plain_weights() {
    for (Level& level : levels_) {
      level.logprob = level.add_field(31);
      if (&level != &levels_.back()) level.backoff = level.add_field(32);
    }
  }

  void take_code_books() {
    const uint8_t* settings = take(8);
    const int version = settings[0], logprob_width = settings[1], backoff_width = settings[2];
    if (version != 2 || logprob_width > 25 || backoff_width > 25) damaged("its quantisation is unknown");
    for (Level& level : levels_) {
      level.logprobs = take(uint64_t{4} << logprob_width);
      if (&level != &levels_.back()) {
        level.backoffs = take(uint64_t{4} << backoff_width);
        level.backoff = level.add_field(backoff_width);
      }
      level.logprob = level.add_field(logprob_width);
    }
  }

  void take_pointers(Level& level, uint64_t children, bool compressed) {
    int width = bit_width(children);
    if (compressed) {
      const uint8_t* settings = take(2);
      if (settings[0] != 0) damaged("its pointer compression is unknown");
      width -= bits_moved_out(level.count + 1, children, settings[1]);
      level.step_count = (children >> width) + 1;
      // The settings are padded to 8 bytes, and 7 more let the array be aligned.
      take(6 + 7 + 8 * level.step_count);
      level.steps = bytes().data() + (settings - bytes().data() + 7) / 8 * 8 + 8;
    }
    level.child = level.add_field(width);
  }

  const uint8_t* hashes_;
  const uint8_t* unigrams_;
  std::vector<Level> levels_;
};

}  // namespace

std::shared_ptr<BinaryModel> open_trie(Memory bytes, Header header, const std::string& name) {
  return std::make_shared<TrieModel>(std::move(bytes), std::move(header), name);
}

}  // namespace lmdecode::ngram
