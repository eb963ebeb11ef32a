// The step before an 8-bit matrix product. As tensor operations it costs as much as the product.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lmdecode::neural {

// AVX2 adds up the products of this many inputs in two 16-bit sums.
constexpr size_t kRun = 16;

// Multiplies each row by `smoothing`, rotates it, and rounds it to integers times one scale a row.
// The rotation is orthogonal and depends only on `width`, so it leaves dot products of rows as they were.
// The integers are within `limit` of `offset`, modulo 256, and their rows are `stride` apart.
// `in_runs` is for weights, and leaves them small enough for those sums.
void round_rows(const float* values, const float* smoothing, size_t rows, size_t width, int limit, int offset,
                bool in_runs, int8_t* integers, size_t stride, float* scales);

}  // namespace lmdecode::neural
