// The lattice is read as the chosen path with detours. A forward-backward pass gives each detour its
// posterior, which is then taken from the tokens and words that the detour changes.
#include "search/posteriors.h"

#include <algorithm>

#include "search/key_table.h"
#include "search/numbers.h"

namespace lmdecode::search {
namespace {

// Detours that cost more are ignored. Those that branch off another matter only if they are likely.
constexpr double kLowestGap = -12, kLowestNestedGap = -6;
// So is one that would add less than this share to the doubt about each word that it touches.
constexpr float kLeastShare = 0.002f;
constexpr size_t kMostAlternatives = 5;
constexpr float kLeastAlternative = 0.0001f;
// The most nodes visited for the detours that end at one token, and the most cells in one comparison.
constexpr int kMostSteps = 1500;
constexpr size_t kMostCells = 1 << 18;

// `tokens` can replace the path's tokens [from, to), at a cost of `gap`.
struct Detour {
  uint32_t from, to;
  std::vector<Token> tokens;
  double gap;
};

// Calls `differ(a_first, a_last, b_first, b_last)` for each stretch outside a longest common subsequence.
template <class Equal, class Differ>
void compare(size_t a_size, size_t b_size, Equal equal, Differ differ) {
  size_t lead = 0;
  while (lead < a_size && lead < b_size && equal(lead, lead)) ++lead;
  while (a_size > lead && b_size > lead && equal(a_size - 1, b_size - 1)) --a_size, --b_size;
  const size_t rows = a_size - lead, columns = b_size - lead;
  if (rows + columns == 0) return;
  if (rows + columns <= 3 || rows * columns > kMostCells) return differ(lead, a_size, lead, b_size);
  std::vector<uint32_t> common((rows + 1) * (columns + 1));
  const auto at = [&](size_t i, size_t j) -> uint32_t& { return common[i * (columns + 1) + j]; };
  for (size_t i = rows; i-- > 0;) {
    for (size_t j = columns; j-- > 0;) {
      at(i, j) = equal(lead + i, lead + j) ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1));
    }
  }
  size_t a_first = 0, b_first = 0;
  for (size_t i = 0, j = 0; i < rows && j < columns;) {
    if (equal(lead + i, lead + j)) {
      if (i > a_first || j > b_first) differ(lead + a_first, lead + i, lead + b_first, lead + j);
      a_first = ++i, b_first = ++j;
    } else {
      ++(at(i + 1, j) >= at(i, j + 1) ? i : j);
    }
  }
  if (a_first < rows || b_first < columns) differ(lead + a_first, a_size, lead + b_first, b_size);
}

class Tally {
 public:
  Tally(const Alphabet& alphabet, const std::vector<Token>& path)
      : alphabet_(alphabet), path_(path), words_(alphabet.words(path)), rivals_(words_.size()) {
    result_.tokens.assign(path.size(), 1);
    result_.words.assign(words_.size(), 1);
  }

  // The likeliest detours should come first.
  void add(const Detour& detour, float posterior) {
    uint32_t from = detour.from, to = detour.to;
    const Token *begin = detour.tokens.data(), *end = begin + detour.tokens.size();
    while (from < to && begin != end && path_[to - 1].label == end[-1].label) --to, --end;
    while (from < to && begin != end && path_[from].label == begin->label) ++from, ++begin;

    // A detour can change the words that it touches, too.
    const auto first = std::partition_point(words_.begin(), words_.end(),
                                            [&](const Word& word) { return word.last < from; });
    const auto last =
        std::partition_point(first, words_.end(), [&](const Word& word) { return word.first <= to; });
    if (first == last) return;
    const auto touched = result_.words.begin() + (first - words_.begin());
    if (posterior < kLeastShare * (1 - *std::max_element(touched, touched + (last - first)))) return;

    compare(
        to - from, end - begin, [&](size_t i, size_t j) { return path_[from + i].label == begin[j].label; },
        [&](size_t lost, size_t kept, size_t, size_t) {
          for (size_t i = lost; i < kept; ++i) result_.tokens[from + i] -= posterior;
        });
    tokens_.assign(path_.begin() + std::min(first->first, from), path_.begin() + from);
    tokens_.insert(tokens_.end(), begin, end);
    tokens_.insert(tokens_.end(), path_.begin() + to, path_.begin() + std::max(last[-1].last, to));
    const std::vector<Word> rivals = alphabet_.words(tokens_);
    compare(
        last - first, rivals.size(), [&](size_t i, size_t j) { return first[i].text == rivals[j].text; },
        [&](size_t lost, size_t kept, size_t rival_from, size_t rival_to) {
          const size_t offset = first - words_.begin();
          add_stretch(offset + lost, offset + kept, rivals, rival_from, rival_to, posterior);
        });
  }

