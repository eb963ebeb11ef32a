#include "spotting/scan.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lmdecode::spotting {
namespace {

// A label less likely than this is followed only if its text begins with a symbol of the query.
constexpr float kLikely = 0.1f;
// Paths count down to this many nats under the floor, since several may add up to a spot.
constexpr double kMargin = 3;
// Keeps the masses of a long query out of the subnormal numbers, which are slow.
constexpr double kTiny = 1e-200;
// A hyphen that ends a line is looked for among its last few letters, since it may have been read as one.
constexpr int kLastLetters = 3;

bool has_letter(const Entry* entry) {
  return entry &&
         (entry->text->empty() || !std::all_of(entry->text->begin(), entry->text->end(), is_boundary));
}

}  // namespace

Scan::Scan(const Pattern& pattern, double floor)
    : pattern_(pattern),
      floor_(floor),
      least_mass_(std::exp(std::clamp(floor, -400.0, 0.0) - kMargin)),
      all_(pattern.nodes()),
      next_(all_),
      none_(all_),
      hyphenated_(all_),
      broken_(all_),
      ended_(all_) {}

void Scan::read(int32_t line, const std::vector<Frame>& frames, Join join, std::vector<Spot>& spots) {
  const auto length = static_cast<int32_t>(frames.size());
  begin_line(join);
  hyphens_from_ = length;
  for (int letters = 0; hyphens_from_ > 0 && letters < kLastLetters;)
    letters += has_letter(frames[--hyphens_from_].top);
  for (int32_t t = 0; t < length; ++t) read_frame(t, frames[t]);
  end_line(length);
  for (const Match& match : matches_) {
    if (std::log(match.mass) >= floor_) spots.push_back(describe(line, match));
  }
}

void Scan::begin_line(Join join) {
  for (size_t node = 0; node < all_.size(); ++node) {
    all_[node] = join == Join::kNone ? Paths() : hyphenated_[node];
    if (join == Join::kText) all_[node] = all_[node] + ended_[node] + broken_[node];
    if (node < pattern_.leading()) all_[node] = {1, 0};
    hyphenated_[node] = {};
  }
  run_count_ = 0;
  last_letter_ = -1;
  matches_.clear();
  earlier_bests_.swap(bests_);
  bests_.clear();
}

void Scan::read_frame(int32_t t, const Frame& frame) {
  const size_t nodes = all_.size();
  if (t >= hyphens_from_) follow_hyphens(frame);
  for (size_t node = 0; node < pattern_.leading(); ++node) all_[node].moment = all_[node].mass * t;
  const double unlisted = frame.rest * pattern_.edits().unlisted;
  for (size_t node = 1; node + 1 < nodes; ++node)
    next_[node] = all_[node] * frame.blank + all_[node - 1] * unlisted + Paths{kTiny, kTiny};
  if (const Paths finished = all_[nodes - 2] * unlisted; finished.mass >= least_mass_)
    accept(finished, last_letter_ + 1);

  // Chosen without a branch, since the processor could not foresee it.
  std::array<const Entry*, kMostEntries + 1> chosen;
  size_t count = 0;
  for (const Entry& entry : frame) {
    chosen[count] = &entry;
    count += (entry.probability >= kLikely) | (pattern_.row(entry.first) != 0);
  }
  if (count > next_runs_.size()) next_runs_.resize(count, {0, none_});
  for (size_t i = 0; i < count; ++i) {
    const Entry& entry = *chosen[i];
    const Column* repeated = &none_;
    for (size_t run = 0; run < run_count_; ++run)
      repeated = runs_[run].label == entry.label ? &runs_[run].paths : repeated;
    next_runs_[i].label = entry.label;
    if (entry.text->size() == 1) {
      read_symbol(t, entry, repeated->data(), next_runs_[i].paths.data());
    } else {
      read_text(t, entry, *repeated, next_runs_[i].paths);
    }
  }

  // The labels that were passed over lead to node 0 too.
  next_[0] = {1, 0};
  all_.swap(next_);
  runs_.swap(next_runs_);
  run_count_ = count;
  bests_.push_back(frame.best);
  if (has_letter(frame.top)) last_letter_ = t;
}

// Takes the paths on by an entry, into `paths` and `next_`. Those that are `repeated` stay where they are.
void Scan::read_text(int32_t t, const Entry& entry, const Column& repeated, Column& paths) {
  for (size_t node = 0; node < paths.size(); ++node) paths[node] = all_[node] - repeated[node];
  advance(paths, *entry.text, t, entry.probability);
  for (size_t node = 0; node < paths.size(); ++node) {
    paths[node] = (paths[node] + repeated[node]) * entry.probability;
    next_[node] = next_[node] + paths[node];
  }
}

