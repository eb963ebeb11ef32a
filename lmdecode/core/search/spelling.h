// What it costs to spell an unknown word: a Witten-Bell n-gram model of the vocabulary's letters. Names and
// foreign words follow it only loosely, so a letter's price lies halfway between that model's and a flat
// rate.
#pragma once

#include "search/vocabulary.h"

namespace lmdecode::search {

class SpellingModel {
 public:
  // The last letters, five bits each. A word starts with 0.
  using Context = uint16_t;
  static constexpr Letter kEnd = 0;
  // An extra charge, without which a whole sentence of a script without spaces could pass for one unknown
  // word.
  static constexpr float kLetterOfLongWord = -1.5f;

  // Each word of `text` counts once, since unknown words resemble rare ones more than common ones.
  SpellingModel(std::u32string_view text, const Vocabulary& vocabulary);

  // The price in natural log of `letter`, which joins the context.
  float advance(Context& context, Letter letter) const {
    const uint32_t at = event(context, letter);
    context = static_cast<Context>(at & kContextMask);
    return table_[at] + (letter >= kRareLetter ? among_rare_[letter - kRareLetter] : 0);
  }

  // The most that a letter of no word costs.
  float foreign() const { return foreign_; }
  // Twice the mean length of a word, its end included.
  uint32_t longest_usual() const { return longest_usual_; }

 private:
  static constexpr int kOrder = 3, kBits = 5;
  static constexpr uint32_t kClasses = 1 << kBits, kContextMask = (1 << kBits * (kOrder - 1)) - 1;
  static_assert(kClasses == kRareLetter + 1);

  static uint32_t event(Context context, Letter letter) {
    return context << kBits | (letter < kRareLetter ? letter : kRareLetter);
  }

  static std::vector<float> estimate(const std::vector<float>& counts, const std::vector<float>& uniform);

  std::vector<float> table_;
  std::vector<float> among_rare_;  // the rare letters share one class, and each has a part of it
  float foreign_;
  uint32_t longest_usual_;
};

}  // namespace lmdecode::search
