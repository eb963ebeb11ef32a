#include "search/alignment.h"

namespace lmdecode::search {
namespace {

// Back-pointers take two bytes a cell. A longer input is aligned in a window that follows the best path.
constexpr size_t kMostCells = 50'000'000, kLeastWindow = 512;

// A state is a blank at a node, or an edge's label. States are numbered so that paths move mostly forwards.
struct State {
  Label label;
  uint32_t node;                  // where it leaves the path
  std::vector<uint32_t> sources;  // the states that it can follow, itself first
};

std::vector<State> make_states(Label blank, const std::vector<std::array<uint32_t, 3>>& edges,
                               uint32_t nodes) {
  std::vector<State> states;
  std::vector<uint32_t> origins;
  std::vector<std::vector<uint32_t>> arrivals(nodes);
  auto edge = edges.begin();
  for (uint32_t node = 0; node < nodes; ++node) {
    const auto add = [&](Label label, uint32_t origin) {
      arrivals[node].push_back(static_cast<uint32_t>(states.size()));
      states.push_back({label, node, {arrivals[node].back()}});
      origins.push_back(origin);
    };
    add(blank, node);
    for (; edge != edges.end() && (*edge)[1] == node; ++edge) add((*edge)[2], (*edge)[0]);
  }
  for (size_t i = 0; i < states.size(); ++i) {
    for (const uint32_t source : arrivals[origins[i]]) {
      if (states[source].label != states[i].label) states[i].sources.push_back(source);
    }
  }
  return states;
}

}  // namespace

Alignment align(const Emissions& emissions, Label blank, const std::vector<std::array<uint32_t, 3>>& edges,
                uint32_t nodes, const Poll& poll) {
  const std::vector<State> states = make_states(blank, edges, nodes);
  const size_t frames = emissions.frames;
  const size_t window =
      std::min(states.size(), std::max(kMostCells / std::max<size_t>(frames, 1), kLeastWindow));
  const auto log_probability = [&](size_t frame, Label label) {
    return ngram::load<float>(emissions.row(frame) + label * sizeof(float));
  };

  struct Cell {
    double best = kImpossible, sum = kImpossible;
  };
  std::vector<Cell> cells(states.size()), next(window);
  std::vector<uint16_t> choices(frames * window);
  std::vector<size_t> offsets(frames);
  cells[0] = {0, 0};
  size_t offset = 0, leader = 0;
  for (size_t frame = 0; frame < frames; ++frame) {
    if (frame % 256 == 255) poll();
    const size_t before = offset;
    offsets[frame] = offset =
        std::clamp(leader - std::min(leader, window / 2), offset, states.size() - window);
    for (size_t i = 0; i < window; ++i) {
      const State& state = states[offset + i];
      Cell cell;
      for (size_t k = 0; k < state.sources.size(); ++k) {
        const Cell& source = cells[state.sources[k]];
        if (source.best > cell.best)
          cell.best = source.best, choices[frame * window + i] = static_cast<uint16_t>(k);
        cell.sum = log_add(cell.sum, source.sum);
      }
      const double gain = log_probability(frame, state.label);
      next[i] = {cell.best + gain, cell.sum + gain};
    }
    std::fill(cells.begin() + before, cells.begin() + offset, Cell());
    std::copy(next.begin(), next.end(), cells.begin() + offset);
    const auto lower = [](const Cell& a, const Cell& b) { return a.best < b.best; };
    leader = offset + (std::max_element(next.begin(), next.end(), lower) - next.begin());
  }

  Alignment alignment = {{}, kImpossible};
  size_t at = states.size() - 1;
  for (size_t i = 0; i < states.size(); ++i) {
    if (states[i].node + 2 < nodes) continue;
    alignment.score = log_add(alignment.score, cells[i].sum);
    if (cells[i].best > cells[at].best) at = i;
  }
  if (alignment.score == kImpossible) return alignment;
  for (size_t frame = frames, later = states.size(); frame-- > 0;) {
    if (const Label label = states[at].label; label != blank) {
      const auto now = static_cast<int32_t>(frame);
      if (at != later) alignment.tokens.push_back({label, now, now + 1, 0});
      Token& token = alignment.tokens.back();
      token.start = now;
      token.peak = std::max(token.peak, std::exp(log_probability(frame, label)));
    }
    later = at;
    at = states[at].sources[choices[frame * window + at - offsets[frame]]];
  }
  std::reverse(alignment.tokens.begin(), alignment.tokens.end());
  return alignment;
}

}  // namespace lmdecode::search
