#include "search/objective.h"

namespace lmdecode::search {

Objective::Objective(const Settings& settings, const Request& request, Use use)
    : alphabet_(*settings.alphabet),
      word_bonus_(settings.word_bonus),
      sentence_boundaries_(settings.sentence_boundaries),
      finds_breaks_(settings.lexicon),
      letter_headroom_(std::max(word_bonus_, 0.0)),
      boundary_headroom_(letter_headroom_),
      hotwords_(request.hotwords.get()) {
  const auto context = [&](size_t i) { return i < request.context.size() ? &request.context[i] : nullptr; };
  for (size_t i = 0; i < settings.models.size(); ++i) {
    finds_breaks_ |= settings.weights[i] != 0 && settings.models[i]->reads_words();
    reads_labels_ |= !settings.models[i]->reads_words();
    if (settings.weights[i] != 0 || use == Use::kAccounting) {
      add(*settings.models[i], settings.weights[i], context(i));
    }
  }
  finds_breaks_ &= alphabet_.unspaced();
  if (settings.fusion && use == Use::kSearch) {
    const Term first = terms_.empty() ? Term{} : terms_[0];
    estimate_at_ = add(estimate_.emplace(first.scorer, alphabet_), settings.fusion->weight, first.context);
    terms_.back().reads_words = first.reads_words;
  }
  if (settings.lexicon && use != Use::kAccounting) add(*settings.lexicon, 1, context(settings.models.size()));
  if (hotwords_) hotwords_at_ = add(*hotwords_, 1, nullptr);
  state_size_ = std::max<size_t>((state_size_ + 15) / 16 * 16, 16);
}

size_t Objective::add(const Scorer& scorer, double weight, const Symbols* context) {
  terms_.push_back({&scorer, weight, state_size_, context, scorer.reads_words()});
  state_size_ += (scorer.size() + 7) / 8 * 8;
  // A negative weight turns every cost into a gain.
  constexpr double kLargeCost = 30;
  letter_headroom_ += weight < 0 ? -weight * kLargeCost : weight * scorer.append_headroom();
  boundary_headroom_ +=
      weight < 0 ? -weight * kLargeCost : weight * (scorer.append_headroom() + scorer.close_headroom());
  return terms_.back().offset;
}

void Objective::start(char* state) const {
  for (const Term& term : terms_) {
    term.scorer->start(state + term.offset, term.context ? *term.context : Symbols(), sentence_boundaries_);
  }
}

uint32_t Objective::unknown_words(const char* state) const {
  uint32_t count = 0;
  for (const Term& term : terms_)
    count += term.weight != 0 ? term.scorer->unknown_words(state + term.offset) : 0;
  return count;
}

}  // namespace lmdecode::search
