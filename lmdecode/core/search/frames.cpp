#include "search/frames.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "errors.h"

namespace lmdecode::search {
namespace {

// Frames are read in blocks, so that the CPU can overlap their arithmetic.
constexpr size_t kBlockFrames = 64;
constexpr size_t kBlockCandidates = 512;

}  // namespace

FrameReader::FrameReader(const Alphabet& alphabet, float threshold)
    : alphabet_(alphabet),
      threshold_(threshold),
      scratch_(scratch_size(alphabet.size()), -std::numeric_limits<float>::infinity()),
      candidates_(new Candidate[kBlockCandidates + alphabet.size()]) {
  frames_.reserve(kBlockFrames);
}

const std::vector<Frame>& FrameReader::read(const Emissions& emissions, size_t first, size_t clock) {
  const Softmax softmax = choose_softmax(emissions);
  const size_t count = std::min(kBlockFrames, emissions.frames - first);
  frames_.clear();
  for (size_t i = 0, used = 0; i < count && used <= kBlockCandidates; ++i) {
    Candidate* out = &candidates_[used];
    const Selection selection =
        softmax(emissions.row(first + i), emissions.labels, threshold_, scratch_.data(), out);
    if (std::isnan(selection.total)) {
      throw InputError("frame " + std::to_string(clock + i) +
                       " holds NaN or +inf, or is -inf for every label; did the recogniser overflow?");
    }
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
  if (frame.count > 1) {
    std::sort(candidates, candidates + frame.count,
              [](const Candidate& a, const Candidate& b) { return a.log_probability > b.log_probability; });
  }
  return frame;
}

}  // namespace lmdecode::search
