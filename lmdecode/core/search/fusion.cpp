#include "search/fusion.h"

#include <stdexcept>

namespace lmdecode::search {
namespace {

// A sure stretch is read once it has this many labels, so that a stream's backlog stays bounded.
constexpr uint32_t kLongestBacklog = 512;
// A hypothesis is compared with at most this many better ones.
constexpr size_t kLeaders = 256;

// Goes through a hypothesis's labels from the last to the first.
struct Cursor {
  Label label;
  uint64_t key;  // of the labels up to and with this one
  Trace::Id before;

  explicit Cursor(const Hypothesis& last) : label(last.token.label), key(last.key), before(last.parent) {}

  void back(const Trace& trace) {
    const Trace::Node& node = trace.node(before);
    label = node.token.label, key = node.key, before = node.parent;
  }
};

}  // namespace

std::vector<Question> DelayedFusion::ask(bool finished) {
  survey(finished);
  std::vector<Question> questions;
  if (!finished && !in_doubt()) {
    recombine(settings_.fusion->doubt);
    entries_.clear();
    questions_ = 0;
    return questions;
  }
  choose(finished);
  KeyTable texts, handles;
  for (Entry& entry : entries_) {
    const uint32_t handle = beam_.estimate(*entry.hypothesis).handle;
    const auto next = static_cast<uint32_t>(questions.size());
    entry.question = entry.asked ? texts.insert(entry.key, next) : handles.insert(mix(handle, 0), next);
    if (entry.question != next) continue;
    questions.emplace_back(handle, entry.asked ? unscored_labels(entry) : std::vector<Label>(), entry.asked);
  }
  questions_ = questions.size();
  return questions;
}

void DelayedFusion::answer(const std::vector<uint32_t>& handles, const std::vector<double>& scores,
                           bool finished) {
  if (handles.size() != questions_ || scores.size() != questions_) throw std::logic_error("bad answer");
  const Fusion& fusion = *settings_.fusion;
  std::vector<double> changes;
  for (Entry& entry : entries_) {
    Hypothesis& hypothesis = *entry.hypothesis;
    Estimate::State& estimate = beam_.estimate(hypothesis);
    const double replaced = fusion.whole_words || finished ? estimate.finished : estimate.spelled;
    const double change = entry.asked ? scores[entry.question] - fusion.weight * replaced - estimate.error
                                      : changes[entry.guide];
    changes.push_back(change);
    hypothesis.bias += change, hypothesis.score += change, estimate.error += change;
    estimate.handle = handles[entry.question];
    if (entry.asked) estimate.scored += entry.unscored;
  }
  if (!finished && !entries_.empty()) {
    rank();
    recombine(0);
  }
  entries_.clear();
  questions_ = 0;
}

void DelayedFusion::survey(bool finished) {
  const Alphabet& alphabet = *settings_.alphabet;
  const Trace& trace = beam_.trace();
  const bool compares = !std::isinf(settings_.fusion->recombination_margin);
  entries_.clear();
  for (Hypothesis& hypothesis : beam_.hypotheses()) {
    Entry& entry = entries_.emplace_back();
    entry.hypothesis = &hypothesis;
    Cursor cursor(hypothesis);
    entry.tail_size = compares ? std::min(hypothesis.length, kTail) : 0;
    for (uint32_t i = 0; i < entry.tail_size; ++i, cursor.back(trace)) entry.tail[i] = cursor.label;

    cursor = Cursor(hypothesis);
    entry.unscored = hypothesis.length - beam_.estimate(hypothesis).scored;
    const auto withhold = [&] { cursor.back(trace), --entry.unscored, ++entry.waiting; };
    if (settings_.fusion->whole_words && !finished) {
      for (bool boundary = false; entry.unscored && !boundary && !alphabet[cursor.label].closes; withhold()) {
        boundary = alphabet[cursor.label].opens;
      }
    }
    // A space waits for the word after it.
    if (entry.unscored && cursor.label == alphabet.space()) withhold();
    entry.key = cursor.key;
  }
  rank();
}

void DelayedFusion::rank() {
  std::stable_sort(entries_.begin(), entries_.end(),
                   [](const Entry& a, const Entry& b) { return a.hypothesis->score > b.hypothesis->score; });
}

double DelayedFusion::behind(const Entry& entry, const Hypothesis& leader) {
  return leader.score - leader.promised - entry.hypothesis->score;
}

DelayedFusion::Likeness DelayedFusion::compare(const Entry& a, const Entry& b) const {
  const Alphabet& alphabet = *settings_.alphabet;
  Likeness likeness = {0, 0};
  const uint32_t most = std::min(a.tail_size, b.tail_size);
  for (size_t bytes = 0; likeness.labels < most && a.tail[likeness.labels] == b.tail[likeness.labels];) {
    const Piece& piece = alphabet[a.tail[likeness.labels]];
    if (likeness.labels++ < a.waiting) continue;
    if (piece.closes) likeness.bytes = bytes;
    bytes += piece.text.size() + (piece.opens || piece.closes);
    if (piece.opens || !settings_.fusion->whole_words) likeness.bytes = bytes;
  }
  return likeness;
}

bool DelayedFusion::in_doubt() const {
  const Entry& leader = entries_[0];
  if (leader.unscored >= kLongestBacklog) return true;
  const Hypothesis& best = beam_.best();
  const auto is_one_label_ahead = [&](const Hypothesis& a, const Hypothesis& b) {
    return beam_.trace().node(a.parent).key == b.key;
  };
  const double doubt = settings_.fusion->doubt;
  bool news = false, contested = std::isinf(doubt);
  for (const Entry& entry : entries_) {
    if (behind(entry, best) > doubt) break;
    news |= entry.unscored > 0;
    // Two that differ only in when a word ends are no rivals.
    contested |= entry.key != leader.key && !is_one_label_ahead(*entry.hypothesis, *leader.hypothesis) &&
                 !is_one_label_ahead(*leader.hypothesis, *entry.hypothesis);
  }
  return news && contested;
}

void DelayedFusion::choose(bool finished) {
  const Fusion& fusion = *settings_.fusion;
  const Hypothesis& best = beam_.best();
  KeyTable texts;
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (const uint32_t first = texts.insert(entry.key, i); first != i) {
      entry.guide = first, entry.asked = entries_[first].asked;
      continue;
    }
    // If its new words are those of a better hypothesis, the LMs will hardly change the gap between them.
    bool follows = false;
    for (uint32_t j = 0; entry.tail_size && !follows && j < std::min<size_t>(i, kLeaders); ++j) {
      const Likeness likeness = compare(entry, entries_[j]);
      const uint32_t news = entry.waiting + std::max(entry.unscored, entries_[j].unscored);
      follows = likeness.bytes > 0 && likeness.labels >= std::min(news, kTail);
      if (follows) entry.guide = j;
    }
    entry.asked = behind(entry, best) <= (follows ? fusion.follower_threshold : fusion.threshold) ||
                  (entry.unscored == 0 && !finished);
  }
}

