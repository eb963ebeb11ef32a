// What each column of the emissions does to the text.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace lmdecode::search {

using Label = uint32_t;

// A label on a path, with its frames (`end` exclusive) and its highest probability in them.
struct Token {
  Label label : 31;
  Label split : 1;  // whether a word begins here, though nothing is written to say so
  int32_t start, end;
  float peak;
};

// A word of a text, and the tokens [first, last) that spell it.
struct Word {
  std::string text;
  uint32_t first, last;
  bool split = false;  // as its first token's
};

// What one end of a label's text is like. A word break needs no space where either side is of a script
// without spaces, and neither is part of a larger character.
enum class Edge : uint8_t { kSpaced, kUnspaced, kAttached };

// A label without text is a space if it opens a word, and otherwise silent, like the blank. Its text may be
// part of a character.
struct Piece {
  std::string text;
  bool opens = false;   // a word boundary comes before the text
  bool closes = false;  // and after it
  Edge left = Edge::kSpaced, right = Edge::kSpaced;
};

class Alphabet {
 public:
  explicit Alphabet(std::vector<Piece> pieces);

  size_t size() const { return pieces_.size(); }
  const Piece& operator[](Label label) const { return pieces_[label]; }

  // Stands for no label.
  Label none() const { return static_cast<Label>(size()); }
  // The label under which all spaces are summed. Without spaces it is none() + 1, which no token has.
  Label space() const { return space_; }
  // The label itself, space() or, if it is silent, none().
  Label representative(Label label) const { return representatives_[label]; }
  // Whether a text can be spelled by more than one sequence of labels, spaces aside.
  bool ambiguous() const { return ambiguous_; }
  // Whether some label is part of a character. Texts with different hashes may then be equal, in U+FFFD.
  bool splits_characters() const { return splits_characters_; }
  bool in_word_after(Label label) const { return label != space_ && !pieces_[label].closes; }
  // Whether some label is of a script without spaces.
  bool unspaced() const { return unspaced_; }
  // Whether an unwritten break may part two labels that nothing else parts.
  bool may_split(Label before, Label after) const {
    if (before == none() || !in_word_after(before) || pieces_[after].opens) return false;
    const Edge a = pieces_[before].right, b = pieces_[after].left;
    return std::max(a, b) == Edge::kUnspaced;
  }

  // The hash of a text after `label`, whatever labels spelled it. The empty text has the hash 0. A space
  // counts only once the next word begins. `split` makes an unwritten break count too.
  uint64_t extend_hash(uint64_t hash, Label label, bool in_word, bool split) const {
    if (label == space_) return hash;
    if (split) hash = hash * kHashBase + 1;
    if (hash && (!in_word || pieces_[label].opens)) hash = hash * kHashBase + ' ';
    return hash * hashes_[label].factor + hashes_[label].term;
  }

  std::vector<Word> words(const std::vector<Token>& tokens) const;
  std::string text(const std::vector<Token>& tokens) const;

 private:
  static constexpr uint64_t kHashBase = 0x9e3779b97f4a7c15;
  struct Polynomial {
    uint64_t factor = 1, term = 0;
  };

  std::vector<Piece> pieces_;
  std::vector<Label> representatives_;
  std::vector<Polynomial> hashes_;
  Label space_;
  bool ambiguous_ = false, splits_characters_ = false, unspaced_ = false;
};

}  // namespace lmdecode::search
