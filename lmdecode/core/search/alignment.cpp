#include "search/alignment.h"

namespace lmdecode::search {
namespace {

// Back-pointers take two bytes a cell. Where the anchors leave more cells than this, the widest frames get a
// window that follows the best path.
constexpr size_t kMostCells = 50'000'000, kLeastWindow = 512;
// How many nodes the path may be off an anchor.
constexpr uint32_t kSlack = 48;
// In nats. A word or two that the recogniser missed cost less than a jump, and are still given frames.
constexpr double kJump = -60, kJumpedNode = -2;

// A cell's choice is an index into its state's sources, or kJumped. kLaunch marks a state that was, in the
// frame before, a better start for a jump than all the states before it.
constexpr uint16_t kLaunch = 0x8000, kJumped = 0x7fff;

// A state is a blank at a node, or an edge's label. States are numbered so that paths move mostly forwards.
struct State {
  Label label;
  uint32_t node;                  // where it leaves the path
  std::vector<uint32_t> sources;  // the states that it can follow, itself first
  bool at_stop;
};

struct Cell {
  double best = kImpossible, sum = kImpossible;
};

// The states [first, last) that a frame may be in.
struct Band {
  size_t first, last;
};

std::vector<State> make_states(Label blank, const TextGraph& graph) {
  std::vector<State> states;
  std::vector<uint32_t> origins;
  std::vector<std::vector<uint32_t>> arrivals(graph.nodes);
  auto edge = graph.edges.begin();
  for (uint32_t node = 0; node < graph.nodes; ++node) {
    const bool stop = std::binary_search(graph.stops.begin(), graph.stops.end(), node);
    const auto add = [&](Label label, uint32_t origin) {
      arrivals[node].push_back(static_cast<uint32_t>(states.size()));
      states.push_back({label, node, {arrivals[node].back()}, stop});
      origins.push_back(origin);
    };
    add(blank, node);
    for (; edge != graph.edges.end() && (*edge)[1] == node; ++edge) add((*edge)[2], (*edge)[0]);
  }
  for (size_t i = 0; i < states.size(); ++i) {
    for (const uint32_t source : arrivals[origins[i]]) {
      if (states[source].label != states[i].label && states[i].sources.size() < kJumped)
        states[i].sources.push_back(source);
    }
  }
  return states;
}

std::vector<Band> make_bands(const std::vector<State>& states, const TextGraph& graph, size_t frames) {
  const auto first_at = [&](uint32_t node) -> size_t {
    return std::partition_point(states.begin(), states.end(), [&](const State& s) { return s.node < node; }) -
           states.begin();
  };
  std::vector<Band> bands(frames, {0, states.size()});
  size_t done = 0, first = 0;
  for (const auto& [frame, node] : graph.anchors) {
    const size_t last = first_at(node + kSlack);
    for (; done < std::min<size_t>(frame, frames); ++done) bands[done] = {first, last};
    first = first_at(node - std::min(node, kSlack));
  }
  for (; done < frames; ++done) bands[done].first = first;
  return bands;
}

// The most states that a frame can have, if all are to fit.
size_t widest_window(const std::vector<Band>& bands) {
  std::vector<size_t> widths;
  for (const Band& band : bands) widths.push_back(band.last - band.first);
  std::sort(widths.begin(), widths.end());
  size_t left = std::max(kMostCells, kLeastWindow * widths.size());
  for (size_t i = 0; i < widths.size(); left -= widths[i++]) {
    if (widths[i] > left / (widths.size() - i)) return left / (widths.size() - i);
  }
  return SIZE_MAX;
}

class Aligner {
 public:
  Aligner(const Emissions& emissions, Label blank, const TextGraph& graph)
      : emissions_(emissions),
        blank_(blank),
        nodes_(graph.nodes),
        states_(make_states(blank, graph)),
        bands_(make_bands(states_, graph, emissions.frames)),
        window_(widest_window(bands_)),
        cells_(states_.size()) {
    cells_[0] = {0, graph.sums ? 0 : kImpossible};
  }

