// Delayed fusion: the exchange of labels for scores between a beam and the LMs that live in Python.
#pragma once

#include <tuple>

#include "search/beam.h"

namespace lmdecode::search {

// The handle of a text that the LMs have scored, the labels that follow it, and whether they are asked about
// it. If not there are no labels: the handle is only still in use.
using Question = std::tuple<uint32_t, std::vector<Label>, bool>;

class DelayedFusion {
 public:
  // Both arguments must outlive this.
  DelayedFusion(const Settings& settings, Beam& beam) : settings_(settings), beam_(beam) {}

  // Distinct questions, or none if the beam is sure. No frame may come between them and their answer.
  std::vector<Question> ask(bool finished);
  // For each question, the new handle and the LMs' weighted score of its whole text.
  void answer(const std::vector<uint32_t>& handles, const std::vector<double>& scores, bool finished);

 private:
  // The labels that are compared to tell how alike two hypotheses end.
  static constexpr uint32_t kTail = 64;

  // A hypothesis during one round.
  struct Entry {
    Hypothesis* hypothesis;
    Label tail[kTail];  // the last label first
    uint32_t tail_size;
    uint32_t waiting;   // the last labels, which the LMs cannot be shown yet: an unfinished word, or a space
    uint32_t unscored;  // the labels before those that they have not been shown
    uint64_t key;       // of the text without the waiting labels
    uint32_t guide;     // a better entry, to which it keeps its gap if it is not asked about
    uint32_t question;
    bool asked;
  };

  // The common end of two hypotheses.
  struct Likeness {
    uint32_t labels;
    size_t bytes;  // of the text in it that the LMs can be shown
  };

  void survey(bool finished);
  void rank();
  static double behind(const Entry& entry, const Hypothesis& leader);
  Likeness compare(const Entry& a, const Entry& b) const;
  void recombine(double least_margin);
  bool in_doubt() const;
  void choose(bool finished);
  std::vector<Label> unscored_labels(const Entry& entry) const;

  const Settings& settings_;
  Beam& beam_;
  std::vector<Entry> entries_;  // best first
  size_t questions_ = 0;
};

}  // namespace lmdecode::search
