// Linear interpolation of back-off models into one.
#pragma once

#include <memory>

#include "ngram/links.h"

namespace lmdecode::ngram {

// A word that one model knows and another lacks has no probability in the other, so that the mixture sums to
// 1 over all their words. As history, it is the other's <unk>.
class Mixer {
 public:
  // Uses up the tables.
  void add(Tables tables);

  // For each word of `text` (UTF-8, single spaces, a sentence a line) and each </s>, its probability under
  // each model in turn.
  std::vector<double> probabilities(std::string_view text) const;

  // Lists every n-gram that any model lists, with its exact mixed probability. The others back off, which
  // comes close. `weights` sum to 1. `by_history` multiplies each by its model's probability of the history.
  Tables mix(const std::vector<double>& weights, bool by_history, const Poll& poll) const;

 private:
  struct Probabilities {
    double word, history;
  };

  struct Part {
    // Of the first of `n` words of the mixture after the others, and of those others.
    Probabilities probabilities(const WordId* ngram, int n) const;

    std::shared_ptr<Model> model;
    std::vector<WordId> ids;  // by the mixture's id; shorter than its vocabulary once later parts add words
  };

  Tables all_;
  std::vector<Part> parts_;
};

}  // namespace lmdecode::ngram