  Posteriors take() {
    for (uint32_t word = 0; word < rivals_.size(); ++word) {
      Rivals& rivals = rivals_[word];
      std::stable_sort(rivals.begin(), rivals.end(),
                       [](const auto& a, const auto& b) { return a.posterior > b.posterior; });
      rivals.resize(std::min(rivals.size(), kMostAlternatives));
      for (auto& [text, posterior, before, after] : rivals) {
        if (posterior < kLeastAlternative) break;
        result_.alternatives.emplace_back(word, std::move(text), std::min(posterior, 1.0f), before, after);
      }
    }
    return std::move(result_);
  }

 private:
  struct Rival {
    std::string text;
    float posterior;
    uint32_t before, after;
  };
  using Rivals = std::vector<Rival>;

  // The words [from, to) against rivals. Where both readings part words at one time, so do the alternatives.
  void add_stretch(size_t from, size_t to, const std::vector<Word>& rivals, size_t rival_from,
                   size_t rival_to, float posterior) {
    size_t i = from + 1, j = rival_from + 1;
    while (i < to && j < rival_to) {
      const int32_t our_end = path_[words_[i - 1].last - 1].end, our_start = path_[words_[i].first].start;
      const int32_t end = tokens_[rivals[j - 1].last - 1].end, start = tokens_[rivals[j].first].start;
      if (std::max(our_end, end) <= std::min(our_start, start)) {
        add_group(from, i, rivals, rival_from, j, posterior);
        from = i++, rival_from = j++;
      } else {
        ++(our_start < start ? i : j);
      }
    }
    add_group(from, to, rivals, rival_from, rival_to, posterior);
  }

  void add_group(size_t from, size_t to, const std::vector<Word>& rivals, size_t rival_from, size_t rival_to,
                 float posterior) {
    std::string text;
    for (size_t j = rival_from; j < rival_to; ++j) {
      text += (j > rival_from && !rivals[j].split ? " " : "") + rivals[j].text;
    }
    for (size_t word = from; word < to; ++word) {
      if (text == words_[word].text) continue;
      result_.words[word] -= posterior;
      // Each of several words that are dropped can be dropped by itself.
      const auto before = static_cast<uint32_t>(text.empty() ? 0 : word - from);
      const auto after = static_cast<uint32_t>(text.empty() ? 0 : to - 1 - word);
      note_rival(rivals_[word], text, posterior, before, after);
    }
  }

  // A text keeps the reach that it has in its likeliest detour.
  static void note_rival(Rivals& rivals, const std::string& text, float posterior, uint32_t before,
                         uint32_t after) {
    for (Rival& known : rivals) {
      if (known.text != text) continue;
      known.posterior += posterior;
      return;
    }
    if (rivals.size() < 4 * kMostAlternatives) rivals.push_back({text, posterior, before, after});
  }

  const Alphabet& alphabet_;
  const std::vector<Token>& path_;
  std::vector<Word> words_;
  std::vector<Rivals> rivals_;  // of each word
  std::vector<Token> tokens_;
  Posteriors result_;
};

class DetourFinder {
 public:
  DetourFinder(const Trace& trace, const std::vector<Trace::Rival>& endings) : trace_(trace) {
    std::vector<Trace::Id> nodes;
    for (Trace::Id id = endings[0].node; id != Trace::kRoot; id = trace.node(id).parent) nodes.push_back(id);
    std::reverse(nodes.begin(), nodes.end());
    path = trace.tokens(endings[0].node);
    for (uint32_t i = 0; i < nodes.size(); ++i) {
      steps_ = kMostSteps;
      for (Trace::Id at = trace.node(nodes[i]).rivals; at != Trace::kRoot; at = trace.rival(at).next) {
        walk(trace.rival(at).node, trace.rival(at).gap, i + 1);
      }
      places_.insert(trace.node(nodes[i]).key, i + 1);
    }
    for (size_t i = 1; i < endings.size(); ++i) {
      steps_ = kMostSteps;
      walk(endings[i].node, endings[i].gap, static_cast<uint32_t>(path.size()));
    }
  }

  std::vector<Token> path;
  std::vector<Detour> detours;  // in order of `to`

