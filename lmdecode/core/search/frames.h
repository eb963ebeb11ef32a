// Emissions reduced to the few labels that are worth trying in each frame.
#pragma once

#include <memory>
#include <vector>

#include "search/alphabet.h"
#include "search/softmax.h"

namespace lmdecode::search {

// Probabilities are relative: divided by `total`, they are the true ones.
struct Frame {
  const Candidate* candidates;  // likeliest first, without the blank
  uint32_t count;
  float blank;  // all silent labels together; 0 if they were pruned, and 1 if nothing else is left
  float total;
};

class FrameReader {
 public:
  FrameReader(const Alphabet& alphabet, float threshold, float floor);

  // Reads some frames from `first` on, at least one. `clock` is that frame's number, for errors. The result
  // lasts until the next call.
  const std::vector<Frame>& read(const Emissions& emissions, size_t first, size_t clock);

 private:
  Frame gather(Candidate* candidates, Selection selection) const;

  const Alphabet& alphabet_;
  float threshold_, floor_;
  std::vector<float> scratch_;
  std::unique_ptr<Candidate[]> candidates_;
  std::vector<Frame> frames_;
};

}  // namespace lmdecode::search
