// Lets a language model stand down where it does not apply.
//
// A text is priced in three ways at once, and the best counts:
// - by the model;
// - without it, at a flat rate a little above what the model charges for ordinary text. A stretch of another
//   language comes cheaper that way, even after a fee for each change between the two;
// - by the model, but for a number, a code or a filler, which is priced as ordinary text.
// The bonuses pay back exactly the price of ordinary text, so there the recogniser alone decides.
#pragma once

#include <memory>
#include <string>

#include "search/scorer.h"

namespace lmdecode::search {

// What the fallback knows of a label.
struct LabelKind {
  enum Flag : uint8_t { kDigit = 1, kCapital = 2, kUnspaced = 4, kUnread = 8 };
  // kUnread: the model has nothing for it, as when its text had no punctuation.
  uint8_t flags;
  uint32_t length;      // of its letters
  std::string letters;  // in lower case
};

// What does not depend on the weights.
struct FallbackTable {
  FallbackTable(const std::vector<std::pair<uint8_t, std::string>>& labels,
                const std::vector<std::string>& fillers);

  std::vector<LabelKind> labels;
  std::vector<uint32_t> fillers;  // hashes, sorted
};

// In natural log, before the model's weight.
struct FallbackPrices {
  float token, space, word;  // of ordinary text
  float without;             // of each token, without the model
};

std::shared_ptr<Scorer> with_fallback(std::shared_ptr<const Scorer> model,
                                      std::shared_ptr<const FallbackTable> table, FallbackPrices prices);

}  // namespace lmdecode::search
