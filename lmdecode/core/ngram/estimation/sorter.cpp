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

void Sorter::start_merge(size_t runs) {
  for (size_t i = 0; i < runs; ++i) {
    if (const Cell* record = runs_[i].read(width_)) heap_.push_back({record, &runs_[i]});
  }
  std::sort(heap_.begin(), heap_.end(),
            [&](Head a, Head b) { return comes_before(a.record, b.record, key_); });
  handed_out_ = false;
}

const Cell* Sorter::next() {
  if (std::exchange(handed_out_, true) && !heap_.empty()) {
    Head moved{heap_[0].run->read(width_), heap_[0].run};
    if (!moved.record) {
      moved = heap_.back();
      heap_.pop_back();
      if (heap_.empty()) return nullptr;
    }
    size_t at = 0;
    for (size_t child = 1; child < heap_.size(); at = child, child = 2 * at + 1) {
      child += child + 1 < heap_.size() && comes_before(heap_[child + 1].record, heap_[child].record, key_);
      if (!comes_before(heap_[child].record, moved.record, key_)) break;
      heap_[at] = heap_[child];
    }
    heap_[at] = moved;
  }
  return heap_.empty() ? nullptr : heap_[0].record;
}

}  // namespace lmdecode::ngram
