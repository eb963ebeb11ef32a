#include "ngram/estimation/sorter.h"

#include <algorithm>

namespace lmdecode::ngram {
namespace {

// From the most significant digit, skipping the bits that all records share. kWidth is the number of cells in
// a record, or 0 if that is known only at run time.
template <int kWidth>
class RadixSort {
 public:
  RadixSort(int width, int key) : width_(width), key_(key) {}

  // Sorts the records in `from`, which agree before `cell`, into `result`, which is `from` or `spare`.
  void sort(Cell* from, Cell* spare, Cell* result, uint32_t size, int cell) {
    if (size <= kFew) return insertion_sort(from, result, size, cell);
    Cell differing = 0;
    for (; cell < key_; ++cell) {
      for (size_t i = 1; i < size; ++i) differing |= from[i * width() + cell] ^ from[cell];
      if (differing) break;
    }
    if (!differing) {
      if (result != from) std::copy_n(from, size * width(), result);
      return;
    }
    const int bits = std::min({bit_width(differing), bit_width(size), kLongestDigit});
    const int shift = bit_width(differing) - bits;
    const size_t digits = size_t{1} << bits, base = ends_.size();
    const auto digit = [&](size_t i) { return (from[i * width() + cell] >> shift) & (digits - 1); };

    ends_.resize(base + digits);
    uint32_t* ends = ends_.data() + base;
    for (size_t i = 0; i < size; ++i) ++ends[digit(i)];
    for (uint32_t d = 0, start = 0; d < digits; ++d) start += std::exchange(ends[d], start);
    for (size_t i = 0; i < size; ++i) copy(from + i * width(), spare + ends[digit(i)]++ * width());

    // Neighbouring small buckets are finished by one insertion sort, in which no record moves far.
    const auto finish_small = [&](size_t begin, size_t end) {
      insertion_sort(spare + begin * width(), result + begin * width(), end - begin, cell);
    };
    size_t done = 0;
    for (size_t d = 0, begin = 0; d < digits; ++d) {
      const uint32_t end = ends_[base + d];
      if (end - begin > kFew) {
        finish_small(done, begin);
        const size_t at = begin * width();
        sort(spare + at, from + at, result + at, static_cast<uint32_t>(end - begin), cell + (shift == 0));
        done = end;
      }
      begin = end;
    }
    finish_small(done, size);
    ends_.resize(base);
  }

 private:
  static constexpr uint32_t kFew = 12;
  static constexpr int kLongestDigit = 11;

  size_t width() const { return kWidth ? kWidth : width_; }
  void copy(const Cell* from, Cell* to) const { std::memcpy(to, from, width() * sizeof(Cell)); }

  void insertion_sort(const Cell* from, Cell* to, size_t size, int cell) const {
    Cell record[kWidth ? kWidth : kMaxOrder + 2];
    for (size_t i = 0; i < size; ++i) {
      copy(from + i * width(), record);
      Cell* place = to + i * width();
      for (; place != to && comes_before(record + cell, place - width() + cell, key_ - cell);
           place -= width()) {
        copy(place - width(), place);
      }
      copy(record, place);
    }
  }

  int width_, key_;
  std::vector<uint32_t> ends_;  // of the buckets of every call under way
};

template <int kWidth = 7>
void radix_sort(Cell* records, Cell* spare, size_t size, int width, int key) {
  if constexpr (kWidth > 0) {
    if (width != kWidth) return radix_sort<(kWidth > 4 ? kWidth - 1 : 0)>(records, spare, size, width, key);
  }
  RadixSort<kWidth>(width, key).sort(records, spare, records, static_cast<uint32_t>(size), 0);
}

}  // namespace

void Sorter::end_run() {
  const Cell* record = workspace_.sort_buffer(0);
  radix_sort(workspace_.sort_buffer(0), workspace_.sort_buffer(1), size_, width_, key_);
  Spool& run = runs_.emplace_back(workspace_);
  for (Cell* last = nullptr; size_ > 0; --size_, record += width_) {
    if (counted_ && last && common_cells(last, record, key_) == key_) {
      last[key_] += record[key_];
    } else {
      std::copy_n(record, width_, last = run.append(width_));
    }
  }
  run.close();
}

void Sorter::sort() {
  end_run();
  const size_t fan_in = workspace_.fan_in();
  while (runs_.size() > fan_in) {
    const size_t merged = std::min(fan_in, runs_.size() - fan_in + 1);
    start_merge(merged);
    Spool run(workspace_);
    while (const Cell* record = next()) std::copy_n(record, width_, run.append(width_));
    run.close();
    runs_.erase(runs_.begin(), runs_.begin() + merged);
    runs_.push_back(std::move(run));
  }
  start_merge(runs_.size());
}

Sorter::Head Sorter::advance(size_t run) {
  const Cell* record = records_[run] = runs_[run].read(width_);
  return {record ? uint64_t{record[0]} << 32 | (key_ > 1 ? record[1] : 0) : UINT64_MAX, run};
}

bool Sorter::beats(Head a, Head b) const {
  if (a.prefix != b.prefix) return a.prefix < b.prefix;
  return records_[a.run] && (!records_[b.run] || comes_before(records_[a.run], records_[b.run], key_));
}

void Sorter::start_merge(size_t runs) {
  records_.resize(runs);
  tree_.resize(runs);
  std::vector<Head> winners(2 * runs);
  for (size_t run = 0; run < runs; ++run) winners[runs + run] = advance(run);
  for (size_t match = runs; match-- > 1;) {
    const bool second = beats(winners[2 * match + 1], winners[2 * match]);
    winners[match] = winners[2 * match + second];
    tree_[match] = winners[2 * match + !second];
  }
  tree_[0] = winners[1];
  handed_out_ = false;
}

const Cell* Sorter::next() {
  if (std::exchange(handed_out_, true)) {
    Head head = advance(tree_[0].run);
    for (size_t match = (tree_.size() + head.run) / 2; match > 0; match /= 2) {
      // Who wins cannot be predicted, so the swap is done without a branch.
      Head& other = tree_[match];
      const uint64_t swapped = 0 - uint64_t{beats(other, head)};
      const uint64_t prefix = (head.prefix ^ other.prefix) & swapped, run = (head.run ^ other.run) & swapped;
      head = {head.prefix ^ prefix, head.run ^ run};
      other = {other.prefix ^ prefix, other.run ^ run};
    }
    tree_[0] = head;
  }
  return records_[tree_[0].run];
}

}  // namespace lmdecode::ngram
