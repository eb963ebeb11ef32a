// Everything that the search maximises besides the recogniser's score and the token bonus.
#pragma once

#include <optional>

#include "search/estimate.h"
#include "search/settings.h"

namespace lmdecode::search {

// The scorers' states lie end to end in one block.
class Objective {
 public:
  // For searching, models of weight 0 are left out and the delayed LMs are estimated. For splitting a given
  // text into words, the delayed LMs are left out too. For accounting, the models are the first terms, in
  // order.
  enum class Use { kSearch, kSplitting, kAccounting };

  Objective(const Settings& settings, const Request& request, Use use);
  Objective(const Objective&) = delete;

  // In bytes, a multiple of 16.
  size_t state_size() const { return state_size_; }
  // About the most that a label gains.
  double headroom(Label label) const {
    const Piece& piece = alphabet_[label];
    return piece.opens || piece.closes ? boundary_headroom_ : letter_headroom_;
  }
  double headroom() const { return boundary_headroom_; }
  // Whether the breaks in scripts without spaces are searched for, as they are for a word LM or a lexicon.
  // Otherwise each character is a word, which earns no bonus.
  bool finds_breaks() const { return finds_breaks_; }

  // Whether prefetch() has anything to do for a label. A word model is asked only when a word ends.
  bool looks_up(Label label) const { return reads_labels_ || alphabet_[label].opens; }

  void start(char* state) const;

  // These return the weighted gain, and show each term's unweighted part to `note(term, gain)`.
  template <class Note>
  double extend(char* state, Label label, bool in_word, Note note) const {
    const Piece& piece = alphabet_[label];
    const bool space = label == alphabet_.space(), closes_first = in_word && piece.opens;
    double total = !space && (!in_word || piece.opens) ? word_bonus_ : 0;
    for (const Term& term : terms_) {
      void* own = state + term.offset;
      double gain = closes_first ? term.scorer->close(own, space) : 0;
      if (!space) gain += term.scorer->append(own, label);
      if (piece.closes) gain += term.scorer->close(own, false);
      note(&term - terms_.data(), gain);
      total += term.weight * gain;
    }
    return total;
  }

  // An unwritten break, which comes before extend().
  template <class Note>
  double split(char* state, Note note) const {
    double total = finds_breaks_ ? word_bonus_ : 0;
    for (const Term& term : terms_) {
      const double gain = term.reads_words ? term.scorer->close(state + term.offset, false) : 0;
      note(&term - terms_.data(), gain);
      total += term.weight * gain;
    }
    return total;
  }

  template <class Note>
  double finish(char* state, Note note) const {
    double total = 0;
    for (const Term& term : terms_) {
      const double gain = term.scorer->finish(state + term.offset, sentence_boundaries_);
      note(&term - terms_.data(), gain);
      total += term.weight * gain;
    }
    return total;
  }

  void prefetch(const char* state, Label label, bool in_word) const {
    const bool closes = in_word && alphabet_[label].opens;
    for (const Term& term : terms_) term.scorer->prefetch(state + term.offset, label, closes);
  }

  static void ignore(ptrdiff_t, double) {}

  uint64_t signature(const char* state, uint64_t hash) const {
    for (const Term& term : terms_) hash = mix(mix(hash, 0), term.scorer->signature(state + term.offset));
    return hash;
  }

  bool is_no_worse(const char* state, const char* other) const {
    return std::all_of(terms_.begin(), terms_.end(), [&](const Term& term) {
      return term.scorer->is_no_worse(state + term.offset, other + term.offset);
    });
  }

  bool promises() const { return hotwords_ != nullptr; }
  // The part of the score that unfinished hotwords may yet lose.
  float promised(const char* state) const {
    return hotwords_ ? hotwords_->promised(state + hotwords_at_) : 0;
  }
  uint32_t unknown_words(const char* state) const;
  Estimate::State& estimate(char* state) const {
    return *reinterpret_cast<Estimate::State*>(state + estimate_at_);
  }

 private:
  struct Term {
    const Scorer* scorer;
    double weight;
    size_t offset;
    const Symbols* context;
    bool reads_words;
  };

  size_t add(const Scorer& scorer, double weight, const Symbols* context);

  const Alphabet& alphabet_;
  double word_bonus_;
  bool sentence_boundaries_, finds_breaks_;
  bool reads_labels_ = false;
  std::vector<Term> terms_;
  size_t state_size_ = 0;
  double letter_headroom_, boundary_headroom_;
  const Scorer* hotwords_;
  std::optional<Estimate> estimate_;
  size_t hotwords_at_ = 0, estimate_at_ = 0;
};

}  // namespace lmdecode::search
