#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lmdecode::search {

// A map from 64-bit keys to indices that is emptied in constant time.
class KeyTable {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  KeyTable() : entries_(size_t{1} << (64 - shift_)) {}

  void clear() {
    size_ = 0;
    if (++stamp_ == 0) *this = KeyTable();
  }

  uint32_t find(uint64_t key) const {
    const Entry& entry = entries_[place(key)];
    return entry.stamp == stamp_ ? entry.value : kAbsent;
  }

  // The value of `key`, which becomes `value` if it had none.
  uint32_t& insert(uint64_t key, uint32_t value) {
    if (4 * size_ >= entries_.size()) grow();
    Entry& entry = entries_[place(key)];
    if (entry.stamp != stamp_) entry = {key, stamp_, value}, ++size_;
    return entry.value;
  }

 private:
  struct Entry {
    uint64_t key = 0;
    uint32_t stamp = 0, value = 0;
  };

  size_t place(uint64_t key) const {
    size_t at = (key * 0x9e3779b97f4a7c15) >> shift_;
    while (entries_[at].stamp == stamp_ && entries_[at].key != key) at = (at + 1) & (entries_.size() - 1);
    return at;
  }

  void grow() {
    std::vector<Entry> old(2 * entries_.size());
    old.swap(entries_);
    --shift_;
    for (const Entry& entry : old) {
      if (entry.stamp == stamp_) entries_[place(entry.key)] = entry;
    }
  }

  int shift_ = 56;
  uint32_t stamp_ = 1;
  size_t size_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace lmdecode::search
