#include "neural/product.h"

#include <algorithm>
#include <cstring>

#include "neural/int8.h"

#if defined(__x86_64__) || defined(_M_X64)
#define LMDECODE_X86 1
#include <immintrin.h>
#endif

#ifdef __GNUC__
#define LMDECODE_TARGET(names) __attribute__((target(names)))
#define LMDECODE_UNROLL _Pragma("GCC unroll 8")
// Keeps GCC from reordering a sum, for which it would compute all the terms first and spill them.
#define LMDECODE_IN_REGISTER(value) asm("" : "+x"(value))
#else
#define LMDECODE_TARGET(names)
#define LMDECODE_UNROLL
#define LMDECODE_IN_REGISTER(value)
#endif

namespace lmdecode::neural {
namespace {

// A few rows times a panel of outputs.
struct Tile {
  const uint8_t* rows;
  const float* row_scales;
  const char* weights;
  const char* upcoming;  // `steps` cache lines that a later tile needs
  const int32_t* offsets;
  const float *scales, *bias;
  size_t steps;
  float* result;
  size_t width;
};

using Kernel = void (*)(const Tile&);
constexpr size_t kMostRows = 6;
constexpr size_t kRunSteps = kRun / 4;

#ifdef LMDECODE_X86
int32_t four_inputs(const Tile& tile, size_t row, size_t step) {
  int32_t inputs;
  std::memcpy(&inputs, tile.rows + 4 * (row * tile.steps + step), 4);
  return inputs;
}

// GCC converts between __m512i and 32-bit lanes at each use, and then keeps the sums in memory.
#ifdef __GNUC__
using Sums512 = int32_t __attribute__((vector_size(64)));
using Sums256 = uint32_t __attribute__((vector_size(32)));
#else
using Sums512 = __m512i;
using Sums256 = __m256i;
#endif

template <int Rows>
LMDECODE_TARGET("avx512f,avx512vnni")
void vnni_tile(const Tile& tile) {
  Sums512 sums[Rows][4];
  LMDECODE_UNROLL for (int r = 0; r < Rows; ++r) {
    LMDECODE_UNROLL for (int c = 0; c < 4; ++c) sums[r][c] =
        Sums512(_mm512_loadu_si512(tile.offsets + 16 * c));
  }
  for (size_t step = 0; step < tile.steps; ++step) {
    _mm_prefetch(tile.upcoming + 64 * step, _MM_HINT_T1);
    __m512i weights[4];
    LMDECODE_UNROLL for (int c = 0; c < 4; ++c) {
      weights[c] = _mm512_load_si512(tile.weights + 64 * (c * tile.steps + step));
    }
    LMDECODE_UNROLL for (int r = 0; r < Rows; ++r) {
      const __m512i inputs = _mm512_set1_epi32(four_inputs(tile, r, step));
      LMDECODE_UNROLL for (int c = 0; c < 4; ++c) {
        sums[r][c] = Sums512(_mm512_dpbusd_epi32(__m512i(sums[r][c]), inputs, weights[c]));
      }
    }
  }
  LMDECODE_UNROLL for (int r = 0; r < Rows; ++r) {
    LMDECODE_UNROLL for (int c = 0; c < 4; ++c) {
      const __m512 scale =
          _mm512_mul_ps(_mm512_set1_ps(tile.row_scales[r]), _mm512_loadu_ps(tile.scales + 16 * c));
      const __m512 sum = _mm512_maskz_cvtepi32_ps(0xffff, __m512i(sums[r][c]));
      _mm512_storeu_ps(tile.result + r * tile.width + 16 * c,
                       _mm512_fmadd_ps(sum, scale, _mm512_loadu_ps(tile.bias + 16 * c)));
    }
  }
}

// AVX2 multiplies into 16 bits, and widening a sum costs as much as a multiplication. So it is done only
// once for each run of inputs, and the weights are rounded so that the sum cannot overflow before that.
template <int Rows>
LMDECODE_TARGET("avx2,fma")
void avx2_tile(const Tile& tile) {
  const __m256i ones = _mm256_set1_epi16(1);
  for (size_t column = 0; column < PackedMatrix::kPanel; column += 16) {
    const auto* block = reinterpret_cast<const __m256i*>(tile.weights + 4 * column * tile.steps);
    const auto* offsets = reinterpret_cast<const __m256i*>(tile.offsets + column);
    Sums256 sums[Rows][2];
    LMDECODE_UNROLL for (int r = 0; r < Rows; ++r) {
      LMDECODE_UNROLL for (int c = 0; c < 2; ++c) sums[r][c] = Sums256(_mm256_loadu_si256(offsets + c));
    }
    for (size_t first = 0; first < tile.steps; first += kRunSteps) {
      _mm_prefetch(tile.upcoming + 16 * first + column * tile.steps, _MM_HINT_T1);
      __m256i runs[Rows][2];
      LMDECODE_UNROLL for (size_t step = 0; step < kRunSteps; ++step, block += 2) {
        LMDECODE_UNROLL for (int r = 0; r < Rows; ++r) {
          const __m256i inputs = _mm256_set1_epi32(four_inputs(tile, r, first + step));
          LMDECODE_UNROLL for (int c = 0; c < 2; ++c) {
            const __m256i pairs = _mm256_maddubs_epi16(inputs, _mm256_load_si256(block + c));
            runs[r][c] = step ? _mm256_add_epi16(runs[r][c], pairs) : pairs;
            LMDECODE_IN_REGISTER(runs[r][c]);
          }
        }
      }
      LMDECODE_UNROLL for (int r = 0; r < Rows; ++r) {
        LMDECODE_UNROLL for (int c = 0; c < 2; ++c) {
          sums[r][c] = Sums256(_mm256_add_epi32(__m256i(sums[r][c]), _mm256_madd_epi16(runs[r][c], ones)));
        }
      }
    }
    LMDECODE_UNROLL for (int r = 0; r < Rows; ++r) {
      LMDECODE_UNROLL for (int c = 0; c < 2; ++c) {
        const size_t at = column + 8 * c;
        const __m256 scale =
            _mm256_mul_ps(_mm256_set1_ps(tile.row_scales[r]), _mm256_loadu_ps(tile.scales + at));
        _mm256_storeu_ps(
            tile.result + r * tile.width + at,
            _mm256_fmadd_ps(_mm256_cvtepi32_ps(__m256i(sums[r][c])), scale, _mm256_loadu_ps(tile.bias + at)));
      }
    }
  }
}

// By the number of rows, up to what the registers hold.
const std::vector<Kernel> kVnniKernels = {vnni_tile<1>, vnni_tile<2>, vnni_tile<3>,
                                          vnni_tile<4>, vnni_tile<5>, vnni_tile<kMostRows>};
const std::vector<Kernel> kAvx2Kernels = {avx2_tile<1>, avx2_tile<2>, avx2_tile<3>, avx2_tile<4>};
#else
const std::vector<Kernel> kVnniKernels, kAvx2Kernels;
#endif

}  // namespace

const bool kHasProducts = !kAvx2Kernels.empty();

PackedMatrix::PackedMatrix(const int8_t* weights, const float* scales, const float* bias, size_t outputs,
                           size_t inputs, Instructions instructions)
    : inputs_(inputs),
      outputs_(outputs),
      steps_((inputs + kRun - 1) / kRun * kRunSteps),
      instructions_(instructions),
      scales_(scales, scales + outputs),
      bias_(bias, bias + outputs) {
  const size_t padded = (outputs + kPanel - 1) / kPanel * kPanel;
  blocks_.resize(padded / 16 * steps_), offsets_.resize(padded), scales_.resize(padded), bias_.resize(padded);
  for (size_t output = 0; output < outputs; ++output) {
    const int8_t* row = weights + output * inputs;
    Block* blocks = &blocks_[output / 16 * steps_];
    for (size_t i = 0; i < inputs / 4; ++i) std::memcpy(blocks[i].weights[output % 16], row + 4 * i, 4);
    if (inputs % 4) std::memcpy(blocks[inputs / 4].weights[output % 16], row + inputs / 4 * 4, inputs % 4);
    int32_t sum = 0;
    for (size_t i = 0; i < inputs; ++i) sum += row[i];
    offsets_[output] = -(limit() + 1) * sum;
  }
}

void PackedMatrix::multiply(const uint8_t* rows, const float* row_scales, size_t count, size_t first,
                            size_t last, float* result, size_t width) const {
  const std::vector<Kernel>& kernels = instructions_ == Instructions::kVnni ? kVnniKernels : kAvx2Kernels;
  const size_t strip = 64 * steps_;
  for (size_t column = first; column < last; column += kPanel) {
    const char* weights = reinterpret_cast<const char*>(&blocks_[column / 16 * steps_]);
    const bool whole = column + kPanel <= last;
    for (size_t row = 0, number = 0; row < count; row += kernels.size(), ++number) {
      const size_t height = std::min(kernels.size(), count - row);
      // The first four tiles of a panel each fetch a quarter of the next.
      const char* upcoming = number < 4 && column + kPanel < last ? weights + (4 + number) * strip : weights;
      float spare[kMostRows * kPanel];
      float* target = result + row * width + column - first;
      kernels[height - 1]({rows + row * stride(), row_scales + row, weights, upcoming, &offsets_[column],
                           &scales_[column], &bias_[column], steps_, whole ? target : spare,
                           whole ? width : kPanel});
      for (size_t r = 0; !whole && r < height; ++r) {
        std::copy_n(spare + r * kPanel, last - column, target + r * width);
      }
    }
  }
}

}  // namespace lmdecode::neural
