// What text costs that an n-gram could not foresee: numbers, codes, names, and characters that it never saw.
//
// The model's own price for these measures how little its corpus had of them, not how unlikely they are, and
// would outvote a recogniser that is sure. So each costs at most what it would in text that has its share of
// them. Prices are in natural log, and were chosen on the dev sets of LibriSpeech and Copiste.
#pragma once

#include <iterator>

#include "search/scorer.h"

namespace lmdecode::search {

// Flags of a symbol in the spellings of an n-gram's scorer.
constexpr Symbol kDigit = 1u << 30, kPunctuation = 1u << 29, kCapital = 1u << 28, kSmall = 1u << 27;
constexpr Symbol kKinds = kDigit | kPunctuation | kCapital | kSmall;

// The few bits of the past that the prices depend on.
class Unforeseen {
 public:
  static constexpr float kNoLimit = -1e30f;
  // Beginning an unknown word. They come in runs, as in a name or a quotation; were the second as dear as the
  // first, it would pay to glue the two together.
  static constexpr float kWord = -9, kNextWord = -5;
  // Ending a word after a digit.
  static constexpr float kNumberEnd = -1.5f;

  bool after_digit() const { return digits_ > 0; }
  uint32_t signature() const { return code_ << 6 | digits_ << 3 | last_; }

  // The least log-probability of a symbol with these flags. `foreign` is that of a character that the model
  // lacks, or kNoLimit for one that it has.
  float add(Symbol flags, float foreign) {
    if (flags & kDigit) {
      const float price = digit_price();
      code_ |= !digits_ && last_ == kUpper;
      if (digits_ < std::size(kLaterDigits)) ++digits_;
      return price;
    }
    float price = foreign;
    if (flags & kPunctuation) {
      if (digits_) price = kMarkAfterDigit;
      last_ = digits_ ? kAfterNumber : kBetween;
    } else if (foreign == kNoLimit && flags & kCapital) {
      price = code_ || (!digits_ && last_ == kUpper) ? kInCode : digits_ ? kIntoCode : kNoLimit;
      code_ |= digits_ > 0;
      last_ = kUpper;
    } else if (foreign == kNoLimit) {
      code_ = false;
      last_ = kLetter;
    } else {
      if (!digits_ && (last_ == kForeign || last_ == kAfterForeign)) price = kNextForeign;
      last_ = kForeign;
    }
    digits_ = 0;
    return price;
  }

  void add_space() {
    if (digits_ || last_ >= kLetter)
      last_ = digits_ ? kAfterNumber : last_ == kForeign ? kAfterForeign : kBetween;
    digits_ = 0, code_ = false;
  }

 private:
  float digit_price() const {
    if (code_) return kInCode;
    if (digits_) return kLaterDigits[digits_ - 1];
    if (last_ == kUpper) return kIntoCode;
    return last_ == kAfterNumber ? kNextNumber : last_ >= kLetter ? kDigitInWord : kNumber;
  }

  // A number's first digit: on its own, in a date or a group of thousands, and right after a letter.
  static constexpr float kNumber = -5, kNextNumber = -2.5f, kDigitInWord = -7.5f;
  // About what any letter costs, so that neither adding nor dropping one pays, and shifted by how common
  // numbers of each length are. The last holds from the sixth digit on.
  static constexpr float kLaterDigits[] = {-1.4f, -2.2f, -0.7f, -3.2f, -1.5f};
  static constexpr float kMarkAfterDigit = -3.5f, kNextForeign = -2.5f;
  // A code mixes capitals and digits, which then cost the same: only the recogniser can tell O from 0 there.
  static constexpr float kIntoCode = -4, kInCode = -3;

  enum Last : uint8_t { kBetween, kAfterNumber, kAfterForeign, kLetter, kUpper, kForeign };
  uint8_t digits_ = 0;    // in a row
  Last last_ = kBetween;  // before those
  bool code_ = false;
};

}  // namespace lmdecode::search
