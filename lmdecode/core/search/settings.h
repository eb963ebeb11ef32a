#pragma once

#include <memory>
#include <vector>

#include "search/estimate.h"
#include "search/hotwords.h"
#include "search/numbers.h"

namespace lmdecode::search {

// A decoder. Immutable, so threads share it.
struct Settings {
  std::shared_ptr<const Alphabet> alphabet;
  std::vector<std::shared_ptr<const Scorer>> models;
  std::vector<double> weights;
  std::shared_ptr<const Scorer> lexicon;
  std::shared_ptr<const Fusion> fusion;
  double word_bonus, token_bonus;
  bool sentence_boundaries;
  // Whether the score of a text depends on the labels that spell it.
  bool scores_labels;
  size_t beam_size;
  double beam_threshold, label_threshold;
  // Text older than this many frames is committed.
  int horizon;
  // Whether a text scores as its best path, and not as the sum of all.
  bool best_path = false;
  // A label with a lower log-probability is skipped, unless it is the frame's best.
  double label_floor = kImpossible;
  // Whether the two thresholds shrink while the recogniser is sure.
  bool adaptive_pruning = false;
};

// What varies from one input to the next.
struct Request {
  // For each model and then the lexicon. Empty if there is no context.
  std::vector<Symbols> context;
  std::shared_ptr<const Scorer> hotwords;
  size_t readings = 1;
  bool confidence = false;
};

}  // namespace lmdecode::search
