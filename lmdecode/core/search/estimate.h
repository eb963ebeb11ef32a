// Stands in for the delayed LMs, which live in Python, over the text that they have not scored yet.
#pragma once

#include <memory>

#include "search/numbers.h"
#include "search/scorer.h"

namespace lmdecode::search {

// How LMs that live in Python join the search. `Schedule` in decoding/fusion.py explains the distances, in
// nats.
struct Fusion {
  double weight;     // of the estimate that stands in for all of them
  bool whole_words;  // whether they are shown only finished words
  double threshold, recombination_margin;
  double doubt = threshold, follower_threshold = threshold;
  double halving_bytes = 5;
};

class Estimate final : public Scorer {
 public:
  struct State {
    double total;     // the estimate for the whole text
    double finished;  // and for its finished words
    double spelled;   // and up to its last letter
    double error;     // the delayed LMs' weighted score less the weighted estimate, for the scored tokens
    uint64_t recent;  // a few bits of each of the last twelve labels
    uint32_t handle;  // Python's name for the LMs' states after the scored tokens
    uint32_t scored;  // how many tokens those are
  };

  // The estimate is the score of `model` or, without one, a flat rate.
  Estimate(const Scorer* model, const Alphabet& alphabet) : model_(model), alphabet_(alphabet) {
    size_ = sizeof(State) + (model ? model->size() : 0);
    close_headroom_ = model ? model->close_headroom() : 0;
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    State& state = *static_cast<State*>(memory) = {};
    if (model_) model_->start(&state + 1, context, begins_sentence);
  }

  float append(void* memory, Label label) const override {
    State& state = *static_cast<State*>(memory);
    state.recent = state.recent << 5 | (mix(label, 1) & 31);
    const auto bytes = static_cast<float>(alphabet_[label].text.size());
    const float gain = model_ ? model_->append(&state + 1, label) : kPerByte * bytes;
    state.spelled = state.total += gain;
    return gain;
  }

  float close(void* memory, bool written) const override {
    State& state = *static_cast<State*>(memory);
    const float gain = model_ ? model_->close(&state + 1, written) : kPerByte;
    state.finished = state.total += gain;
    return gain;
  }

  float finish(void* memory, bool ends_sentence) const override {
    State& state = *static_cast<State*>(memory);
    const float gain = model_ ? model_->finish(&state + 1, ends_sentence) : 0;
    state.finished = state.total += gain;
    return gain;
  }

  // Here equal signatures only suggest similar gains.
  uint64_t signature(const void* state) const override {
    return static_cast<const State*>(state)->recent << 4;
  }

 private:
  // About the cross-entropy of a good LM, in nats.
  static constexpr float kPerByte = -1;

  const Scorer* model_;
  const Alphabet& alphabet_;
};

}  // namespace lmdecode::search
