// The kinds of scorer. Each has a file of its own.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "ngram/model.h"
#include "search/scorer.h"

namespace lmdecode::search {

// In the spellings and contexts of the n-gram scorers, symbols carry the flags of unforeseen.h.
using ModelPointer = std::shared_ptr<const ngram::Model>;

// A word n-gram over code points. `words` has a spelling for each of `ids`, each followed by a zero.
std::shared_ptr<Scorer> word_scorer(ModelPointer model, std::u32string_view words,
                                    const std::vector<ngram::WordId>& ids, Spellings spellings);

// A language's list of words without case, as for word_scorer, with their scores in natural log. `spelling`
// is a character n-gram for other words, which score `unknown` on top. `letter_ids` are its ids by code
// point.
// `morphemes` says that the list holds the parts of words.
std::shared_ptr<Scorer> word_list_scorer(std::u32string_view words, std::vector<float> scores, float unknown,
                                         ModelPointer spelling,
                                         const std::vector<std::pair<Symbol, ngram::WordId>>& letter_ids,
                                         Spellings spellings, bool morphemes);

// What an unknown word scores on top of <unk>. `Pricing` in lm/ngram/pricing.py explains the fields.
struct Price {
  float unknown;
  uint32_t span;
  std::optional<float> spelled;
};

// Like word_scorer, without the flags of unforeseen.h. A word whose id is marked kUnlisted keeps its own
// score, and gains `price.unknown` too.
constexpr ngram::WordId kUnlisted = 1u << 31;
std::shared_ptr<Scorer> priced_word_scorer(ModelPointer model, std::u32string_view words,
                                           const std::vector<ngram::WordId>& ids, Spellings spellings,
                                           Price price);

// A word n-gram whose file has no word list, over UTF-8 bytes.
std::shared_ptr<Scorer> unlisted_word_scorer(ModelPointer model, Spellings spellings);

// A character or token n-gram, over its word ids; higher symbols are unknown to it. `space` is what a word
// boundary is scored as, or kBreak for nothing; a token model scores only written spaces. Each of
// `compositions` is a character, a combining mark, and the character that they make. Unless it is
// `limited`, an unknown unit costs all that the model says.
std::shared_ptr<Scorer> unit_scorer(ModelPointer model, Spellings spellings, Symbol space, bool tokens,
                                    const std::vector<std::array<Symbol, 3>>& compositions,
                                    bool limited = true);

// Forbids all but `words`, over code points.
std::shared_ptr<Scorer> lexicon_scorer(std::u32string_view words, Spellings spellings);

}  // namespace lmdecode::search
