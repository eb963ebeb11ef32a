#include "search/alphabet.h"

#include <algorithm>
#include <unordered_set>

#include "search/utf8.h"

namespace lmdecode::search {

Alphabet::Alphabet(std::vector<Piece> pieces) : pieces_(std::move(pieces)), space_(none() + 1) {
  std::unordered_set<std::string> texts;
  for (Label label = 0; label < size(); ++label) {
    const Piece& piece = pieces_[label];
    Polynomial& hash = hashes_.emplace_back();
    for (const unsigned char byte : piece.text) {
      hash = {hash.factor * kHashBase, hash.term * kHashBase + byte + 256};
    }
    if (piece.text.empty()) {
      if (piece.opens) space_ = std::min(space_, label);
      representatives_.push_back(piece.opens ? space_ : none());
      continue;
    }
    representatives_.push_back(label);
    unspaced_ |= piece.left == Edge::kUnspaced || piece.right == Edge::kUnspaced;
    const auto characters =
        std::count_if(piece.text.begin(), piece.text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
    splits_characters_ |= valid_utf8(piece.text) != piece.text;
    ambiguous_ |= splits_characters_ || characters > 1 || piece.opens || piece.closes ||
                  !texts.insert(piece.text).second;
  }
}

std::vector<Word> Alphabet::words(const std::vector<Token>& tokens) const {
  std::vector<Word> words;
  bool in_word = false;
  for (uint32_t i = 0; i < tokens.size(); ++i) {
    const Label label = tokens[i].label;
    if (label != space_) {
      if (!in_word || pieces_[label].opens || tokens[i].split)
        words.push_back({"", i, i, tokens[i].split != 0});
      words.back().text += pieces_[label].text;
      words.back().last = i + 1;
    }
    in_word = in_word_after(label);
  }
  for (size_t i = 0; splits_characters_ && i < words.size(); ++i) words[i].text = valid_utf8(words[i].text);
  return words;
}

std::string Alphabet::text(const std::vector<Token>& tokens) const {
  std::string text;
  text.reserve(tokens.size());
  bool in_word = false;
  for (const Token& token : tokens) {
    const Piece& piece = pieces_[token.label];
    if (token.label != space_ && !text.empty() && (!in_word || piece.opens)) text += ' ';
    for (const char byte : piece.text) text += byte;
    in_word = in_word_after(token.label);
  }
  return splits_characters_ ? valid_utf8(text) : text;
}

}  // namespace lmdecode::search