// The same in one pass, for a text of one symbol.
void Scan::read_symbol(int32_t t, const Entry& entry, const Paths* repeated, Paths* paths) {
  const Moves* const moves = pattern_.moves(pattern_.row(entry.first));
  const Paths* const all = all_.data();
  Paths* const next = next_.data();
  const double probability = entry.probability;
  const size_t last = all_.size() - 1;
  Paths before, two_before;
  for (size_t node = 0; node < last; ++node) {
    Paths here = all[node] - repeated[node];
    if (node < pattern_.leading()) here.moment = here.mass * t;
    const Moves move = moves[node];
    const Paths moved = here * move.stay + before * move.step + two_before * move.leap;
    paths[node] = (moved + repeated[node]) * probability;
    next[node] = next[node] + paths[node];
    two_before = before, before = here;
  }
  const Paths finished = (before * moves[last].step + two_before * moves[last].leap) * probability;
  if (finished.mass >= least_mass_) accept(finished, pattern_.closed() ? last_letter_ + 1 : t + 1);
}

void Scan::follow_hyphens(const Frame& frame) {
  double hyphen = 0, no_letter = frame.blank;
  for (const Entry& entry : frame) {
    if (has_letter(&entry)) continue;
    no_letter += entry.probability;
    if (entry.text->find(kHyphen) != Symbols::npos) hyphen += entry.probability;
  }
  for (size_t node = 0; node < all_.size(); ++node)
    hyphenated_[node] = hyphenated_[node] * no_letter + all_[node] * hyphen;
}

// Reads a label's text, which has this probability in frame `t`.
void Scan::advance(Column& paths, const Symbols& text, int32_t t, double probability) {
  const size_t last = all_.size() - 1;
  int32_t end = last_letter_ + 1;
  for (size_t node = 0; node < pattern_.leading(); ++node) paths[node].moment = paths[node].mass * t;
  for (const Symbol symbol : text) {
    const Moves* moves = pattern_.moves(pattern_.row(symbol));
    for (size_t node = last; node >= 2; --node) {
      const Moves move = moves[node];
      paths[node] = paths[node] * move.stay + paths[node - 1] * move.step + paths[node - 2] * move.leap;
    }
    paths[1] = paths[1] * moves[1].stay + paths[0] * moves[1].step;
    const Paths finished = std::exchange(paths[last], {}) * probability;
    if (finished.mass >= least_mass_) accept(finished, pattern_.closed() ? end : t + 1);
    if (!is_boundary(symbol)) end = t + 1;
  }
}

// Paths that end in different frames but cover the same stretch are one match.
void Scan::accept(Paths paths, int32_t end) {
  const auto start = static_cast<int32_t>(std::lround(paths.moment / paths.mass));
  const Match found = {start, std::max(end, start + 1), paths.mass, paths.mass};
  if (!matches_.empty()) {
    Match& known = matches_.back();
    const int32_t shared = std::min(known.end, found.end) - std::max(known.start, found.start);
    if (3 * shared > std::min(known.end - known.start, found.end - found.start)) {
      const double mass = known.mass + found.mass;
      if (found.peak > known.peak) known = found;
      known.mass = mass;
      return;
    }
  }
  matches_.push_back(found);
}

// The end of a line is a space, unless a word is broken there.
void Scan::end_line(int32_t length) {
  ended_ = all_;
  advance(ended_, Symbols(1, kSpace), length, 1);
  const auto from_the_end = [&](Paths paths) {
    return Paths{paths.mass, paths.moment - paths.mass * length};
  };
  for (size_t node = 0; node < all_.size(); ++node) {
    // A word whose letters have all been read has been counted in this line.
    const double open = node + 1 + pattern_.closed() < all_.size();
    ended_[node] = from_the_end(ended_[node]) * open;
    hyphenated_[node] = from_the_end(hyphenated_[node]) * open;
    broken_[node] = from_the_end(all_[node]) * (open * pattern_.edits().unmarked);
  }
}

Spot Scan::describe(int32_t line, const Match& match) const {
  const auto length = static_cast<int32_t>(bests_.size());
  const auto earlier_length = static_cast<int32_t>(earlier_bests_.size());
  const int32_t start = std::clamp(match.start, -earlier_length, length),
                end = std::clamp(match.end, 0, length);
  const auto share = [](int32_t frames, int32_t all) {
    return static_cast<float>(frames) / std::max(all, 1);
  };
  float doubt = 0;
  for (int32_t t = start; t < end; ++t)
    doubt -= std::log(t < 0 ? earlier_bests_[earlier_length + t] : bests_[t]);
  const auto score = static_cast<float>(std::log(std::min(match.mass, 1.0)));
  return {line, share(start, start < 0 ? earlier_length : length), share(end, length), score, doubt};
}

}  // namespace lmdecode::spotting
