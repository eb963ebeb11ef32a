#include "search/frames.h"

#include <algorithm>
#include <cmath>

#include "errors.h"

namespace lmdecode::search {
namespace {

constexpr size_t kBlockCandidates = 512, kBlockNumbers = 8192;
// What is left of the thresholds while the doubt for each written label is below kSure. From kUnsure on, they
// are whole. wav2vec2 has a doubt of 0.06 on LibriSpeech's dev-other, and a reader of handwriting 0.18.
constexpr float kNarrowest = 0.6f, kSure = 0.10f, kUnsure = 0.25f;
// How much of its weight the past keeps from one block to the next.
constexpr float kMemory = 0.75f;

// Moves the best candidate and those of at least this log-probability to the front, and counts them.
uint32_t keep_above(float floor, Candidate* candidates, uint32_t count, float total) {
  const float least = std::min(floor + std::log(total), 0.0f);
  const auto below = [&](const Candidate& candidate) { return candidate.log_probability < least; };
  return static_cast<uint32_t>(std::remove_if(candidates, candidates + count, below) - candidates);
}

}  // namespace

FrameReader::FrameReader(const Alphabet& alphabet, float threshold, float floor, bool narrows)
    : alphabet_(alphabet),
      threshold_(threshold),
      floor_(floor),
      narrows_(narrows),
      candidates_(new Candidate[kBlockCandidates + alphabet.size()]) {}

FrameReader::Block FrameReader::read(const Emissions& emissions, size_t first) {
  const Softmax softmax = choose_softmax(emissions);
  const float narrowing = narrowing_, threshold = narrowing * threshold_;
  // Long rows must still be in the cache when they are read again.
  const size_t fitting =
      emissions.sparse ? kBlockFrames : std::max<size_t>(kBlockNumbers / emissions.labels, 1);
  size_t count = std::min({kBlockFrames - clock_ % kBlockFrames, fitting, emissions.frames - first});
  std::array<RowSummary, kBlockFrames> rows;
  softmax.summarise(emissions, first, count, threshold, rows.data());

  // Every frame is first taken to have one label, which needs no branch that the CPU could not foresee.
  std::array<uint8_t, kBlockFrames> others;
  size_t other_count = 0;
  for (size_t i = 0; i < count; ++i) {
    const Label label = alphabet_.representative(std::min(rows[i].label, alphabet_.none() - 1));
    const uint32_t writes = label != alphabet_.none();
    sure_[i] = {label, 1, 0};
    frames_[i] = {&sure_[i], writes, static_cast<float>(1 - writes), rows[i].total};
    others[other_count] = static_cast<uint8_t>(i);
    other_count += (rows[i].label == RowSummary::kSeveral) | std::isnan(rows[i].total);
  }
  for (size_t k = 0, used = 0; k < other_count; ++k) {
    const size_t i = others[k];
    if (used > kBlockCandidates) {
      count = i;
      break;
    }
    if (std::isnan(rows[i].total)) {
      throw InputError("frame " + std::to_string(clock_ + i) +
                       " holds NaN or +inf, or is -inf for every label; did the recogniser overflow?");
    }
    Candidate* const out = &candidates_[used];
    uint32_t selected = softmax.select(emissions, first + i, rows[i].maximum, threshold, out);
    if (!std::isinf(floor_)) selected = keep_above(floor_, out, selected, rows[i].total);
    frames_[i] = gather(out, selected, rows[i].total);
    used += frames_[i].count;
  }
  clock_ += count;
  if (narrows_) adapt(count);
  return {frames_.data(), count, narrowing};
}

void FrameReader::adapt(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    doubt_ += 1 - 1 / frames_[i].total;
    written_ += frames_[i].blank < 1;
  }
  if (clock_ % kBlockFrames) return;
  const float unsureness = (doubt_ / (written_ + 1) - kSure) / (kUnsure - kSure);
  narrowing_ = kNarrowest + (1 - kNarrowest) * std::clamp(unsureness, 0.0f, 1.0f);
  doubt_ *= kMemory, written_ *= kMemory;
}

Frame FrameReader::gather(Candidate* candidates, uint32_t count, float total) const {
  Frame frame = {candidates, 0, 0, total};
  Candidate* space = nullptr;
  for (uint32_t i = 0; i < count; ++i) {
    const Candidate candidate = candidates[i];
    const Label label = alphabet_.representative(candidate.label);
    if (label == alphabet_.none()) {
      frame.blank += candidate.probability;
    } else if (space && label == alphabet_.space()) {
      space->probability += candidate.probability;
      space->log_probability = std::log(space->probability);
    } else {
      if (label == alphabet_.space()) space = &candidates[frame.count];
      candidates[frame.count++] = {label, candidate.probability, candidate.log_probability};
    }
  }
  if (frame.count == 0 && frame.blank != 1) frame = {candidates, 0, 1, frame.total / frame.blank};
  const auto likelier = [](const Candidate& a, const Candidate& b) {
    return a.log_probability > b.log_probability;
  };
  if (frame.count == 2 && likelier(candidates[1], candidates[0])) std::swap(candidates[0], candidates[1]);
  if (frame.count > 2) std::sort(candidates, candidates + frame.count, likelier);
  return frame;
}

}  // namespace lmdecode::search
