#include "ngram/estimation/corpus.h"

#include <numeric>

#include "errors.h"

namespace lmdecode::ngram {
namespace {

// The ASCII characters that Python's str.split() splits at, and the zero that ends a word in a word list.
bool is_space(unsigned char c) { return c <= ' ' && (c >= 0x1c || (c >= '\t' && c <= '\r') || c == 0); }

template <class Take>
void split_characters(std::string_view word, Take take) {
  for (size_t begin = 0, end = 1; begin < word.size(); begin = end++) {
    while (end < word.size() && (word[end] & 0xc0) == 0x80) ++end;
    take(word.substr(begin, end - begin));
  }
}

template <class Take>
void split(std::string_view text, bool characters, Take take) {
  bool in_sentence = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    const size_t begin = at;
    while (at < text.size() && !is_space(text[at])) ++at;
    const std::string_view word = text.substr(begin, at - begin);
    if (!word.empty() && word != "<s>" && word != "</s>") {
      if (characters) {
        if (in_sentence) take("<space>");
        split_characters(word, take);
      } else if (word.size() <= Corpus::kLongestWord) {
        take(word);
      } else {
        throw InputError("a word (\"" + std::string(word.substr(0, 30)) + "...\") is over " +
                         std::to_string(Corpus::kLongestWord) +
                         " bytes long; for text without spaces, train with --unit char");
      }
      in_sentence = true;
    }
    if ((at == text.size() || text[at] == '\n') && std::exchange(in_sentence, false)) take("</s>");
  }
}

WordId known_id(const Vocabulary& vocabulary, std::string_view word) {
  const WordId id = vocabulary.find(word);
  return id == Vocabulary::kAbsent ? kUnknown : id;
}

}  // namespace

void Corpus::close_vocabulary(std::string_view text) {
  split(text, false, [&](std::string_view word) { vocabulary_.add(word); });
  if (characters_) vocabulary_.add("<space>");
  counts_.resize(vocabulary_.size());
  closed_ = true;
}

void Corpus::add(std::string_view text) {
  split(text, characters_, [&](std::string_view word) {
    const WordId id = closed_ ? known_id(vocabulary_, word) : vocabulary_.add(word);
    if (id == counts_.size()) counts_.push_back(0);
    ++counts_[id];
    ++size_;
    *words_.append(1) = id;
  });
}

void Corpus::limit_vocabulary(size_t size) {
  std::vector<WordId> kept(vocabulary_.size() - (kEnd + 1));
  if (kept.size() <= size) return;
  std::iota(kept.begin(), kept.end(), kEnd + 1);
  std::stable_sort(kept.begin(), kept.end(), [&](WordId a, WordId b) { return counts_[a] > counts_[b]; });
  for (size_t i = size; i < kept.size(); ++i) counts_[kUnknown] += counts_[kept[i]];
  kept.resize(size);

  Vocabulary limited;
  new_ids_ = {kUnknown, kBegin, kEnd};
  new_ids_.resize(vocabulary_.size(), kUnknown);
  for (const WordId id : kept) new_ids_[id] = limited.add(vocabulary_[id]);
  vocabulary_ = std::move(limited);
}

std::vector<WordId> Corpus::look_up(std::string_view text) const {
  std::vector<WordId> ids;
  split(text, characters_, [&](std::string_view word) { ids.push_back(known_id(vocabulary_, word)); });
  return ids;
}

}  // namespace lmdecode::ngram
