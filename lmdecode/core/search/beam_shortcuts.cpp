// The frames that do the same to every hypothesis, so that none is copied or looked up.
//
// Most of a recogniser's doubt is about when a label begins and ends, and not about what it is. In "a? a a?",
// where "a?" is a or the blank, all four paths spell one text, and the beam takes one step for them.
#include "search/beam.h"

namespace lmdecode::search {

// A frame with at least one label.
void Beam::grow(const Frame& frame) {
  if (frame.count > 1 || settings_.best_path) return expand(frame);
  const Candidate& candidate = frame.candidates[0];
  if (all_hold(candidate.label)) {
    hold_in_place(frame);
  } else if (!all_take(candidate.label)) {
    return expand(frame);
  } else if (frame.blank == 0) {
    take_in_place(new_token(candidate, frame), candidate.probability);
  } else if (settings_.fusion) {
    return expand(frame);
  } else {
    onset_ = Onset{candidate, frame.blank, frame.total};
    return;
  }
  likeliest_ = candidate.probability > frame.blank ? candidate.label : alphabet_.none();
}

// A frame with nothing but the blank.
void Beam::rest() {
  for (Hypothesis& hypothesis : beam_)
    hypothesis.blank = hypothesis.mass(settings_.best_path), hypothesis.held = 0;
  resting_ = true;
  likeliest_ = alphabet_.none();
}

// Whether the label adds nothing to any path.
bool Beam::all_hold(Label label) const {
  const bool space = label == alphabet_.space();
  for (const Hypothesis& hypothesis : beam_) {
    if (hypothesis.token.label != label || !(space || hypothesis.blank == 0)) return false;
  }
  return true;
}

// Whether the label is a new token on every path, and leaves the hypotheses distinct.
bool Beam::all_take(Label label) const {
  const bool may_merge = alphabet_.ambiguous() && !settings_.scores_labels && beam_.size() > 1;
  if (branches_always_ || may_merge) return false;
  const bool space = label == alphabet_.space();
  for (const Hypothesis& hypothesis : beam_) {
    if (space ? !hypothesis.in_word : hypothesis.token.label == label && hypothesis.held > 0) return false;
  }
  return true;
}

// The frame's probability goes to the factor that all share, so the scores stay as they are.
void Beam::hold_in_place(const Frame& frame) {
  const float probability = frame.candidates[0].probability;
  const double both = double{probability} + frame.blank, share = probability / both;
  divisor_ /= both;
  const bool lasts = probability > frame.blank;
  const float peak = probability / frame.total;
  for (Hypothesis& hypothesis : beam_) {
    const double mass = hypothesis.mass();
    hypothesis.held = mass * share, hypothesis.blank = mass * (frame.blank / both);
    if (!lasts) continue;
    hypothesis.token.end = clock_ + 1;
    hypothesis.token.peak = std::max(hypothesis.token.peak, peak);
  }
  resting_ = false;
}

void Beam::take_in_place(const Token& token, double probability) {
  if (beam_.size() > 1 && objective_.looks_up(token.label)) {
    for (const Hypothesis& hypothesis : beam_)
      objective_.prefetch(state(hypothesis), token.label, hypothesis.in_word);
  }
  for (Hypothesis& hypothesis : beam_) {
    const double gain =
        objective_.extend(state(hypothesis), token.label, hypothesis.in_word, Objective::ignore);
    become_child(hypothesis, token, record(hypothesis), hypothesis.mass() * probability * token_factor_,
                 gain);
  }
  if (beam_.size() > 1 || beam_[0].held < kLeastMass || beam_[0].held > kMostMass)
    prune(threshold_, recombination_margin_);
  resting_ = false;
}

// If this frame is sure of the onset's label, takes both frames and returns true. Otherwise takes the onset.
bool Beam::resolve_onset(const Frame& frame) {
  const Onset onset = *onset_;
  if (frame.count != 1 || frame.blank > 0 || frame.candidates[0].label != onset.candidate.label) {
    expand_onset();
    return false;
  }
  Token token = new_token(frame.candidates[0], frame);
  if (const std::optional<Token> earlier = begun())
    token.start = earlier->start, token.peak = std::max(token.peak, earlier->peak);
  onset_.reset();
  take_in_place(token, (double{onset.candidate.probability} + onset.blank) * frame.candidates[0].probability);
  return true;
}

void Beam::expand_onset() {
  const Onset onset = *onset_;
  onset_.reset();
  --clock_;
  expand({&onset.candidate, 1, onset.blank, onset.total});
  ++clock_;
}

std::optional<Token> Beam::begun() const {
  if (!onset_ || onset_->candidate.probability <= onset_->blank) return {};
  return Token{onset_->candidate.label, false, clock_ - 1, clock_,
               onset_->candidate.probability / onset_->total};
}

}  // namespace lmdecode::search
