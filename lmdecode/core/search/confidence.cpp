#include "search/confidence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lmdecode::search {
namespace {

// The search prunes, so a posterior of 1 only says that no rival came near.
constexpr double kMargin = 1e-5;
// In log-odds. Beyond it a word has no close rival, and its posterior may count for less.
constexpr double kClose = 6;

double log_odds(double probability) {
  probability = std::clamp(probability, kMargin, 1 - kMargin);
  return std::log(probability / (1 - probability));
}

Features features(double posterior, double evidence, bool unknown, double doubt) {
  const double odds = log_odds(posterior);
  return {odds, log_odds(evidence), unknown ? 1.0 : 0.0, 1, std::max(odds - kClose, 0.0), doubt};
}

// The root of the recogniser's mean doubt of a text's tokens. A few more, nearly sure, steady a short text.
double doubt_of(const Reading& reading) {
  constexpr double kMoreTokens = 5, kTheirDoubt = 0.01;
  double total = kMoreTokens * kTheirDoubt;
  for (const Token& token : reading.tokens) total += std::max(1.0 - token.peak, 0.0);
  return std::sqrt(total / (static_cast<double>(reading.tokens.size()) + kMoreTokens));
}

}  // namespace

std::vector<Features> word_features(const Alphabet& alphabet, const Reading& reading) {
  std::vector<Features> rows;
  rows.reserve(reading.unknown.size());
  const double doubt = doubt_of(reading);
  for (const Word& word : alphabet.words(reading.tokens)) {
    // A doubtful boundary makes the word doubtful, so the token on either side counts too.
    const size_t last = std::min<size_t>(word.last + 1, reading.tokens.size());
    float evidence = 1;
    for (size_t i = word.first - (word.first > 0); i < last; ++i)
      evidence = std::min(evidence, reading.tokens[i].peak);
    rows.push_back(
        features(reading.posteriors.words.at(rows.size()), evidence, reading.unknown.at(rows.size()), doubt));
  }
  return rows;
}

std::pair<std::vector<double>, std::vector<double>> confidences(const Alphabet& alphabet,
                                                                const Reading& reading,
                                                                const Features& coefficients) {
  if (reading.posteriors.words.empty()) return {};
  const auto probability = [&](const Features& row) {
    return 1 / (1 + std::exp(-std::inner_product(row.begin(), row.end(), coefficients.begin(), 0.0)));
  };
  std::vector<double> tokens(reading.tokens.size()), words;
  const double doubt = doubt_of(reading);
  for (size_t i = 0; i < tokens.size(); ++i) {
    tokens[i] = probability(features(reading.posteriors.tokens.at(i), reading.tokens[i].peak, false, doubt));
  }
  for (const Features& row : word_features(alphabet, reading)) words.push_back(probability(row));
  return {std::move(tokens), std::move(words)};
}

}  // namespace lmdecode::search
