// The CTC prefix search, a frame at a time.
#pragma once

#include <cstring>
#include <optional>

#include "search/frames.h"
#include "search/key_table.h"
#include "search/objective.h"
#include "search/trace.h"

namespace lmdecode::search {

// A prefix of the text, and all the paths so far that spell it.
struct Hypothesis {
  // The probability of the paths that end in a blank, and of those that end in the last label. They include
  // the token bonus, and are scaled by a factor that the whole beam shares.
  double blank, held;
  double bias;   // the objective's score
  double score;  // roughly log(blank + held) + bias
  uint64_t key;  // paths with equal keys are summed
  uint64_t text;
  uint64_t recent;     // the last two labels
  uint64_t signature;  // equal for hypotheses with the same future; 0 until it is needed
  Token token;         // the last one
  Trace::Id parent, rivals;
  uint32_t state;   // the offset of the objective's state in the pool
  uint32_t length;  // in tokens
  float promised;   // the part of `bias` that unfinished hotwords may yet lose
  bool in_word;
  // Whether it has taken each frame's likeliest label, or has replaced a worse one that had. The best such
  // hypothesis is never pruned, so the result cannot score below the greedy text.
  bool greedy;

  double mass() const { return blank + held; }
  double mass(bool best_path) const { return join(blank, held, best_path); }
  static double join(double a, double b, bool best_path) { return best_path ? std::max(a, b) : a + b; }
};

class Beam {
 public:
  // Both arguments must outlive the beam.
  Beam(const Settings& settings, const Request& request);

  // `narrowing` multiplies the beam threshold.
  void advance(const Frame& frame, float narrowing) {
    divisor_ *= frame.total;
    threshold_ = narrowing * settings_.beam_threshold;
    if (onset_ && resolve_onset(frame)) {
      likeliest_ = frame.candidates[0].label;
    } else if (frame.count > 0) {
      grow(frame);
    } else if (!resting_) {
      rest();
    }
    if (divisor_ > 0x1p500) divisor_ *= 0x1p-500, exponent_ -= 500;
    if (++clock_ % kTidyInterval == 0) tidy();
  }
  // Adds the scores for ending the text here. No frame may follow.
  void finish();

  bool finds_breaks() const { return objective_.finds_breaks(); }
  int clock() const { return clock_; }
  std::vector<Hypothesis>& hypotheses() { return beam_; }
  const Hypothesis& best() const;
  // The likeliest label of the last frame, if the hypotheses have yet to take it.
  std::optional<Token> begun() const;
  Estimate::State& estimate(const Hypothesis& hypothesis) { return objective_.estimate(state(hypothesis)); }
  // The natural log of a hypothesis's true mass.
  double log_mass(const Hypothesis& hypothesis) const;

  // Drops the hypotheses more than `threshold` below the best, and those at least `recombination_margin`
  // below one with the same signature, and then all but the best beam_size.
  void prune(double threshold, double recombination_margin);
  // Drops a hypothesis, at the next pruning, in favour of a better one that ends alike. It stays in the
  // lattice.
  void merge(Hypothesis& hypothesis, Hypothesis& leader);
  // Whether lists or confidences are wanted.
  bool keeps_rivals() const { return keeps_rivals_; }

  const Trace& trace() const { return trace_; }
  // Writes the hypothesis's last token to the trace.
  Trace::Id record(const Hypothesis& hypothesis) {
    if (hypothesis.length == 0) return Trace::kRoot;
    return trace_.add(Trace::Node{hypothesis.parent, hypothesis.rivals, hypothesis.key, hypothesis.token});
  }
  // The tokens that have become common to all hypotheses since the last call, and the node that ends them.
  std::pair<std::vector<Token>, Trace::Id> settle();

 private:
  // A hypothesis as it was before this frame.
  struct Parent {
    double blank, mass, score;
    Trace::Id node;
    bool greedy;  // whether its child by the frame's first candidate is
  };
  // A frame that has one new label and the blank, and waits for the next frame.
  struct Onset {
    Candidate candidate;
    float blank, total;
  };
  class Cutoff;
  static constexpr int kTidyInterval = 128;
  // Beyond these, the masses are scaled back.
  static constexpr double kLeastMass = 0x1p-100, kMostMass = 0x1p100;

