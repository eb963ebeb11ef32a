// Products of 8-bit matrices on x86-64. The weights are laid out once, and the sums never leave the
// registers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lmdecode::neural {

enum class Instructions { kAvx2, kVnni };

// Whether this build has the products at all. The caller checks the processor.
extern const bool kHasProducts;

class PackedMatrix {
 public:
  // The columns of a result are computed this many at a time.
  static constexpr size_t kPanel = 64;

  // `weights` has a row of `inputs` for each of `outputs`, and `scales` and `bias` a number for each.
  // For AVX2 they must have been rounded with `in_runs`.
  PackedMatrix(const int8_t* weights, const float* scales, const float* bias, size_t outputs, size_t inputs,
               Instructions instructions);

  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }
  // The largest magnitude that an input may have.
  int limit() const { return instructions_ == Instructions::kVnni ? 127 : 63; }
  // The bytes from one row of inputs to the next.
  size_t stride() const { return 4 * steps_; }

  // Writes the outputs [first, last) of each row to `result`, whose rows are `width` apart and begin at
  // `first`. That is a multiple of kPanel. An input is stored as its value plus limit() + 1.
  void multiply(const uint8_t* rows, const float* row_scales, size_t count, size_t first, size_t last,
                float* result, size_t width) const;

 private:
  // Four consecutive weights for each of 16 outputs.
  struct alignas(64) Block {
    int8_t weights[16][4];
  };

  size_t inputs_, outputs_, steps_;
  Instructions instructions_;
  std::vector<Block> blocks_;     // by 16 outputs, and then by 4 inputs
  std::vector<int32_t> offsets_;  // what cancels the inputs' offset
  std::vector<float> scales_, bias_;
};

}  // namespace lmdecode::neural
