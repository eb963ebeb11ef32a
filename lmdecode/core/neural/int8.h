// The steps before and after an 8-bit matrix product. As tensor operations they cost as much as the product.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lmdecode::neural {

// Multiplies each row by `smoothing`, rotates it, and rounds it to integers times one scale a row.
// The rotation is orthogonal and depends only on `width`, so it leaves dot products of rows as they were.
void round_rows(const float* values, const float* smoothing, size_t rows, size_t width, int8_t* integers,
                float* scales);

// result[r][c] = sums[r * stride + c] * row_scales[r] * column_scales[c] + bias[c]
void scale_sums(const int32_t* sums, size_t stride, const float* row_scales, const float* column_scales,
                const float* bias, size_t rows, size_t width, float* result);

}  // namespace lmdecode::neural