void DelayedFusion::recombine(double least_margin) {
  const Fusion& fusion = *settings_.fusion;
  for (size_t i = 1; !std::isinf(fusion.recombination_margin) && i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    for (size_t j = 0; j < std::min(i, kLeaders); ++j) {
      Hypothesis& leader = *entries_[j].hypothesis;
      if (leader.score == kImpossible || leader.promised < entry.hypothesis->promised) continue;
      const Likeness likeness = compare(entry, entries_[j]);
      if (likeness.labels < std::clamp(entry.waiting, 2u, kTail)) continue;
      const double margin =
          fusion.recombination_margin / (1 + static_cast<double>(likeness.bytes) / fusion.halving_bytes);
      if (behind(entry, leader) <= std::max(margin, least_margin)) continue;
      beam_.merge(*entry.hypothesis, leader);
      break;
    }
  }
  beam_.prune(settings_.beam_threshold, -kImpossible);
}

std::vector<Label> DelayedFusion::unscored_labels(const Entry& entry) const {
  Cursor cursor(*entry.hypothesis);
  for (uint32_t i = 0; i < entry.waiting; ++i) cursor.back(beam_.trace());
  std::vector<Label> labels(entry.unscored);
  for (size_t i = labels.size(); i-- > 0; cursor.back(beam_.trace())) labels[i] = cursor.label;
  return labels;
}

}  // namespace lmdecode::search
