// An inverted index of the trigrams that a block of lines may hold, by which most lines are passed over.
//
// The lines are cut into slots of a few letters. A trigram's posting list names the slots in which it may
// end, each with a level from 1 to 7 for its probability there. A posting is a LEB128 number: eight times the
// distance from the slot before, plus the level. Trigrams are hashed, and those of one hash share a list.
//
// Collections store these lists. Whoever changes them must raise the version in collection/search/index.py.
#pragma once

#include <string>
#include <vector>

#include "spotting/lattice.h"

namespace lmdecode::spotting {

struct Postings {
  std::vector<uint32_t> slots;     // for each line, how many it has
  std::vector<std::string> lists;  // for each hash
};

Postings index_lines(const Folding& folding, const std::vector<std::string_view>& lines);

// The hashes of the trigrams of a pattern's symbols, each once.
std::vector<uint32_t> trigrams_of(const Symbols& symbols);

// For each line, the highest sum of the lists' levels over a stretch that ends in it and could hold
// `symbol_count` symbols.
std::vector<uint16_t> rate_lines(const std::vector<uint32_t>& slots,
                                 const std::vector<std::string_view>& lists, size_t symbol_count);

}  // namespace lmdecode::spotting
