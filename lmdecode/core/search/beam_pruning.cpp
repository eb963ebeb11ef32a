// Cutting the hypotheses back. A hypothesis is dropped by making its score kImpossible, and then swept out.
#include "search/beam.h"

namespace lmdecode::search {
namespace {

// Whether the leader's best path is no worse both after a blank and on the last label.
bool outdoes(const Hypothesis& leader, const Hypothesis& other) {
  const double factor = std::exp(leader.bias - other.bias);
  return leader.blank * factor >= other.blank && leader.held * factor >= other.held;
}

bool is_within_word(const Hypothesis& hypothesis, const Alphabet& alphabet) {
  if (!hypothesis.in_word || alphabet.space() > alphabet.none()) return false;
  const Piece& piece = alphabet[hypothesis.token.label];
  return !piece.opens && piece.right == Edge::kSpaced;
}

}  // namespace

void Beam::prune(double threshold, double recombination_margin) {
  if (beam_.size() > 1) {
    double best = kImpossible;
    for (const Hypothesis& hypothesis : beam_) best = std::max(best, hypothesis.score - hypothesis.promised);
    sweep(best - threshold);
    if (beam_.size() > 1 && !std::isinf(recombination_margin)) recombine(recombination_margin);
    if (beam_.size() > settings_.beam_size) keep_best();
  }
  double mass = 0;
  for (const Hypothesis& hypothesis : beam_) mass = std::max(mass, hypothesis.mass());
  if (mass < kLeastMass || mass > kMostMass) rescale(mass);
}

// Several are greedy where a text without spaces can be cut into words in several ways.
bool Beam::is_spared(const Hypothesis& hypothesis) const {
  const auto replaces = [&](const Hypothesis& other) {
    return other.greedy && &other != &hypothesis && other.score >= hypothesis.score;
  };
  return hypothesis.greedy && hypothesis.score > kImpossible &&
         std::none_of(beam_.begin(), beam_.end(), replaces);
}

void Beam::sweep(double cutoff) {
  cutoff = std::max(cutoff, std::numeric_limits<double>::lowest());
  size_t size = beam_.size();
  for (size_t i = size; i-- > 0;) {
    if (beam_[i].score >= cutoff || is_spared(beam_[i])) continue;
    beam_[i].greedy = false;
    free_states_.push_back(beam_[i].state);
    if (i != --size) beam_[i] = beam_[size];
  }
  beam_.resize(size);
}

void Beam::recombine(double margin) {
  table_.clear();
  bool equivalents = false;
  for (uint32_t i = 0; i < beam_.size(); ++i) {
    Hypothesis& hypothesis = beam_[i];
    if (!hypothesis.signature)
      hypothesis.signature = objective_.signature(state(hypothesis), hypothesis.recent);
    uint32_t& leader = table_.insert(hypothesis.signature, i);
    if (leader == i) continue;
    equivalents = true;
    if (hypothesis.score > beam_[leader].score) leader = i;
  }
  if (!equivalents) return;
  for (Hypothesis& hypothesis : beam_) {
    Hypothesis& leader = beam_[table_.find(hypothesis.signature)];
    if (&leader == &hypothesis || hypothesis.score > leader.score - margin) continue;
    // Within a word, a scorer may leave small differences out of its signature.
    if (hypothesis.greedy && is_within_word(hypothesis, alphabet_)) continue;
    if (hypothesis.greedy && !objective_.is_no_worse(state(leader), state(hypothesis))) continue;
    if ((settings_.best_path || hypothesis.greedy) && !outdoes(leader, hypothesis)) continue;
    merge(hypothesis, leader);
  }
  sweep(kImpossible);
}

void Beam::merge(Hypothesis& hypothesis, Hypothesis& leader) {
  if (keeps_rivals_) {
    const double acoustic_gap =
        std::log(hypothesis.mass(settings_.best_path) / leader.mass(settings_.best_path));
    const double gap = std::min(acoustic_gap + hypothesis.bias - leader.bias, 0.0);
    leader.rivals = trace_.add(Trace::Rival{record(hypothesis), leader.rivals, static_cast<float>(gap),
                                            static_cast<float>(acoustic_gap)});
  }
  leader.greedy |= hypothesis.greedy;
  hypothesis.score = kImpossible;
}

void Beam::keep_best() {
  const auto nth_score = [&](size_t n, double promise_share) {
    scores_.clear();
    for (const Hypothesis& hypothesis : beam_)
      scores_.push_back(hypothesis.score - promise_share * hypothesis.promised);
    std::nth_element(scores_.begin(), scores_.begin() + (n - 1), scores_.end(), std::greater<>());
    return scores_[n - 1];
  };
  const size_t places = settings_.beam_size;
  // Some extra places go to the hypotheses that would lead if no hotword completed.
  size_t extra = objective_.promises() ? (places + 3) / 4 : 0;
  const double without_promises = extra ? nth_score(extra, 1) : 0;
  const double cutoff = nth_score(places, 0);
  auto ties = std::count(scores_.begin(), scores_.begin() + places, cutoff);
  for (Hypothesis& hypothesis : beam_) {
    if (hypothesis.score > cutoff || (hypothesis.score == cutoff && ties-- > 0)) continue;
    if (extra && hypothesis.score - hypothesis.promised >= without_promises) {
      --extra;
    } else if (!is_spared(hypothesis)) {
      hypothesis.score = kImpossible;
    }
  }
  if (keeps_crowded_out_) keep_as_rivals();
  sweep(kImpossible);
}

// Each dropped hypothesis joins the best survivor that ends in the same two labels.
void Beam::keep_as_rivals() {
  table_.clear();
  for (uint32_t i = 0; i < beam_.size(); ++i) {
    if (beam_[i].score == kImpossible) continue;
    uint32_t& leader = table_.insert(mix(beam_[i].recent, 1), i);
    if (beam_[i].score > beam_[leader].score) leader = i;
  }
  for (Hypothesis& hypothesis : beam_) {
    if (hypothesis.score > kImpossible) continue;
    const uint32_t leader = table_.find(mix(hypothesis.recent, 1));
    if (leader != KeyTable::kAbsent) merge(hypothesis, beam_[leader]);
  }
}

// By a power of two, which loses no bits.
void Beam::rescale(double mass) {
  const int exponent = std::ilogb(mass);
  exponent_ += exponent;
  for (Hypothesis& hypothesis : beam_) {
    hypothesis.blank = std::ldexp(hypothesis.blank, -exponent);
    hypothesis.held = std::ldexp(hypothesis.held, -exponent);
    const double scaled = hypothesis.mass(settings_.best_path);
    hypothesis.score = scaled > 0 ? rough_log(scaled) + hypothesis.bias : kImpossible;
  }
  sweep(kImpossible);
}

// Commits the best hypothesis's text beyond the horizon, and frees the pasts that no hypothesis has.
void Beam::tidy() {
  if (clock_ > settings_.horizon && beam_.size() > 1) {
    Hypothesis& leader = beam_[&best() - beam_.data()];
    Trace::Id anchor = leader.parent;
    while (anchor != Trace::kRoot && trace_.node(anchor).token.end > clock_ - settings_.horizon) {
      anchor = trace_.node(anchor).parent;
    }
    for (Hypothesis& hypothesis : beam_) {
      Trace::Id node = hypothesis.parent;
      while (node > anchor) node = trace_.node(node).parent;
      if (node == anchor) continue;
      leader.greedy |= hypothesis.greedy;
      hypothesis.score = kImpossible;
    }
    sweep(kImpossible);
  }
  if (trace_.is_due()) {
    std::vector<Trace::Id*> roots = {&settled_};
    for (Hypothesis& hypothesis : beam_) roots.insert(roots.end(), {&hypothesis.parent, &hypothesis.rivals});
    trace_.collect(roots);
  }
}

}  // namespace lmdecode::search
