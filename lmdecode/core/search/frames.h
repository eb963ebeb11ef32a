// Emissions reduced to the few labels that are worth trying in each frame.
#pragma once

#include <array>
#include <memory>

#include "search/alphabet.h"
#include "search/softmax.h"

namespace lmdecode::search {

// Probabilities are relative: divided by `total`, they are the true ones.
struct Frame {
  const Candidate*
      candidates;  // likeliest first, without the blank; the reader's first is readable even if unused
  uint32_t count;
  float blank;  // all silent labels together; 0 if they were pruned, and 1 if nothing else is left
  float total;
};

class FrameReader {
 public:
  // With `narrows`, thresholds shrink while the recogniser is sure of what it reads.
  FrameReader(const Alphabet& alphabet, float threshold, float floor, bool narrows = false);

  struct Block {
    const Frame* frames;
    size_t size;
    float narrowing;  // what the thresholds are multiplied by in these frames

    const Frame* begin() const { return frames; }
    const Frame* end() const { return frames + size; }
  };

  // Reads some frames from `first` on, at least one. They last until the next call.
  Block read(const Emissions& emissions, size_t first);
  // How many frames have been read.
  size_t clock() const { return clock_; }

 private:
  // Frames are read in blocks, so that the CPU can overlap their arithmetic. The narrowing changes only at
  // multiples of this, and so does not depend on how the input is cut.
  static constexpr size_t kBlockFrames = 32;

  Frame gather(Candidate* candidates, uint32_t count, float total) const;
  void adapt(size_t count);

  const Alphabet& alphabet_;
  const float threshold_, floor_;
  const bool narrows_;
  size_t clock_ = 0;
  float narrowing_ = 1;
  // Over the recent frames: the probability that their likeliest labels lack, and how many of those write.
  float doubt_ = 0, written_ = 0;
  std::array<Frame, kBlockFrames> frames_;
  // Those of frames with only one, and then the others.
  std::array<Candidate, kBlockFrames> sure_;
  std::unique_ptr<Candidate[]> candidates_;
};

}  // namespace lmdecode::search
