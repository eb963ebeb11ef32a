#include "search/splitting.h"

#include "search/key_table.h"
#include "search/objective.h"

namespace lmdecode::search {
namespace {

// A given text may have words that the lexicon lacks. They cost this much a step, so they are kept short.
constexpr double kForbidden = -1e4;
constexpr size_t kMostPrefixes = 256;
constexpr uint32_t kNoBreak = UINT32_MAX;

struct Break {
  uint32_t token, previous;
};

// One way to split the tokens so far.
struct Prefix {
  std::vector<char> state;
  double score;
  uint32_t last_break;
};

}  // namespace

void split_words(const Settings& settings, const Request& request, std::vector<Token>& tokens) {
  const Alphabet& alphabet = *settings.alphabet;
  if (!alphabet.unspaced()) return;
  for (size_t i = 1; i < tokens.size(); ++i)
    tokens[i].split = alphabet.may_split(tokens[i - 1].label, tokens[i].label);
  const Objective objective(settings, request, Objective::Use::kSplitting);
  if (!objective.finds_breaks()) return;

  std::vector<Break> breaks;
  std::vector<Prefix> prefixes = {{std::vector<char>(objective.state_size()), 0, kNoBreak}}, kept;
  objective.start(prefixes[0].state.data());
  const auto better = [](const Prefix& a, const Prefix& b) { return a.score > b.score; };
  KeyTable futures;
  for (uint32_t i = 0; i < tokens.size(); ++i) {
    for (size_t k = 0, count = tokens[i].split ? prefixes.size() : 0; k < count; ++k) {
      Prefix split = prefixes[k];
      split.score += std::max(objective.split(split.state.data(), Objective::ignore), kForbidden);
      breaks.push_back({i, split.last_break});
      split.last_break = static_cast<uint32_t>(breaks.size() - 1);
      prefixes.push_back(std::move(split));
    }
    tokens[i].split = false;
    const bool in_word = i > 0 && alphabet.in_word_after(tokens[i - 1].label);
    for (Prefix& prefix : prefixes) {
      prefix.score += std::max(
          objective.extend(prefix.state.data(), tokens[i].label, in_word, Objective::ignore), kForbidden);
    }
    std::stable_sort(prefixes.begin(), prefixes.end(), better);
    futures.clear(), kept.clear();
    for (Prefix& prefix : prefixes) {
      const auto place = static_cast<uint32_t>(kept.size());
      if (place < kMostPrefixes &&
          futures.insert(objective.signature(prefix.state.data(), 0), place) == place) {
        kept.push_back(std::move(prefix));
      }
    }
    prefixes.swap(kept);
  }
  for (Prefix& prefix : prefixes) {
    prefix.score += std::max(objective.finish(prefix.state.data(), Objective::ignore), kForbidden);
  }
  const Prefix& best = *std::min_element(prefixes.begin(), prefixes.end(), better);
  for (uint32_t at = best.last_break; at != kNoBreak; at = breaks[at].previous)
    tokens[breaks[at].token].split = true;
}

}  // namespace lmdecode::search
