// Laying a model out as a KenLM probing binary.
#pragma once

#include "ngram/probing.h"
#include "ngram/tables.h"

namespace lmdecode::ngram {

// The header for a model with these counts.
Header probing_header(std::vector<uint64_t> counts);

// Writes everything that comes before the unigrams' weights into a block of zeros.
void write_front(const Header& header, const Vocabulary& vocabulary, uint8_t* image);

// The whole file, in memory. Fills the gaps of `tables` if they have any.
Memory probing_image(Tables& tables);

}  // namespace lmdecode::ngram
