#include "search/reading.h"

#include "search/objective.h"

namespace lmdecode::search {

Reading account(const Settings& settings, const Request& request, std::vector<Token> tokens, double acoustic,
                bool with_bonus) {
  const Alphabet& alphabet = *settings.alphabet;
  if (!tokens.empty() && tokens.back().label == alphabet.space()) tokens.pop_back();
  const double bonus = settings.token_bonus * static_cast<double>(tokens.size());
  Reading reading;
  reading.acoustic = with_bonus ? acoustic - bonus : acoustic;
  reading.score = reading.acoustic + bonus;
  reading.parts.resize(settings.models.size());

  const Objective objective(settings, request, Objective::Use::kAccounting);
  std::vector<char> state(objective.state_size());
  const auto note = [&](size_t term, double gain) {
    if (term < reading.parts.size()) reading.parts[term] += gain;
  };
  // Scorers learn that a word was unknown when it ends, which may be as the next one begins.
  uint32_t unknown = 0;
  const auto note_unknown = [&] {
    const uint32_t now = objective.unknown_words(state.data());
    if (now > unknown && !reading.unknown.empty()) reading.unknown.back() = true;
    unknown = now;
  };

  objective.start(state.data());
  bool in_word = false;
  for (const Token& token : tokens) {
    const bool opens = token.label != alphabet.space() && (!in_word || alphabet[token.label].opens);
    reading.word_count += opens || (token.split && objective.finds_breaks());
    if (token.split) reading.score += objective.split(state.data(), note);
    reading.score += objective.extend(state.data(), token.label, in_word, note);
    if (request.confidence) {
      if (in_word) note_unknown();
      if (opens || token.split) reading.unknown.push_back(false);
      note_unknown();
    }
    in_word = alphabet.in_word_after(token.label);
  }
  reading.score += objective.finish(state.data(), note);
  note_unknown();
  reading.text = alphabet.text(tokens);
  reading.tokens = std::move(tokens);
  return reading;
}

bool is_one_term(const Settings& settings, const Request& request) {
  // Dividing by a smaller weight would magnify the rounding.
  constexpr double kLeastWeight = 0.01;
  return settings.models.size() == 1 && settings.weights[0] >= kLeastWeight && !settings.fusion &&
         !settings.lexicon && !settings.alphabet->unspaced() && !request.hotwords;
}

Reading account_by_bias(const Settings& settings, const Request& request, std::vector<Token> tokens,
                        double acoustic, double bias) {
  const Alphabet& alphabet = *settings.alphabet;
  if (!tokens.empty() && tokens.back().label == alphabet.space()) tokens.pop_back();
  Reading reading;
  if (request.confidence) reading.unknown = account(settings, request, tokens, acoustic, true).unknown;
  bool in_word = false;
  for (const Token& token : tokens) {
    reading.word_count += (token.label != alphabet.space()) & (!in_word | alphabet[token.label].opens);
    in_word = alphabet.in_word_after(token.label);
  }
  reading.acoustic = acoustic - settings.token_bonus * static_cast<double>(tokens.size());
  reading.score = acoustic + bias;
  reading.parts = {(bias - settings.word_bonus * reading.word_count) / settings.weights[0]};
  reading.text = alphabet.text(tokens);
  reading.tokens = std::move(tokens);
  return reading;
}

}  // namespace lmdecode::search
