// Growing the hypotheses in a frame that is in doubt. beam_pruning.cpp cuts them back.
#include "search/beam.h"

namespace lmdecode::search {
namespace {

constexpr Trace::Id kUnrecorded = UINT32_MAX;
constexpr int kMostPrefetches = 24;
constexpr double kPrefetchThreshold = 8;
// What a frame costs when the lexicon allows none of its labels.
constexpr double kSkippedFrame = 1e-12;

Label likeliest(const Frame& frame, const Alphabet& alphabet) {
  const bool silent = frame.count == 0 || frame.blank >= frame.candidates[0].probability;
  return silent ? alphabet.none() : frame.candidates[0].label;
}

}  // namespace

// What a new hypothesis must reach, going by those seen so far in this frame.
class Beam::Cutoff {
 public:
  // Promises must not crowd out the hypotheses that would win without them, so then no places are counted.
  Cutoff(double threshold, size_t beam_size, bool promises, std::vector<double>& heap)
      : threshold_(threshold), places_(promises ? 0 : beam_size), heap_(heap) {
    heap_.clear();
  }

  double within_threshold = kImpossible;
  double within_beam = kImpossible;

  void admit(const Hypothesis& hypothesis) {
    within_threshold = std::max(within_threshold, hypothesis.score - hypothesis.promised - threshold_);
    within_beam = std::max(within_beam, within_threshold);
    if (heap_.size() < places_) {
      heap_.push_back(hypothesis.score);
      if (heap_.size() < places_) return;
      std::make_heap(heap_.begin(), heap_.end(), std::greater<>());
    } else if (places_ && hypothesis.score > heap_[0]) {
      replace_lowest(hypothesis.score);
    } else {
      return;
    }
    within_beam = std::max(within_beam, heap_[0]);
  }

 private:
  void replace_lowest(double score) {
    size_t at = 0;
    for (size_t child = 1; child < places_; at = child, child = 2 * at + 1) {
      child += child + 1 < places_ && heap_[child + 1] < heap_[child];
      if (heap_[child] >= score) break;
      heap_[at] = heap_[child];
    }
    heap_[at] = score;
  }

