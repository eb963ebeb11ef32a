// The step before an 8-bit matrix product. As tensor operations it costs as much as the product.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lmdecode::neural {

// Multiplies each row by `smoothing`, rotates it, and rounds it to integers times one scale a row.
// The rotation is orthogonal and depends only on `width`, so it leaves dot products of rows as they were.
// The integers are within `limit` of `offset`, modulo 256, and their rows are `stride` apart.
void round_rows(const float* values, const float* smoothing, size_t rows, size_t width, int limit, int offset,
                int8_t* integers, size_t stride, float* scales);

}  // namespace lmdecode::neural
