// Delayed fusion: the exchange of labels for scores between a beam and the LMs that live in Python.
#pragma once

#include "search/beam.h"

namespace lmdecode::search {

// The handle of a text that the LMs have scored, and the labels that follow it.
using Question = std::pair<uint32_t, std::vector<Label>>;

class DelayedFusion {
 public:
  // Both arguments must outlive this.
  DelayedFusion(const Settings& settings, Beam& beam) : settings_(settings), beam_(beam) {}

  std::vector<Question> ask(bool finished);
  // For each question, the new handle and the LMs' weighted score of its whole text.
  void answer(const std::vector<uint32_t>& handles, const std::vector<double>& scores, bool finished);

 private:
  const Settings& settings_;
  Beam& beam_;
};

}  // namespace lmdecode::search
