#include "search/fusion.h"

#include <stdexcept>

namespace lmdecode::search {

std::vector<Question> DelayedFusion::ask(bool finished) {
  const Alphabet& alphabet = *settings_.alphabet;
  const Fusion& fusion = *settings_.fusion;
  beam_.prune(fusion.threshold, -kImpossible);
  std::vector<Question> questions;
  for (const Hypothesis& hypothesis : beam_.hypotheses()) {
    Estimate::State& estimate = beam_.estimate(hypothesis);
    std::vector<Label> labels(hypothesis.length - estimate.scored);
    if (!labels.empty()) labels.back() = hypothesis.token.label;
    Trace::Id id = hypothesis.parent;
    for (size_t i = labels.size(); i-- > 1; id = beam_.trace().node(id).parent) {
      labels[i - 1] = beam_.trace().node(id).token.label;
    }
    if (fusion.whole_words && !finished) {
      for (bool boundary = false; !labels.empty() && !boundary && !alphabet[labels.back()].closes;) {
        boundary = alphabet[labels.back()].opens;
        labels.pop_back();
      }
    }
    // A space waits for the word after it.
    if (!labels.empty() && labels.back() == alphabet.space()) labels.pop_back();
    estimate.scored += static_cast<uint32_t>(labels.size());
    questions.emplace_back(estimate.handle, std::move(labels));
  }
  return questions;
}

void DelayedFusion::answer(const std::vector<uint32_t>& handles, const std::vector<double>& scores,
                           bool finished) {
  const Fusion& fusion = *settings_.fusion;
  std::vector<Hypothesis>& hypotheses = beam_.hypotheses();
  if (handles.size() != hypotheses.size() || scores.size() != handles.size())
    throw std::logic_error("bad fuse");
  for (size_t i = 0; i < hypotheses.size(); ++i) {
    Estimate::State& estimate = beam_.estimate(hypotheses[i]);
    const double replaced = fusion.whole_words || finished ? estimate.finished : estimate.spelled;
    const double error = scores[i] - fusion.weight * replaced;
    hypotheses[i].bias += error - estimate.error;
    hypotheses[i].score += error - estimate.error;
    estimate.error = error;
    estimate.handle = handles[i];
  }
  if (!finished) beam_.prune(settings_.beam_threshold, fusion.recombination_margin);
}

}  // namespace lmdecode::search
