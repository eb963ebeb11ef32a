#include "ngram/estimation/context_tree.h"

namespace lmdecode::ngram {
namespace {

// Walks the tree depth first. A context's counts are whole once it is left, and then go to its parent.
class TreeBuilder {
 public:
  TreeBuilder(WordId vocabulary_size, const Cell* last_window, const std::vector<uint64_t>& thresholds,
              bool continuations, HeldOut& held_out, Workspace& workspace)
      : order_(static_cast<int>(thresholds.size())),
        last_window_(last_window),
        thresholds_(thresholds),
        continuations_(continuations),
        held_out_(held_out),
        open_(order_) {
    tree_.counts_of_counts.resize(order_);
    tree_.kept.resize(order_);
    for (Context& context : open_) {
      context.places.resize(vocabulary_size);
      tree_.levels.emplace_back(workspace);
    }
    for (WordId word = 0; word < vocabulary_size; ++word) open_[0].find(word);
  }

  // Windows come in sorted order.
  void add(const Cell* window, uint64_t count) {
    const int shared = common_cells(window, path_, depth_);
    while (depth_ > shared) leave();
    // A context ends at the first <s>; any others are padding.
    for (; depth_ < order_ - 1 && (depth_ == 0 || path_[depth_ - 1] != kBegin); ++depth_) {
      path_[depth_] = window[depth_];
    }
    Follower& follower = open_[depth_].find(window[order_ - 1]);
    follower.occurrences += count;
    follower.record.count += count;
  }

  ContextTree finish() && {
    while (depth_ >= 0) leave();
    for (Spool& level : tree_.levels) level.close();
    return std::move(tree_);
  }

 private:
  struct Follower {
    FollowerRecord record;
    uint64_t occurrences;
  };

  struct Context {
    // A stale place is out of range, or holds another word.
    bool has(WordId word) const {
      return places[word] < followers.size() && followers[places[word]].record.word == word;
    }

    Follower& find(WordId word) {
      if (has(word)) return followers[places[word]];
      places[word] = static_cast<uint32_t>(followers.size());
      return followers.emplace_back(Follower{{0, word, false, false}, 0});
    }

    std::vector<Follower> followers;
    std::vector<uint32_t> places;  // in followers, by word
    uint32_t children = 0;
  };

  void leave() {
    const int level = depth_--;
    Context& context = open_[level];
    Spool& spool = tree_.levels[level];
    put(spool, ContextRecord{level ? path_[level - 1] : kUnknown,
                             static_cast<uint32_t>(context.followers.size()), context.children});
    uint64_t total = 0;
    for (auto [record, occurrences] : context.followers) {
      total += occurrences;
      record.kept =
          occurrences > thresholds_[level] || (level == 0 && (record.word <= kEnd || !thresholds_[0]));
      put(spool, record);
      tree_.kept[level] += record.kept;
      // For its discounts, lmplz takes the plain counts of the n-grams that it sorts last. Doing the same
      // changes them very little, and makes our models equal to its.
      const bool last =
          record.word == last_window_[order_ - 1] && common_cells(path_, last_window_, level) == level;
      const uint64_t count = last ? occurrences : record.count;
      if (count < CountsOfCounts().size()) ++tree_.counts_of_counts[level][count];
      if (level == 0) continue;
      Follower& shorter = open_[level - 1].find(record.word);
      shorter.occurrences += occurrences;
      shorter.record.count += continuations_ ? 1 : occurrences;
      shorter.record.ends_longer |= record.kept;
    }
    held_out_.observe(path_, level, [&](WordId word) {
      return context.has(word) ? static_cast<double>(context.find(word).occurrences) / total : 0.0;
    });
    if (level > 0) ++open_[level - 1].children;
    context.followers.clear();
    context.children = 0;
  }

  const int order_;
  const Cell* last_window_;
  const std::vector<uint64_t>& thresholds_;
  const bool continuations_;
  HeldOut& held_out_;
  ContextTree tree_;
  Cell path_[kMaxOrder];  // the deepest open context, of depth_ words
  int depth_ = 0;
  std::vector<Context> open_;
};

}  // namespace

ContextTree count_contexts(Corpus& corpus, const std::vector<uint64_t>& thresholds, bool continuations,
                           HeldOut& held_out, Workspace& workspace) {
  const int order = static_cast<int>(thresholds.size());
  Sorter windows(workspace, order + 1, order, /*counted=*/true);
  Window window(order);
  Cell last[kMaxOrder] = {};  // the greatest window, going by its word and then its context
  corpus.drain([&](WordId word) {
    Cell* record = windows.add();
    window.take(word, record);
    record[order] = 1;
    if (word > last[order - 1] || (word == last[order - 1] && comes_before(last, record, order))) {
      std::copy_n(record, order, last);
    }
  });
  windows.sort();
  TreeBuilder builder(corpus.vocabulary().size(), last, thresholds, continuations, held_out, workspace);
  while (const Cell* record = windows.next()) builder.add(record, record[order]);
  return std::move(builder).finish();
}

}  // namespace lmdecode::ngram
