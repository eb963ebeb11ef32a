#include "search/frames.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "errors.h"
#include "ngram/bits.h"

namespace lmdecode::search {
namespace {

// Frames are read in blocks, so that the CPU can overlap their arithmetic.
constexpr size_t kBlockFrames = 64;
constexpr size_t kBlockCandidates = 512;
// The CPU's own prefetching stops at every page, which short rows soon reach.
constexpr size_t kBytesAhead = 4096;

// Moves the best candidate and those of at least this log-probability to the front, and counts them.
uint32_t keep_above(float floor, Candidate* candidates, Selection selection) {
  if (selection.count == 1) return 1;
  const float least = std::min(floor + std::log(selection.total), 0.0f);
  const auto below = [&](const Candidate& candidate) { return candidate.log_probability < least; };
  return static_cast<uint32_t>(std::remove_if(candidates, candidates + selection.count, below) - candidates);
}

}  // namespace

FrameReader::FrameReader(const Alphabet& alphabet, float threshold, float floor)
    : alphabet_(alphabet),
      threshold_(threshold),
      floor_(floor),
      candidates_(new Candidate[kBlockCandidates + alphabet.size()]) {
  frames_.reserve(kBlockFrames);
}

const std::vector<Frame>& FrameReader::read(const Emissions& emissions, size_t first, size_t clock) {
  const Softmax softmax = choose_softmax(emissions);
  const size_t count = std::min(kBlockFrames, emissions.frames - first);
  if (!emissions.sparse)
    scratch_.resize(scratch_size(emissions.labels), -std::numeric_limits<float>::infinity());
  const size_t row_bytes = emissions.labels * (emissions.half ? 2 : 4);
  const size_t rows_ahead = emissions.sparse ? 0 : kBytesAhead / row_bytes;
  frames_.clear();
  for (size_t i = 0, used = 0; i < count && used <= kBlockCandidates; ++i) {
    if (const size_t ahead = first + i + rows_ahead; rows_ahead && ahead < emissions.frames) {
      for (size_t at = 0; at < row_bytes; at += 64) ngram::prefetch_memory(emissions.row(ahead) + at);
    }
    Candidate* out = &candidates_[used];
    Selection selection = emissions.sparse ? sparse_softmax(emissions, first + i, threshold_, out)
                                           : softmax(emissions.row(first + i), emissions.labels, threshold_,
                                                     scratch_.data(), out);
    if (std::isnan(selection.total)) {
      throw InputError("frame " + std::to_string(clock + i) +
                       " holds NaN or +inf, or is -inf for every label; did the recogniser overflow?");
    }
    if (!std::isinf(floor_)) selection.count = keep_above(floor_, out, selection);
    frames_.push_back(gather(out, selection));
    used += frames_.back().count;
  }
  return frames_;
}

Frame FrameReader::gather(Candidate* candidates, Selection selection) const {
  Frame frame = {candidates, 0, 0, selection.total};
  Candidate* space = nullptr;
  for (uint32_t i = 0; i < selection.count; ++i) {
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
