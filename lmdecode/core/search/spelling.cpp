#include "search/spelling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lmdecode::search {
namespace {

// In nats: the flat rate is this much less than the mean cost of a letter, and a foreign one this much more.
constexpr float kDiscount = 1.2f, kForeignSurcharge = 3;

}  // namespace

SpellingModel::SpellingModel(std::u32string_view text, const Vocabulary& vocabulary) {
  const size_t known = vocabulary.letter_count();
  // One more letter stands for all that the vocabulary lacks.
  const size_t unseen = known + 1;
  std::vector<float> counts(size_t{1} << kBits * kOrder);
  among_rare_.assign(unseen < kRareLetter ? 0 : unseen - kRareLetter + 1, 1);

  const Symbols letters = vocabulary.letters(Symbols(text.begin(), text.end()));
  Context context = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const Letter letter = text[i] ? letters[i] : kEnd;
    if (letter == kEnd && context == 0) continue;
    ++counts[event(context, letter)];
    if (letter >= kRareLetter) ++among_rare_[letter - kRareLetter];
    context = static_cast<Context>(letter == kEnd ? 0 : event(context, letter) & kContextMask);
  }

  const size_t classes = std::min<size_t>(unseen + 1, kClasses);
  table_ = estimate(counts, std::vector<float>(kClasses, 1.0f / static_cast<float>(classes)));
  double cost = 0, total = 0, words = 0;
  for (size_t i = 0; i < table_.size(); ++i) {
    table_[i] = std::log(table_[i]);
    cost -= counts[i] * table_[i], total += counts[i];
    if (i % kClasses == kEnd) words += counts[i];
  }
  longest_usual_ = static_cast<uint32_t>(std::min(2 * total / std::max(words, 1.0), 255.0));
  const float rare = std::accumulate(among_rare_.begin(), among_rare_.end(), 0.0f);
  for (float& value : among_rare_) {
    const float share = std::log(value / rare);
    cost -= (value - 1) * share;
    value = share / 2;
  }
  const auto mean = static_cast<float>(cost / std::max(total, 1.0));
  for (float& value : table_) value = (value - std::max(mean - kDiscount, 0.0f)) / 2;
  foreign_ = -mean - kForeignSurcharge;
}

// `counts` has kClasses cells a context. Dropping an index's highest digit shortens its context.
std::vector<float> SpellingModel::estimate(const std::vector<float>& counts,
                                           const std::vector<float>& uniform) {
  std::vector<float> lower = uniform;
  if (counts.size() > kClasses) {
    std::vector<float> shorter(counts.size() / kClasses);
    for (size_t i = 0; i < counts.size(); ++i) shorter[i % shorter.size()] += counts[i];
    lower = estimate(shorter, uniform);
  }
  std::vector<float> probabilities(counts.size());
  for (size_t row = 0; row < counts.size(); row += kClasses) {
    float total = 0, types = 0;
    for (size_t i = row; i < row + kClasses; ++i) total += counts[i], types += counts[i] > 0;
    types = std::max(types, 1.0f);
    for (size_t i = row; i < row + kClasses; ++i) {
      probabilities[i] = (counts[i] + types * lower[i % lower.size()]) / (total + types);
    }
  }
  return probabilities;
}

}  // namespace lmdecode::search
