// A growing list of words with dense ids. Like KenLM, it tells words apart by a 64-bit hash.
#pragma once

#include <string>
#include <vector>

#include "ngram/hashing.h"

namespace lmdecode::ngram {

constexpr WordId kBegin = 1, kEnd = 2;

class Vocabulary {
 public:
  static constexpr WordId kAbsent = UINT32_MAX;

  Vocabulary() {
    for (const char* word : {"<unk>", "<s>", "</s>"}) add(word);
  }

  WordId size() const { return static_cast<WordId>(starts_.size() - 1); }
  // As Model::word_list().
  const std::string& word_list() const { return text_; }
  std::string_view operator[](WordId id) const {
    return {text_.data() + starts_[id], starts_[id + 1] - starts_[id] - 1};
  }

  WordId find(std::string_view word) const { return slots_[place(key_of(word))].id; }

  // The id of a word, which is new if the word is.
  WordId add(std::string_view word) {
    const uint64_t key = key_of(word);
    Slot& slot = slots_[place(key)];
    if (slot.id != kAbsent) return slot.id;
    slot = {key, size()};
    text_.append(word).push_back('\0');
    starts_.push_back(text_.size());
    if (size() > slots_.size() / 2) grow();
    return size() - 1;
  }

 private:
  struct Slot {
    uint64_t key = 0;
    WordId id = kAbsent;
  };

  static uint64_t key_of(std::string_view word) { return hash_word(word == "<UNK>" ? "<unk>" : word); }

  size_t place(uint64_t key) const {
    const size_t mask = slots_.size() - 1;
    size_t at = key & mask;
    while (slots_[at].id != kAbsent && slots_[at].key != key) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.id != kAbsent) slots_[place(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::string text_;
  std::vector<size_t> starts_{0};
};

}  // namespace lmdecode::ngram