  void advance(size_t frame) {
    Band& band = bands_[frame];
    const size_t before = frame ? bands_[frame - 1].first : 0;
    band.first = std::max(band.first, before);
    if (band.last - band.first > window_) {
      band.first = std::clamp(leader_ - std::min(leader_, window_ / 2), band.first, band.last - window_);
      band.last = band.first + window_;
    }
    std::vector<uint16_t>& choices = choices_.emplace_back(band.last - band.first);
    next_.assign(choices.size(), Cell());
    double launch = kImpossible;
    for (size_t i = 0; i < next_.size(); ++i) {
      const State& state = states_[band.first + i];
      Cell& cell = next_[i];
      for (size_t k = 0; k < state.sources.size(); ++k) {
        const Cell& source = cells_[state.sources[k]];
        if (source.best > cell.best) cell.best = source.best, choices[i] = static_cast<uint16_t>(k);
        if (source.sum > kImpossible) cell.sum = log_add(cell.sum, source.sum);
      }
      if (state.at_stop) {
        const double landing = launch + kJumpedNode * state.node;
        if (state.label == blank_ && landing > cell.best) cell.best = landing, choices[i] = kJumped;
        const double own = cells_[band.first + i].best + kJump - kJumpedNode * state.node;
        if (own > launch) launch = own, choices[i] |= kLaunch;
      }
      const double gain = log_probability(frame, state.label);
      cell.best += gain, cell.sum += gain;
    }
    std::fill(cells_.begin() + before, cells_.begin() + band.first, Cell());
    std::copy(next_.begin(), next_.end(), cells_.begin() + band.first);
    const auto lower = [](const Cell& a, const Cell& b) { return a.best < b.best; };
    leader_ = band.first + (std::max_element(next_.begin(), next_.end(), lower) - next_.begin());
  }

  Alignment finish() const {
    Alignment alignment = {{}, {}, kImpossible};
    size_t at = states_.size() - 1;
    for (size_t i = 0; i < states_.size(); ++i) {
      if (states_[i].node + 2 < nodes_) continue;
      alignment.score = log_add(alignment.score, cells_[i].sum);
      if (cells_[i].best > cells_[at].best) at = i;
    }
    const double best = cells_[at].best;
    if (best == kImpossible) return alignment;
    if (alignment.score == kImpossible) alignment.score = best;
    for (size_t frame = emissions_.frames, later = states_.size(); frame-- > 0;) {
      if (const Label label = states_[at].label; label != blank_) {
        const auto now = static_cast<int32_t>(frame);
        if (at != later) alignment.tokens.push_back({label, false, now, now + 1, 0});
        Token& token = alignment.tokens.back();
        token.start = now;
        token.peak = std::max(token.peak, std::exp(log_probability(frame, label)));
      }
      later = at;
      const auto choice = [&](size_t state) { return choices_[frame][state - bands_[frame].first]; };
      if (const uint16_t source = choice(at) & ~kLaunch; source != kJumped) {
        at = states_[at].sources[source];
        continue;
      }
      do --at;
      while (!(choice(at) & kLaunch));
      alignment.jumps.push_back({static_cast<uint32_t>(frame), states_[at].node, states_[later].node});
      alignment.score = best;
    }
    std::reverse(alignment.tokens.begin(), alignment.tokens.end());
    std::reverse(alignment.jumps.begin(), alignment.jumps.end());
    return alignment;
  }

 private:
  float log_probability(size_t frame, Label label) const {
    return ngram::load<float>(emissions_.row(frame) + label * sizeof(float));
  }

  const Emissions& emissions_;
  const Label blank_;
  const uint32_t nodes_;
  const std::vector<State> states_;
  std::vector<Band> bands_;
  const size_t window_;
  std::vector<Cell> cells_, next_;
  std::vector<std::vector<uint16_t>> choices_;  // for each frame and each state of its band
  size_t leader_ = 0;
};

}  // namespace

Alignment align(const Emissions& emissions, Label blank, const TextGraph& graph, const Poll& poll) {
  Aligner aligner(emissions, blank, graph);
  for (size_t frame = 0; frame < emissions.frames; ++frame) {
    if (frame % 256 == 255) poll();
    aligner.advance(frame);
  }
  return aligner.finish();
}

}  // namespace lmdecode::search