  char* state(const Hypothesis& hypothesis) { return &pool_[hypothesis.state]; }
  uint32_t copy_state(uint32_t from);
  uint64_t child_key(const Hypothesis& parent, uint64_t text, Label label, bool split) const {
    return mix((settings_.scores_labels ? parent.key + split : text) * 0x9e3779b97f4a7c15, label + 1);
  }
  Token new_token(const Candidate& candidate, const Frame& frame) const {
    return {candidate.label, false, clock_, clock_ + 1, candidate.probability / frame.total};
  }
  // Where breaks are not searched for, there is one wherever there may be.
  Token with_split(Token token, const Hypothesis& parent) const {
    if (alphabet_.unspaced() && !objective_.finds_breaks())
      token.split = alphabet_.may_split(parent.token.label, token.label);
    return token;
  }

  // beam_shortcuts.cpp has the frames that do the same to every hypothesis, which are most.
  void grow(const Frame& frame);
  void rest();
  bool all_hold(Label label) const;
  bool all_take(Label label) const;
  void hold_in_place(const Frame& frame);
  void take_in_place(const Token& token, double probability);
  bool resolve_onset(const Frame& frame);
  void expand_onset();

  void prefetch(const Frame& frame);
  void expand(const Frame& frame);
  // `kBest` is Settings::best_path.
  template <bool kBest>
  void expand_paths(const Frame& frame);
  template <bool kBest>
  void stay(const Frame& frame, Cutoff& cutoff);
  template <bool kSplit, bool kBest>
  void branch(const Frame& frame, const Candidate& candidate, Cutoff& cutoff);
  void become_child(Hypothesis& hypothesis, const Token& token, Trace::Id parent, double mass, double gain);
  Trace::Id parent_node(size_t index);

  void recombine(double margin);
  bool is_spared(const Hypothesis& hypothesis) const;
  void keep_best();
  void keep_as_rivals();
  void sweep(double cutoff);
  void rescale(double mass);
  void tidy();

  const Settings& settings_;
  const Alphabet& alphabet_;
  const Objective objective_;
  const double token_factor_;
  const bool keeps_rivals_;
  // Whether a label may be forbidden, or may follow a hypothesis in two ways. Then there is no shortcut for
  // it.
  const bool branches_always_;
  // Whether those that find no place in the beam become rivals too. Their gaps ignore what the LMs would have
  // made of the words that follow, which does for alternatives but not for the order of an n-best list.
  const bool keeps_crowded_out_;
  // Hypotheses with equal signatures are recombined in every frame, unless that is off or left to fusion.
  const double recombination_margin_;

  std::vector<Hypothesis> beam_;
  std::vector<char> pool_;
  std::vector<uint32_t> free_states_;
  Trace trace_;
  Trace::Id settled_ = Trace::kRoot;
  int clock_ = 0;
  std::optional<Onset> onset_;
  double threshold_ = 0;  // the beam threshold in this frame
  bool resting_ = true;   // whether all mass is on the blank
  Label likeliest_;       // in the last frame
  // A true mass is the stored one, times 2^exponent_, over divisor_.
  double divisor_ = 1;
  int64_t exponent_ = 0;

  // Kept from frame to frame only for their memory.
  std::vector<Parent> parents_;
  std::vector<float> probabilities_;
  std::vector<double> scores_;
  KeyTable table_;
};

// The hypothesis's state has been extended already.
inline void Beam::become_child(Hypothesis& hypothesis, const Token& token, Trace::Id parent, double mass,
                               double gain) {
  hypothesis.text = alphabet_.extend_hash(hypothesis.text, token.label, hypothesis.in_word, token.split);
  hypothesis.key = child_key(hypothesis, hypothesis.text, token.label, token.split);
  hypothesis.blank = 0;
  hypothesis.held = mass;
  hypothesis.bias += gain;
  hypothesis.score = rough_log(mass) + hypothesis.bias;
  hypothesis.recent = hypothesis.recent << 32 | (token.label + 1);
  hypothesis.signature = 0;
  hypothesis.token = with_split(token, hypothesis);
  hypothesis.parent = parent;
  hypothesis.rivals = Trace::kRoot;
  hypothesis.length += 1;
  hypothesis.promised = objective_.promised(state(hypothesis));
  hypothesis.in_word = alphabet_.in_word_after(token.label);
}

}  // namespace lmdecode::search
