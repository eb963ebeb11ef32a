#include "ngram/estimation/estimator.h"

#include <cmath>

#include "ngram/binary.h"
#include "ngram/estimation/context_tree.h"

namespace lmdecode::ngram {
namespace {

float to_log10(double value) {
  constexpr double kLog10OfE = 0.4342944819032518;
  return value > 0 ? static_cast<float>(std::log(value) * kLog10OfE) : kLogZero;
}

// Walks the tree from its root, so that a context's probabilities are at hand when its children need them.
class Interpolator {
 public:
  Interpolator(ContextTree& tree, const Smoothing& smoothing, const Vocabulary& vocabulary,
               Workspace& workspace)
      : tree_(tree),
        smoothing_(smoothing),
        all_words_(vocabulary),
        workspace_(workspace),
        order_(static_cast<int>(tree.levels.size())),
        probabilities_(order_ - 1, std::vector<double>(vocabulary.size())),
        new_ids_(vocabulary.size()) {
    for (int level = 0; level < order_; ++level) {
      ngrams_.emplace_back(workspace);
      contexts_.emplace_back(workspace);
    }
  }

  void write(Writer& writer) {
    workspace_.enter("smoothing");
    visit(0);
    for (Spool& spool : ngrams_) spool.close();
    for (Spool& spool : contexts_) spool.close();
    writer.begin(kept_words_, tree_.kept);
    for (int n = 1; n <= order_; ++n) {
      workspace_.enter("writing " + std::to_string(n) + "-grams");
      writer.begin_order(n);
      n < order_ ? write_with_backoffs(n, writer) : write_longest(writer);
    }
    writer.finish();
  }

 private:
  void visit(int level) {
    const auto context = take<ContextRecord>(tree_.levels[level]);
    if (level > 0) path_[level - 1] = new_ids_[context.earliest];
    uint64_t total = 0, different = 0;
    followers_.clear();
    for (uint32_t i = 0; i < context.followers; ++i) {
      const auto follower = take<FollowerRecord>(tree_.levels[level]);
      total += follower.count;
      different += follower.count > 0;
      if (follower.kept) followers_.push_back(follower);
    }
    if (!followers_.empty()) {
      const bool longest = level == order_ - 1 || (level > 0 && context.earliest == kBegin);
      interpolate(level, longest, smoothing_.denominator(total, different));
    }
    for (uint32_t i = 0; i < context.children; ++i) visit(level + 1);
  }

  // What pruned n-grams would have had goes to the back-off.
  void interpolate(int level, bool longest, double denominator) {
    double rest = denominator;
    for (const FollowerRecord& follower : followers_)
      rest -= smoothing_.numerator(level, longest, follower.count);
    if (level > 0) {
      Cell* record = contexts_[level].append(level + 1);
      std::copy_n(path_, level, record);
      record[level] = to_bits(to_log10(rest / denominator));
    }
    for (const auto& [count, word, kept, ends_longer] : followers_) {
      if (level == 0) new_ids_[word] = kept_words_.add(all_words_[word]);
      const double shorter = level ? probabilities_[level - 1][word] : 1.0 / smoothing_.vocabulary_size;
      const double probability = (smoothing_.numerator(level, longest, count) + rest * shorter) / denominator;
      if (level < order_ - 1) probabilities_[level][word] = probability;
      Cell* record = ngrams_[level].append(level + 3);
      record[0] = new_ids_[word];
      std::copy_n(path_, level, record + 1);
      // <s> is never predicted; lmplz gives it 0.
      record[level + 1] = to_bits(word == kBegin ? 0 : std::min(to_log10(probability), 0.0f));
      record[level + 2] = ends_longer;
    }
  }

  // Sorting the n-grams lines them up with the contexts, which hold their back-offs.
  void write_with_backoffs(int n, Writer& writer) {
    Sorter sorted(workspace_, n + 2, n);
    while (const Cell* record = ngrams_[n - 1].read(n + 2)) std::copy_n(record, n + 2, sorted.add());
    sorted.sort();
    const Cell* context = contexts_[n].read(n + 1);
    while (const Cell* record = sorted.next()) {
      const bool is_context = context && common_cells(record, context, n) == n;
      writer.add(record,
                 {to_float(record[n]), to_float(is_context ? context[n] : kDeadEnd), record[n + 1] != 0});
      if (is_context) context = contexts_[n].read(n + 1);
    }
  }

  void write_longest(Writer& writer) {
    while (const Cell* record = ngrams_.back().read(order_ + 2)) {
      writer.add(record, {to_float(record[order_]), to_float(kDeadEnd), false});
    }
  }

  ContextTree& tree_;
  const Smoothing& smoothing_;
  const Vocabulary& all_words_;
  Workspace& workspace_;
  const int order_;
  WordId path_[kMaxOrder];
  std::vector<FollowerRecord> followers_;
  std::vector<std::vector<double>> probabilities_;  // after the path's context of each level, by word
  Vocabulary kept_words_;
  std::vector<WordId> new_ids_;  // in kept_words_, and in the same order
  // By level. An n-gram's record is its words, its log-probability and whether it ends a longer one; a
  // context's is its words and its back-off.
  std::vector<Spool> ngrams_, contexts_;
};

}  // namespace

EstimationReport estimate(Corpus& corpus, const EstimationOptions& options, Workspace& workspace,
                          Writer& writer) {
  const int order = static_cast<int>(options.thresholds.size());
  const bool kneser_ney = options.method == Method::kKneserNey;
  workspace.enter("counting");
  HeldOut held_out(corpus.look_up(options.held_out), order);
  ContextTree tree = count_contexts(corpus, options.thresholds, kneser_ney, held_out, workspace);

  EstimationReport report{tree.kept, {}, {}};
  Smoothing smoothing{options.method, options.alpha, tree.kept[0] - 1, {}, {}};
  for (int n = 1; kneser_ney && n <= order; ++n) {
    const std::optional<Discounts> discounts = estimate_discounts(tree.counts_of_counts[n - 1]);
    if (!discounts) report.fallback_orders.push_back(n);
    smoothing.discounts.push_back(discounts.value_or(kFallbackDiscounts));
  }
  if (options.method == Method::kInterpolation) {
    report.weights = smoothing.weights = held_out.fit(smoothing.vocabulary_size);
  }
  Interpolator(tree, smoothing, corpus.vocabulary(), workspace).write(writer);
  return report;
}

}  // namespace lmdecode::ngram
