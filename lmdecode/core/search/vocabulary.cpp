#include "search/vocabulary.h"

#include <algorithm>
#include <limits>
#include <string>

#include "search/unforeseen.h"

namespace lmdecode::search {
namespace {

// Longer entries are debris of the corpus; they count as unknown words. This also bounds the recursion.
constexpr size_t kLongestWord = 500;

}  // namespace

Vocabulary::Vocabulary(std::u32string_view text, const std::vector<uint32_t>& ids,
                       const std::vector<float>& scores) {
  rank_letters(text);
  std::u32string ranked(text);
  for (char32_t& code : ranked) code = code ? letters_[code] : 0;

  std::vector<Entry> entries;
  entries.reserve(scores.size());
  std::u32string_view rest = ranked;
  for (uint32_t word = 0; word < scores.size() && !rest.empty(); ++word) {
    const size_t length = std::min(rest.find(U'\0'), rest.size() - 1);
    if (length && length <= kLongestWord)
      entries.push_back({rest.substr(0, length), ids[word], scores[word]});
    rest.remove_prefix(length + 1);
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    const int order = a.letters.compare(b.letters);
    return order ? order < 0 : a.score > b.score;
  });
  nodes_.resize(1), incoming_.resize(1), after_last_.resize(1);
  build(kRoot, entries.data(), entries.data() + entries.size(), 0);
  nodes_.shrink_to_fit(), incoming_.shrink_to_fit(), after_last_.shrink_to_fit();
}

void Vocabulary::rank_letters(std::u32string_view text) {
  std::vector<int64_t> counts(text.empty() ? 0 : *std::max_element(text.begin(), text.end()) + size_t{1});
  for (const char32_t code : text) ++counts[code];
  std::vector<std::pair<int64_t, char32_t>> order;
  for (char32_t code = 1; code < counts.size(); ++code) {
    if (counts[code]) order.emplace_back(-counts[code], code);
  }
  std::sort(order.begin(), order.end());
  for (Letter rank = 0; rank < order.size(); ++rank) letters_[order[rank].second] = rank + 1;
}

// [first, last) are the words that begin with the node's `depth` letters.
void Vocabulary::build(NodeId id, const Entry* first, const Entry* last, size_t depth) {
  Node node = {0, static_cast<NodeId>(nodes_.size()), kNoWord, std::numeric_limits<float>::lowest()};
  if (first != last && first->letters.size() == depth) node.word = first->word, node.best = first->score;
  while (first != last && first->letters.size() == depth) ++first;

  const auto group_end = [&](const Entry* from) {
    return std::partition_point(from, last,
                                [&](const Entry& e) { return e.letters[depth] == from->letters[depth]; });
  };
  for (const Entry* entry = first; entry != last; entry = group_end(entry)) {
    node.letters |= 1u << std::min<Letter>(entry->letters[depth], kRareLetter);
    incoming_.push_back(entry->letters[depth]);
  }
  nodes_.resize(incoming_.size()), after_last_.resize(incoming_.size());
  after_last_[id] = static_cast<NodeId>(nodes_.size());
  for (NodeId child = node.children; first != last; ++child) {
    const Entry* end = group_end(first);
    build(child, first, end, depth + 1);
    node.best = std::max(node.best, nodes_[child].best);
    first = end;
  }
  nodes_[id] = node;
}

Vocabulary::NodeId Vocabulary::rare_child(NodeId parent, Letter letter) const {
  const auto end = incoming_.begin() + after_last_[parent];
  const auto found = std::lower_bound(incoming_.begin() + nodes_[parent].children, end, letter);
  return found != end && *found == letter ? static_cast<NodeId>(found - incoming_.begin()) : kOutside;
}

Symbols Vocabulary::letters(Symbols symbols) const {
  for (Symbol& symbol : symbols) {
    if (symbol == kBreak) continue;
    const auto found = letters_.find(symbol & ~kKinds);
    const Letter letter = found == letters_.end() ? static_cast<Letter>(letter_count() + 1) : found->second;
    symbol = letter | (symbol & kKinds);
  }
  return symbols;
}

}  // namespace lmdecode::search
