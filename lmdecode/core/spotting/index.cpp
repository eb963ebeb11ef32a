#include "spotting/index.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lmdecode::spotting {
namespace {

constexpr int kHashBits = 13;
// A slot ends after this many symbols of the best path.
constexpr size_t kSlotSymbols = 12;
// Endings and trigrams that are less likely than this are dropped.
constexpr float kLeast = 0.02f;
constexpr int kLevels = 7;
// More than a block of lines has, even if each is a recording of an hour.
constexpr uint64_t kMostSlots = 1 << 26;
constexpr uint32_t kBlank = ~uint32_t{0};

// The last two symbols of a text. All boundaries are spaces, and a run of them is one.
struct Tail {
  Symbol before = 0, last = kSpace;

  // Reads a symbol, and calls `found` with the hash of the trigram that it completes.
  template <class Found>
  void read(Symbol symbol, Found found) {
    if (is_boundary(symbol)) symbol = kSpace;
    if (symbol == kSpace && last == kSpace) return;
    const uint64_t trigram = uint64_t{before} << 42 | uint64_t{last} << 21 | symbol;
    if (before) found(static_cast<uint32_t>(trigram * 0x9E3779B97F4A7C15 >> (64 - kHashBits)));
    before = last, last = symbol;
  }
};

// The paths through the frames so far that end alike.
struct Ending {
  Tail tail;
  uint32_t label;
  float probability;
};

void append_number(std::string& bytes, uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

class Indexer {
 public:
  void read(const std::vector<Frame>& frames) {
    const uint32_t first_slot = slot_;
    endings_.assign(1, {Tail(), kBlank, 1});
    best_ = 1;
    size_t symbols = 0;
    const Entry* previous = nullptr;
    for (const Frame& frame : frames) {
      if (frame.top && !(previous && previous->label == frame.top->label)) {
        if (symbols >= kSlotSymbols) end_slot(), symbols = 0;
        symbols += frame.top->text->size();
      }
      previous = frame.top;
      read(frame);
    }
    for (Ending& ending : endings_)
      ending.tail.read(kSpace, [&](uint32_t hash) { count(hash, ending.probability); });
    end_slot();
    postings.slots.push_back(slot_ - first_slot);
  }

  Postings postings = {{}, std::vector<std::string>(1 << kHashBits)};

 private:
  void read(const Frame& frame) {
    next_.clear();
    // However unsure a frame is, the best ending goes on with its best label.
    const float least = std::min(kLeast / 2, best_ * frame.best * 0.99f);
    for (const Ending& ending : endings_) {
      if (const float blank = ending.probability * frame.blank; blank >= least)
        add({ending.tail, kBlank, blank});
    }
    for (const Entry& entry : frame) {
      if (entry.probability * best_ < least) continue;
      for (const Ending& ending : endings_) {
        Ending longer = {ending.tail, entry.label, ending.probability * entry.probability};
        if (longer.probability < least) continue;
        if (entry.label != ending.label) {
          for (const Symbol symbol : *entry.text)
            longer.tail.read(symbol, [&](uint32_t hash) { count(hash, longer.probability); });
        }
        add(longer);
      }
    }
    endings_.swap(next_);
    float total = 0;
    for (const Ending& ending : endings_) total += ending.probability;
    best_ = 0;
    for (Ending& ending : endings_) best_ = std::max(best_, ending.probability /= total);
  }

  void add(const Ending& ending) {
    for (Ending& known : next_) {
      if (known.label == ending.label && known.tail.last == ending.tail.last &&
          known.tail.before == ending.tail.before) {
        known.probability += ending.probability;
        return;
      }
    }
    next_.push_back(ending);
  }

  void count(uint32_t hash, float probability) {
    if (probabilities_[hash] == 0) seen_.push_back(hash);
    probabilities_[hash] += probability;
  }

  void end_slot() {
    for (const uint32_t hash : seen_) {
      const float probability = std::exchange(probabilities_[hash], 0.0f);
      if (probability < kLeast) continue;
      // The least probability already counts for much, beside a trigram that is absent.
      const float share = 1 - std::log(std::min(probability, 1.0f)) / std::log(kLeast);
      const auto level = static_cast<uint32_t>(std::lround(2 + share * (kLevels - 2)));
      append_number(postings.lists[hash],
                    uint64_t{slot_ - std::exchange(last_slots_[hash], slot_)} << 3 | level);
    }
    seen_.clear();
    ++slot_;
  }

  std::vector<Ending> endings_, next_;
  float best_ = 1;
  uint32_t slot_ = 0;
  std::vector<uint32_t> seen_;
  // For each hash.
  std::vector<float> probabilities_ = std::vector<float>(1 << kHashBits);
  std::vector<uint32_t> last_slots_ = std::vector<uint32_t>(1 << kHashBits);
};

}  // namespace

Postings index_lines(const Folding& folding, const std::vector<std::string_view>& lines) {
  Lattice lattice(folding);
  Indexer indexer;
  for (const std::string_view line : lines) indexer.read(lattice.read(line));
  return std::move(indexer.postings);
}

std::vector<uint32_t> trigrams_of(const Symbols& symbols) {
  std::vector<uint32_t> hashes;
  Tail tail = {0, 0};
  for (const Symbol symbol : symbols) tail.read(symbol, [&](uint32_t hash) { hashes.push_back(hash); });
  std::sort(hashes.begin(), hashes.end());
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  return hashes;
}

std::vector<uint16_t> rate_lines(const std::vector<uint32_t>& slots,
                                 const std::vector<std::string_view>& lists, size_t symbol_count) {
  const auto damaged = [] { return InputError("the search index is damaged"); };
  const uint64_t slot_count = std::accumulate(slots.begin(), slots.end(), uint64_t{0});
  if (slot_count > kMostSlots || std::count(slots.begin(), slots.end(), 0)) throw damaged();
  // A trigram counts for the stretches that end in its slot and in this many after it.
  const size_t reach = (symbol_count + kSlotSymbols - 3) / kSlotSymbols;
  std::vector<uint16_t> sums(slot_count + reach);
  std::vector<uint8_t> levels(sums.size());
  for (const std::string_view list : lists) {
    uint64_t slot = 0, number = 0;
    int shift = 0;
    for (const char byte : list) {
      number |= uint64_t{byte & 0x7Fu} << shift;
      if (byte & 0x80) {
        if ((shift += 7) > 35) throw damaged();
        continue;
      }
      if ((slot += number >> 3) >= slot_count) throw damaged();
      for (size_t at = slot; at <= slot + reach; ++at) levels[at] = std::max<uint8_t>(levels[at], number & 7);
      number = 0, shift = 0;
    }
    for (size_t at = 0; at < sums.size(); ++at) sums[at] += std::exchange(levels[at], 0);
  }
  std::vector<uint16_t> ratings;
  auto first = sums.begin();
  for (const uint32_t count : slots) {
    ratings.push_back(*std::max_element(first, first + count));
    first += count;
  }
  return ratings;
}

}  // namespace lmdecode::spotting
