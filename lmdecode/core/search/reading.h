// A finished text with its scores.
#pragma once

#include <tuple>

#include "search/settings.h"

namespace lmdecode::search {

// Posteriors are shares of the probability of all the hypotheses that the search kept.
struct Posteriors {
  std::vector<float> tokens, words;
  // A word's index, a rival text for it, that text's posterior, and how many words before and after the word
  // it replaces too. A word's likeliest comes first.
  std::vector<std::tuple<uint32_t, std::string, float, uint32_t, uint32_t>> alternatives;
};

struct Reading {
  std::vector<Token> tokens;
  std::string text;
  uint32_t word_count = 0;  // of those that earn the bonus
  double acoustic = 0;
  std::vector<double> parts;  // the unweighted score of each model
  double score = 0;           // without the delayed LMs
  // Python's name for the delayed LMs' scores of this text, or -1 if they have not seen it whole.
  int64_t handle = -1;
  // Filled if the request asks for confidence.
  Posteriors posteriors;
  std::vector<bool> unknown;  // for each word, whether a word model lacks it
};

// Scores a sequence of tokens. `acoustic` includes the token bonus if `with_bonus` is set.
Reading account(const Settings& settings, const Request& request, std::vector<Token> tokens, double acoustic,
                bool with_bonus);

// Whether a hypothesis's bias is one model's score and the word bonus.
bool is_one_term(const Settings& settings, const Request& request);
// For such a hypothesis: the same as account(), without asking the model again.
Reading account_by_bias(const Settings& settings, const Request& request, std::vector<Token> tokens,
                        double acoustic, double bias);

}  // namespace lmdecode::search
