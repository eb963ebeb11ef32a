// Where the recogniser reads nothing for long, the search writes nothing.
//
// On silence, noise or blank paper a recogniser may put the blank first in every frame, and yet leave a few
// percent to each letter. Summed over many frames, some word is then likelier than none, and a bonus or a
// hotword fills the whole stretch.
#pragma once

#include <vector>

#include "search/frames.h"

namespace lmdecode::search {

// Passes frames on in order. A frame with a doubtful letter is held back until it is known whether it lies in
// silence, and if so it loses its letters.
class SilenceGate {
 public:
  SilenceGate(const Alphabet& alphabet, bool active) : space_(alphabet.space()), active_(active) {}

  // `advance(frame, narrowing)` takes the frames.
  template <class Advance>
  void pass(const Frame& frame, float narrowing, Advance advance) {
    // Few frames are held, so the usual ones are counted without a branch.
    const bool reads = (frame.count > 0) & (frame.blank < 1) & (frame.candidates[0].label != space_);
    quiet_ = reads ? 0 : quiet_ + 1;
    heard_ |= reads;
    const bool far = quiet_ > (heard_ ? kMargin : 0);
    if (!(active_ & far & has_letters(frame)) & held_.empty()) return advance(frame, narrowing);
    held_.push_back({frame, {frame.candidates, frame.candidates + frame.count}, narrowing});
    if (reads) {
      release(held_.size(), false, advance);
    } else if (quiet_ > kLongestPause && held_.size() > kMargin) {
      release(held_.size() - kMargin, true, advance);
    }
  }

  template <class Advance>
  void finish(Advance advance) {
    release(held_.size(), quiet_ > (heard_ ? kLongestPause : kLongestFaintInput), advance);
  }

 private:
  // More frames than this in a row, with no letter as their likeliest label, are silence. In the dev set of
  // Copiste, 1 line of 402 has such a gap.
  static constexpr size_t kLongestPause = 16;
  // In an input with no such letter at all, more than this many are.
  static constexpr size_t kLongestFaintInput = 8;
  // This many frames next to a letter are not, since a word may begin or end faintly.
  static constexpr size_t kMargin = 4;

  struct Held {
    Frame frame;
    std::vector<Candidate> candidates;
    float narrowing;
  };

  bool has_letters(const Frame& frame) const {
    return frame.count > static_cast<uint32_t>(frame.candidates[0].label == space_);
  }

  template <class Advance>
  void release(size_t count, bool silent, Advance advance) {
    for (size_t i = 0; i < count; ++i) {
      auto& [frame, candidates, narrowing] = held_[i];
      const auto is_letter = [&](const Candidate& candidate) { return candidate.label != space_; };
      if (silent)
        candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_letter), candidates.end());
      frame.candidates = candidates.data(), frame.count = static_cast<uint32_t>(candidates.size());
      if (frame.count == 0) frame = {nullptr, 0, 1, frame.total / frame.blank};
      advance(frame, narrowing);
    }
    held_.erase(held_.begin(), held_.begin() + count);
  }

  const Label space_;
  const bool active_;
  size_t quiet_ = 0;    // frames since one read a letter
  bool heard_ = false;  // whether any has
  std::vector<Held> held_;
};

}  // namespace lmdecode::search
