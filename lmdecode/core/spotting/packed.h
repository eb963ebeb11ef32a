// Reads the packed emissions that emissions/packing.py writes and describes.
#pragma once

#include <cstdint>
#include <string_view>

#include "errors.h"

namespace lmdecode::spotting {

// The log-probability that a stored cost stands for.
inline double log_probability(uint8_t cost) { return -(cost / 64.0) * (cost / 64.0); }

// A view of the bytes. The checksum is not read, but no bytes make it read out of bounds.
class Packed {
 public:
  // `width` is the number of labels that the emissions must have at most.
  Packed(std::string_view bytes, size_t width) : width_(width) {
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    if (bytes.size() < kHeader + kChecksum || data[0] != kFormat) refuse();
    frames = number(data + 1, 4);
    const uint32_t stored_width = number(data + 5, 4);
    const size_t room = bytes.size() - kHeader - kChecksum;
    if (frames > room / 3 || stored_width > width) refuse();
    counts = data + kHeader;
    blanks = counts + frames;
    rests = blanks + frames;
    costs = rests + frames;
    for (size_t frame = 0; frame < frames; ++frame) entries += counts[frame];
    label_size_ = stored_width <= 1 << 8 ? 1 : stored_width <= 1 << 16 ? 2 : 4;
    if (3 * frames + entries * (1 + label_size_) != room) refuse();
    labels_ = costs + entries;
  }

  uint32_t label(size_t entry) const {
    const uint32_t label =
        label_size_ == 1 ? labels_[entry] : number(labels_ + entry * label_size_, label_size_);
    if (label >= width_) refuse();
    return label;
  }

  size_t frames = 0, entries = 0;
  // For each frame.
  const uint8_t *counts, *blanks, *rests;
  // For each entry.
  const uint8_t* costs;

 private:
  static constexpr uint8_t kFormat = 1;
  static constexpr size_t kHeader = 13, kChecksum = 4;

  static uint32_t number(const uint8_t* bytes, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; ++i) value |= uint32_t{bytes[i]} << (8 * i);
    return value;
  }
  [[noreturn]] static void refuse() { throw InputError("the stored emissions are damaged"); }

  size_t width_, label_size_;
  const uint8_t* labels_;
};

}  // namespace lmdecode::spotting
