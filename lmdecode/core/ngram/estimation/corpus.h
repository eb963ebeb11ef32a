// Training text as word ids, and the windows of it that estimation counts.
#pragma once

#include <algorithm>

#include "ngram/estimation/workspace.h"

namespace lmdecode::ngram {

// A word with what comes before it: order - 1 words, latest first and padded with <s>, and then the word.
class Window {
 public:
  explicit Window(int order) : order_(order) { restart(); }

  // Writes the window of `word` to `to`, and moves past it.
  void take(WordId word, Cell* to) {
    to[order_ - 1] = word;
    if (word == kEnd) {
      std::copy_n(history_, order_ - 1, to);
      return restart();
    }
    for (int i = 0; i < order_ - 1; ++i) word = to[i] = std::exchange(history_[i], word);
  }

 private:
  void restart() { std::fill_n(history_, order_ - 1, kBegin); }

  int order_;
  WordId history_[kMaxOrder];
};

// Text is UTF-8, a sentence a line, with ASCII white space between words. Empty lines do not count, nor do
// <s> and </s>, which every sentence gets anyway.
class Corpus {
 public:
  static constexpr size_t kLongestWord = 10000;  // bytes

  // With `characters`, each code point is a word, and so is each gap between words, as <space>.
  Corpus(Workspace& workspace, bool characters) : characters_(characters), words_(workspace) {}

  // Makes the words of `text` the vocabulary, and all others <unk>. Comes before any add().
  void close_vocabulary(std::string_view text);
  // Takes whole lines.
  void add(std::string_view text);
  // Keeps the `size` commonest words, and makes the others <unk>. Comes after every add().
  void limit_vocabulary(size_t size);

  // The ids of other text, with </s> after each sentence.
  std::vector<WordId> look_up(std::string_view text) const;

  // Hands each id to `take`, with </s> after each sentence. This uses the corpus up.
  template <class Take>
  void drain(Take take) {
    words_.close();
    while (const Cell* word = words_.read(1)) take(new_ids_.empty() ? *word : new_ids_[*word]);
  }

  const Vocabulary& vocabulary() const { return vocabulary_; }
  uint64_t sentences() const { return counts_[kEnd]; }
  uint64_t words() const { return size_ - sentences(); }
  uint64_t unknown_words() const { return counts_[kUnknown]; }

 private:
  bool characters_, closed_ = false;
  Vocabulary vocabulary_;
  Spool words_;
  uint64_t size_ = 0;
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(kEnd + 1);
  std::vector<WordId> new_ids_;  // of the ids in words_, once the vocabulary is limited
};

}  // namespace lmdecode::ngram
