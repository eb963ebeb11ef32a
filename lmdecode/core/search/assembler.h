// Shows a scorer whole characters, with their marks in one order, however the labels spell them.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "search/scorer.h"

namespace lmdecode::search {

// A label of the inner scorer, and its rank among the marks of one letter. Rank 0 is no mark.
using Atom = std::pair<Label, uint8_t>;
// The atoms of each code point from this one up to the next range's.
using AtomRange = std::pair<uint32_t, std::vector<Atom>>;

// `texts` has the bytes of each label. `ranges` are sorted and begin at code point 0.
std::shared_ptr<Scorer> assembler(std::shared_ptr<const Scorer> inner, std::vector<std::string> texts,
                                  std::vector<AtomRange> ranges);

}  // namespace lmdecode::search
