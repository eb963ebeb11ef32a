#include "ngram/tables.h"

namespace lmdecode::ngram {

TableIndex::TableIndex(const Table& table) : n_(table.n), slots_(table.size() * 3 / 2 + 16) {
  for (size_t row = 0; row < table.size(); ++row) add(table[row], row);
}

bool TableIndex::add(const WordId* ngram, size_t row) {
  const uint64_t key = ngram_key(ngram, n_);
  Slot& slot = slots_[place(key)];
  if (slot.row != kAbsent) return false;
  slot = {key, row};
  if (++size_ > slots_.size() / 4 * 3) {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& moved : old) {
      if (moved.row != kAbsent) slots_[place(moved.key)] = moved;
    }
  }
  return true;
}

std::vector<uint64_t> Tables::counts() const {
  std::vector<uint64_t> counts;
  for (const Table& table : orders) counts.push_back(table.size());
  return counts;
}

void Tables::fill_gaps() {
  const std::vector<uint64_t> listed = counts();
  for (int n = order(); n > 2; --n) {
    const Table& longer = orders[n - 1];
    Table& shorter = orders[n - 2];
    TableIndex index(shorter);
    for (size_t row = 0; row < longer.size(); ++row) {
      for (const WordId* part : {longer[row], longer[row] + 1}) {
        if (index.add(part, shorter.size())) shorter.add(part, 0, 0);
      }
    }
  }
  for (int n = 2; n < order(); ++n) {
    Table& table = orders[n - 1];
    if (table.size() == listed[n - 1]) continue;
    const Table& shorter = orders[n - 2];
    const TableIndex index(shorter);
    for (size_t row = listed[n - 1]; row < table.size(); ++row) {
      table.logprobs[row] =
          shorter.logprobs[index.find(table[row])] + shorter.backoffs[index.find(table[row] + 1)];
    }
  }
}

}  // namespace lmdecode::ngram
