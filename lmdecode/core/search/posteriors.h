// How much of the lattice's probability agrees with each token and word of a reading.
#pragma once

#include "search/reading.h"
#include "search/trace.h"

namespace lmdecode::search {

// `endings` are the final hypotheses, best first; the posteriors are for the first one's own tokens.
Posteriors lattice_posteriors(const Alphabet& alphabet, const Trace& trace,
                              const std::vector<Trace::Rival>& endings);

// The same from a list of whole readings and their scores, for the reading at `index`.
Posteriors list_posteriors(const Alphabet& alphabet, const std::vector<const Reading*>& readings,
                           const std::vector<double>& scores, size_t index);

}  // namespace lmdecode::search
