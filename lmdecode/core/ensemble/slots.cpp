#include "ensemble/slots.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lmdecode::ensemble {
namespace {

// A recogniser may be unsure in which of this many frames a label begins.
constexpr size_t kMostFrames = 3;
// A slot holds one label. This is the cost of each label more that its frames are expected to hold.
constexpr float kCrowding = 1.5f;
// Less likely slots and labels are beyond the reach of any search.
constexpr float kLeastSlot = 1e-3f, kLeastLabel = 2e-5f;

// Here the characters of the choices are still labels.
using Onsets = std::vector<Choice>;

float total(const std::vector<Choice>& choices) {
  float sum = 0;
  for (const Choice& choice : choices) sum += choice.probability;
  return sum;
}

bool is_less_likely(const Choice& a, const Choice& b) { return a.probability < b.probability; }

// The probability that each label begins in a frame: that it is there, and was not in the frame before.
Onsets onsets_at(const search::SparseRows& rows, size_t frame, const Spellings& spellings) {
  Onsets onsets;
  int64_t before = rows.starts[frame - (frame > 0)];
  const int64_t first = rows.starts[frame];
  for (int64_t entry = first; entry < rows.starts[frame + 1]; ++entry) {
    const uint32_t label = rows.columns[entry];
    while (before < first && rows.columns[before] < label) ++before;
    const float held = before < first && rows.columns[before] == label ? std::exp(rows.logprobs[before]) : 0;
    const float probability = std::exp(rows.logprobs[entry]) * (1 - held);
    if (probability >= kLeastLabel && !spellings.at(label).empty()) onsets.push_back({label, probability});
  }
  return onsets;
}

// Parts the frames into runs that each hold, as nearly as may be, one label or none. Two frames that are each
// half sure of a label make one slot, and two that are sure make two. Returns the start of each run, and the
// end.
std::vector<size_t> runs_of(const std::vector<float>& labels) {
  std::vector<float> costs(labels.size() + 1, std::numeric_limits<float>::infinity());
  std::vector<size_t> starts(costs.size());
  costs[0] = 0;
  for (size_t end = 1; end < costs.size(); ++end) {
    float held = 0;
    for (size_t length = 1; length <= std::min(end, kMostFrames); ++length) {
      held += labels[end - length];
      const float cost = costs[end - length] + (held < 1 ? held * (1 - held) : kCrowding * (held - 1));
      if (cost < costs[end]) costs[end] = cost, starts[end] = end - length;
    }
  }
  std::vector<size_t> bounds = {labels.size()};
  while (bounds.back() > 0) bounds.push_back(starts[bounds.back()]);
  std::reverse(bounds.begin(), bounds.end());
  return bounds;
}

// Where a word piece lies along the likeliest one, so that most letters match: "ello" lies at 1 along
// "hello".
size_t offset_along(const std::vector<Character>& piece, const std::vector<Character>& likeliest) {
  size_t best = 0, most = 0;
  for (size_t offset = 0; offset + piece.size() <= likeliest.size(); ++offset) {
    size_t matches = 0;
    for (size_t i = 0; i < piece.size(); ++i) matches += piece[i] == likeliest[offset + i];
    if (matches > most) best = offset, most = matches;
  }
  return best;
}

// The probability that the likeliest of the labels, or of none, is wrong.
float doubt(const Onsets& labels) {
  const float any = total(labels),
              likeliest = std::max_element(labels.begin(), labels.end(), is_less_likely)->probability;
  return 1 - std::max(likeliest / std::max(any, 1.0f), 1 - any);
}

// Appends a slot for each character of the longest label.
void spell(const Onsets& labels, const Spellings& spellings, float place, Slots& slots) {
  const auto& likeliest =
      spellings[std::max_element(labels.begin(), labels.end(), is_less_likely)->character];
  const float scale = 1 / std::max(total(labels), 1.0f);
  Slots spelled;
  for (const auto& [label, probability] : labels) {
    size_t at = offset_along(spellings[label], likeliest);
    for (const Character character : spellings[label]) {
      if (at == spelled.size() || spelled.size() < likeliest.size())
        spelled.resize(std::max(at + 1, likeliest.size()), {{}, place});
      add(spelled[at++].choices, character, scale * probability);
    }
  }
  for (Slot& slot : spelled) {
    const float written = total(slot.choices);
    add(slot.choices, kNothing, std::max(1 - written, 0.0f));
    if (written >= kLeastSlot) slots.push_back(std::move(slot));
  }
}

// Some recognisers write a space before the first word or after the last. It would part a word from the full
// stop that another writes.
void trim(Slots& slots) {
  const auto is_text = [](const Slot& slot) {
    return std::max_element(slot.choices.begin(), slot.choices.end(), is_less_likely)->character > kSpace;
  };
  const auto unspace = [](Slot& slot) {
    if (slot.choices.size() < 2 || slot.choices[1].character != kSpace) return;
    slot.choices[0].probability += slot.choices[1].probability;
    slot.choices.erase(slot.choices.begin() + 1);
  };
  std::for_each(slots.begin(), std::find_if(slots.begin(), slots.end(), is_text), unspace);
  std::for_each(slots.rbegin(), std::find_if(slots.rbegin(), slots.rend(), is_text), unspace);
}

}  // namespace

void add(std::vector<Choice>& choices, Character character, float probability) {
  const auto at = std::partition_point(choices.begin(), choices.end(),
                                       [&](const Choice& choice) { return choice.character < character; });
  if (at != choices.end() && at->character == character) {
    at->probability += probability;
  } else {
    choices.insert(at, {character, probability});
  }
}

Reading read(const search::SparseRows& rows, size_t frames, const Spellings& spellings) {
  std::vector<Onsets> onsets;
  std::vector<float> totals;
  for (size_t frame = 0; frame < frames; ++frame) {
    onsets.push_back(onsets_at(rows, frame, spellings));
    totals.push_back(total(onsets.back()));
  }
  Reading reading;
  const std::vector<size_t> bounds = runs_of(totals);
  for (size_t run = 0; run + 1 < bounds.size(); ++run) {
    Onsets labels;
    double middle = 0;
    for (size_t frame = bounds[run]; frame < bounds[run + 1]; ++frame) {
      for (const auto& [label, probability] : onsets[frame]) add(labels, label, probability);
      middle += totals[frame] * (static_cast<double>(frame) + 0.5) / static_cast<double>(frames);
    }
    if (labels.empty()) continue;
    spell(labels, spellings, static_cast<float>(middle / total(labels)), reading.slots);
    reading.errors += doubt(labels);
  }
  trim(reading.slots);
  for (const Slot& slot : reading.slots) reading.length += 1 - slot.choices[0].probability;
  return reading;
}

}  // namespace lmdecode::ensemble
