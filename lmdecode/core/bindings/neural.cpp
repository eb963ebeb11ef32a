#include <nanobind/ndarray.h>

#include "bindings/bindings.h"
#include "neural/int8.h"
#include "search/estimate.h"

namespace nb = nanobind;

namespace lmdecode {
namespace {

template <typename T>
using Matrix = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
template <typename T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void round_rows(const Matrix<const float>& values, const Vector<const float>& smoothing,
                const Matrix<int8_t>& integers, const Vector<float>& scales) {
  const size_t rows = values.shape(0), width = values.shape(1);
  if (smoothing.size() != width || integers.size() != values.size() || scales.size() != rows) {
    throw nb::value_error("round_rows: the shapes disagree");
  }
  neural::round_rows(values.data(), smoothing.data(), rows, width, integers.data(), scales.data());
}

void scale_sums(const Matrix<const int32_t>& sums, size_t first, const Vector<const float>& row_scales,
                const Vector<const float>& column_scales, const Vector<const float>& bias,
                const Matrix<float>& result) {
  const size_t rows = result.shape(0), width = result.shape(1), stride = sums.shape(1);
  if (sums.shape(0) != rows || first > stride || width > stride - first || row_scales.size() != rows ||
      column_scales.size() != width || bias.size() != width) {
    throw nb::value_error("scale_sums: the shapes disagree");
  }
  neural::scale_sums(sums.data() + first, stride, row_scales.data(), column_scales.data(), bias.data(), rows,
                     width, result.data());
}

}  // namespace

void bind_neural(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<search::Fusion>(module, "Fusion")
      .def(nb::init<double, bool, double, double>(), "weight"_a, "whole_words"_a, "threshold"_a,
           "recombination_margin"_a);

  module.def("round_rows", &round_rows);
  module.def("scale_sums", &scale_sums);
}

}  // namespace lmdecode