 private:
  // Goes back from a rival until its text is a prefix of the path's.
  void walk(Trace::Id id, double gap, uint32_t to) {
    if (gap < kLowestGap) return;
    const size_t depth = backwards_.size();
    const size_t earlier_turns = turns_.size();
    uint32_t from = 0;
    for (; id != Trace::kRoot && --steps_ > 0; id = trace_.node(id).parent) {
      const Trace::Node& node = trace_.node(id);
      if (const uint32_t place = places_.find(node.key); place != KeyTable::kAbsent) {
        from = place;
        break;
      }
      if (node.rivals != Trace::kRoot && gap >= kLowestNestedGap)
        turns_.emplace_back(node.rivals, backwards_.size());
      backwards_.push_back(node.token);
    }
    if (steps_ > 0) add(from, to, gap);
    for (; turns_.size() > earlier_turns; turns_.pop_back()) {
      backwards_.resize(turns_.back().second);
      for (Trace::Id at = turns_.back().first; at != Trace::kRoot && steps_ > 0; at = trace_.rival(at).next) {
        const double nested = gap + trace_.rival(at).gap;
        if (nested >= kLowestNestedGap) walk(trace_.rival(at).node, nested, to);
      }
    }
    backwards_.resize(depth);
  }

  // One change can reach the lattice twice, rejoining the path at different tokens. It counts once.
  void add(uint32_t from, uint32_t to, double gap) {
    size_t same = 0;
    while (same < backwards_.size() && to - same > from &&
           backwards_[same].label == path[to - 1 - same].label) {
      ++same;
    }
    if (same == backwards_.size() && to - same == from) return;
    uint64_t change = mix(mix(from, 1), to - same);
    for (size_t i = same; i < backwards_.size(); ++i) change = mix(change, backwards_[i].label + 1);
    const uint32_t index = changes_.insert(change, static_cast<uint32_t>(detours.size()));
    if (index < detours.size()) {
      detours[index].gap = std::max(detours[index].gap, gap);
    } else {
      Detour& detour = detours.emplace_back(Detour{from, to, {backwards_.rbegin(), backwards_.rend()}, gap});
      // Only an addition to the end of the path replaces nothing. It gets a token to replace.
      if (from == to && from > 0) detour.tokens.insert(detour.tokens.begin(), path[--detour.from]);
    }
  }

  const Trace& trace_;
  KeyTable places_, changes_;
  std::vector<Token> backwards_;
  std::vector<std::pair<Trace::Id, size_t>> turns_;  // lists of rivals, and their places in backwards_
  int steps_ = 0;
};

}  // namespace

Posteriors lattice_posteriors(const Alphabet& alphabet, const Trace& trace,
                              const std::vector<Trace::Rival>& endings) {
  const DetourFinder found(trace, endings);
  const size_t length = found.path.size();
  std::vector<double> forward(length + 1, kImpossible), backward(length + 1, kImpossible);
  forward[0] = backward[length] = 0;
  auto detour = found.detours.begin();
  for (size_t i = 1; i <= length; ++i) {
    forward[i] = forward[i - 1];
    for (; detour != found.detours.end() && detour->to == i; ++detour) {
      forward[i] = log_add(forward[i], forward[detour->from] + detour->gap);
    }
  }
  std::vector<std::pair<float, const Detour*>> weighed;
  weighed.reserve(found.detours.size());
  for (size_t i = length; i > 0; --i) {
    for (; detour != found.detours.begin() && detour[-1].to == i; --detour) {
      const Detour& taken = detour[-1];
      backward[taken.from] = log_add(backward[taken.from], backward[i] + taken.gap);
      weighed.emplace_back(std::exp(forward[taken.from] + taken.gap + backward[i] - forward[length]), &taken);
    }
    backward[i - 1] = log_add(backward[i - 1], backward[i]);
  }
  std::sort(weighed.rbegin(), weighed.rend());
  Tally tally(alphabet, found.path);
  for (const auto& [posterior, taken] : weighed) tally.add(*taken, posterior);
  return tally.take();
}

Posteriors list_posteriors(const Alphabet& alphabet, const std::vector<const Reading*>& readings,
                           const std::vector<double>& scores, size_t index) {
  double total = kImpossible;
  for (const double score : scores) total = log_add(total, score);
  const std::vector<Token>& path = readings[index]->tokens;
  Tally tally(alphabet, path);
  for (size_t i = 0; i < readings.size(); ++i) {
    if (i == index) continue;
    tally.add({0, static_cast<uint32_t>(path.size()), readings[i]->tokens, 0},
              static_cast<float>(std::exp(scores[i] - total)));
  }
  return tally.take();
}

}  // namespace lmdecode::search
