// From a corpus to a model, in bounded memory. The result does not depend on how much there is.
#pragma once

#include "ngram/estimation/corpus.h"
#include "ngram/estimation/smoothing.h"

namespace lmdecode::ngram {

struct EstimationOptions {
  Method method = Method::kKneserNey;
  // For each order, the count up to which n-grams are pruned. These never fall.
  std::vector<uint64_t> thresholds;
  double alpha = 1;      // for additive smoothing
  std::string held_out;  // text, for linear interpolation
};

struct EstimationReport {
  std::vector<uint64_t> counts;
  std::vector<int> fallback_orders;  // whose Kneser-Ney discounts were undefined
  std::vector<double> weights;       // of linear interpolation
};

// Uses up `corpus`, which must hold a sentence.
EstimationReport estimate(Corpus& corpus, const EstimationOptions& options, Workspace& workspace,
                          Writer& writer);

}  // namespace lmdecode::ngram