  double threshold_;
  size_t places_;
  std::vector<double>& heap_;  // the best scores, lowest first
};

Beam::Beam(const Settings& settings, const Request& request)
    : settings_(settings),
      alphabet_(*settings.alphabet),
      objective_(settings, request, Objective::Use::kSearch),
      token_factor_(std::exp(settings.token_bonus)),
      keeps_rivals_(request.readings > 1 || request.confidence),
      branches_always_(settings.lexicon || objective_.finds_breaks()),
      keeps_crowded_out_(request.readings == 1 && request.confidence),
      recombination_margin_(settings.fusion || std::isinf(settings.beam_threshold) ? -kImpossible : 0),
      pool_(objective_.state_size()),
      likeliest_(alphabet_.none()),
      probabilities_(alphabet_.size() + 2) {
  beam_.reserve(64), parents_.reserve(32), scores_.reserve(64), free_states_.reserve(64);
  Hypothesis& empty = beam_.emplace_back();
  empty.blank = 1;
  empty.greedy = !settings.lexicon;  // which may forbid the greedy text
  empty.token.label = alphabet_.none();
  objective_.start(state(empty));
}

void Beam::expand(const Frame& frame) {
  // The best hypothesis goes first, since its children raise the cutoff for the others'.
  const auto worse = [](const Hypothesis& a, const Hypothesis& b) { return a.score < b.score; };
  if (const auto best = std::max_element(beam_.begin(), beam_.end(), worse); best != beam_.begin())
    std::iter_swap(best, beam_.begin());
  prefetch(frame);
  settings_.best_path ? expand_paths<true>(frame) : expand_paths<false>(frame);
  likeliest_ = likeliest(frame, alphabet_);
  resting_ = false;
}

// An n-gram's look-ups mostly wait for memory, so those that are likely to come are started together.
void Beam::prefetch(const Frame& frame) {
  const double floor = beam_[0].score - std::min(threshold_, kPrefetchThreshold);
  int left = kMostPrefetches;
  for (const Candidate* c = frame.candidates; c != frame.candidates + frame.count; ++c) {
    if (!objective_.looks_up(c->label)) continue;
    for (const Hypothesis& hypothesis : beam_) {
      if (hypothesis.score + c->log_probability < floor) continue;
      if (hypothesis.token.label == c->label && hypothesis.held > hypothesis.blank) continue;
      objective_.prefetch(state(hypothesis), c->label, hypothesis.in_word);
      if (--left == 0) return;
    }
  }
}

template <bool kBest>
void Beam::expand_paths(const Frame& frame) {
  const Candidate* const end = frame.candidates + frame.count;
  for (const Candidate* c = frame.candidates; c != end; ++c) probabilities_[c->label] = c->probability;
  Cutoff cutoff(threshold_, settings_.beam_size, objective_.promises(), scores_);
  stay<kBest>(frame, cutoff);

  double reach = kImpossible;
  for (const Parent& parent : parents_) reach = std::max(reach, parent.score);
  reach += settings_.token_bonus + objective_.headroom();
  for (const Candidate* c = frame.candidates; c != end; ++c) {
    if (c != frame.candidates && reach + c->log_probability < cutoff.within_beam) break;
    branch<false, kBest>(frame, *c, cutoff);
    if (objective_.finds_breaks()) branch<true, kBest>(frame, *c, cutoff);
  }

  bool alive = beam_.size() > parents_.size();
  for (size_t i = 0; i < parents_.size(); ++i) {
    Hypothesis& hypothesis = beam_[i];
    alive |= hypothesis.mass() > 0;
    if (hypothesis.held <= hypothesis.blank) continue;
    hypothesis.token.end = clock_ + 1;
    hypothesis.token.peak =
        std::max(hypothesis.token.peak, probabilities_[hypothesis.token.label] / frame.total);
  }
  for (size_t i = 0; !alive && i < parents_.size(); ++i) {
    beam_[i].blank = parents_[i].mass * kSkippedFrame;
    beam_[i].score = rough_log(beam_[i].blank) + beam_[i].bias;
  }
  for (const Candidate* c = frame.candidates; c != end; ++c) probabilities_[c->label] = 0;
  // Only a new hypothesis can share another's signature.
  prune(threshold_, beam_.size() > parents_.size() ? recombination_margin_ : -kImpossible);
}

// The paths that add nothing to their text: a blank, a held label, or a space where one is not needed.
template <bool kBest>
void Beam::stay(const Frame& frame, Cutoff& cutoff) {
  const double space = probabilities_[alphabet_.space()];
  const Label first = likeliest(frame, alphabet_);
  const bool grows = first != likeliest_ && first != alphabet_.none();
  table_.clear();
  parents_.resize(beam_.size());
  for (uint32_t i = 0; i < beam_.size(); ++i) {
    Hypothesis& hypothesis = beam_[i];
    const double mass = hypothesis.mass(kBest);
    const Label last = hypothesis.token.label;
    const bool moves_on = hypothesis.greedy && grows && (first != alphabet_.space() || hypothesis.in_word);
    parents_[i] = {hypothesis.blank, mass, hypothesis.score, kUnrecorded, moves_on};
    hypothesis.greedy &= !moves_on;
    const bool after_space = last == alphabet_.space();
    hypothesis.held = (after_space ? mass : hypothesis.held) * probabilities_[last];
    hypothesis.blank =
        mass * Hypothesis::join(frame.blank, hypothesis.in_word || after_space ? 0 : space, kBest);
    table_.insert(hypothesis.key, i);
    if (hypothesis.mass() > 0) {
      hypothesis.score = rough_log(hypothesis.mass(kBest)) + hypothesis.bias;
      cutoff.admit(hypothesis);
    } else {
      hypothesis.score = kImpossible;
    }
  }
}

// The paths that add the candidate's label, after an unwritten break if `kSplit`.
template <bool kSplit, bool kBest>
void Beam::branch(const Frame& frame, const Candidate& candidate, Cutoff& cutoff) {
  const Label label = candidate.label;
  const bool space = label == alphabet_.space();
  const double factor = candidate.probability * token_factor_;
  const double reach = candidate.log_probability + settings_.token_bonus +
                       (kSplit ? objective_.headroom() : objective_.headroom(label));
  Token token = new_token(candidate, frame);
  token.split = kSplit;
  for (size_t i = 0; i < parents_.size(); ++i) {
    const double bound = parents_[i].score + reach;
    const bool greedy = parents_[i].greedy && &candidate == frame.candidates;
    if (bound < cutoff.within_threshold && !greedy) continue;
    const Hypothesis& parent = beam_[i];
    const double mass = (parent.token.label == label ? parents_[i].blank : parents_[i].mass) * factor;
    if (mass == 0 || (space && !parent.in_word)) continue;
    if (kSplit && !alphabet_.may_split(parent.token.label, label)) continue;

    const uint64_t key =
        child_key(parent, alphabet_.extend_hash(parent.text, label, parent.in_word, kSplit), label, kSplit);
    if (const uint32_t same_key = table_.find(key); same_key != KeyTable::kAbsent) {
      Hypothesis& known = beam_[same_key];
      const bool was_dead = known.mass() == 0;
      if (mass > known.mass(kBest)) {
        // The frames of the tokens are those of the heaviest paths.
        if (same_key < parents_.size()) parent_node(same_key);
        known.token = with_split(token, parent), known.parent = parent_node(i), known.rivals = Trace::kRoot;
      }
      known.held = Hypothesis::join(known.held, mass, kBest);
      known.score = rough_log(known.mass(kBest)) + known.bias;
      if (was_dead) cutoff.admit(known);
      known.greedy |= greedy;
      continue;
    }
    if (bound < cutoff.within_beam && !greedy) continue;

    const uint32_t state = copy_state(parent.state);
    double gain = kSplit ? objective_.split(&pool_[state], Objective::ignore) : 0;
    gain += objective_.extend(&pool_[state], label, parent.in_word, Objective::ignore);
    if (gain == kImpossible || (rough_log(mass) + parent.bias + gain < cutoff.within_beam && !greedy)) {
      free_states_.push_back(state);
      continue;
    }
    table_.insert(key, static_cast<uint32_t>(beam_.size()));
    beam_.push_back(parent);
    beam_.back().state = state;
    beam_.back().greedy = greedy;
    become_child(beam_.back(), token, parent_node(i), mass, gain);
    cutoff.admit(beam_.back());
  }
}

Trace::Id Beam::parent_node(size_t index) {
  Trace::Id& node = parents_[index].node;
  if (node == kUnrecorded) node = record(beam_[index]);
  return node;
}

uint32_t Beam::copy_state(uint32_t from) {
  const size_t size = objective_.state_size();
  if (free_states_.empty()) {
    const size_t used = pool_.size();
    if (used > UINT32_MAX / 4) throw std::bad_alloc();
    pool_.resize(std::max(2 * used, 32 * size));
    for (size_t at = pool_.size(); at > used;) free_states_.push_back(static_cast<uint32_t>(at -= size));
  }
  const uint32_t to = free_states_.back();
  free_states_.pop_back();
  char* const pool = pool_.data();
  for (size_t i = 0; i < size; i += 16) std::memcpy(pool + to + i, pool + from + i, 16);
  return to;
}

void Beam::finish() {
  if (onset_) expand_onset();
  std::vector<double> gains;
  for (Hypothesis& hypothesis : beam_)
    gains.push_back(objective_.finish(state(hypothesis), Objective::ignore));
  // If every hypothesis ends inside a word of the lexicon, the caller cuts that word off.
  const bool possible = *std::max_element(gains.begin(), gains.end()) > kImpossible;
  for (size_t i = 0; i < beam_.size(); ++i) {
    Hypothesis& hypothesis = beam_[i];
    // A trailing space is no token.
    const double mass = hypothesis.mass(settings_.best_path) /
                        (hypothesis.token.label == alphabet_.space() ? token_factor_ : 1);
    hypothesis.blank = mass, hypothesis.held = 0, hypothesis.promised = 0;
    hypothesis.bias += possible ? gains[i] : 0;
    hypothesis.score = std::log(mass) + hypothesis.bias;
  }
  sweep(kImpossible);
}

const Hypothesis& Beam::best() const {
  return *std::max_element(beam_.begin(), beam_.end(), [](const Hypothesis& a, const Hypothesis& b) {
    return a.score - a.promised < b.score - b.promised;
  });
}

double Beam::log_mass(const Hypothesis& hypothesis) const {
  return std::log(hypothesis.mass()) - std::log(divisor_) + static_cast<double>(exponent_) * std::log(2.0);
}

std::pair<std::vector<Token>, Trace::Id> Beam::settle() {
  Trace::Id common = beam_[0].parent;
  for (const Hypothesis& hypothesis : beam_) common = trace_.common_ancestor(common, hypothesis.parent);
  std::vector<Token> tokens = trace_.tokens(common, settled_);
  return {std::move(tokens), settled_ = common};
}

}  // namespace lmdecode::search
