#include <nanobind/ndarray.h>

#include "bindings/bindings.h"
#include "neural/attention.h"
#include "neural/int8.h"
#include "neural/product.h"
#include "neural/threads.h"
#include "search/estimate.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace lmdecode {
namespace {

using neural::PackedMatrix;
template <typename T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <typename T>
using Matrix = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
template <typename T>
using Heads = nb::ndarray<T, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

// Rounding fewer values than this is quicker than waking a thread.
constexpr size_t kValuesForThread = 16384;

void require(bool agree) {
  if (!agree) throw nb::value_error("the shapes disagree");
}

void round_rows(const Matrix<const float>& values, const Vector<const float>& smoothing, int limit,
                int offset, bool in_runs, const Matrix<int8_t>& integers, const Vector<float>& scales,
                size_t threads) {
  const size_t rows = values.shape(0), width = values.shape(1);
  require(threads > 0 && smoothing.size() == width && integers.shape(0) == rows &&
          integers.shape(1) >= width && scales.size() == rows);
  const size_t parts = std::min(threads, 1 + rows * width / kValuesForThread), stride = integers.shape(1);
  const nb::gil_scoped_release release;
  neural::share(parts, threads, [&](size_t part) {
    const size_t first = rows * part / parts, last = rows * (part + 1) / parts;
    neural::round_rows(values.data() + first * width, smoothing.data(), last - first, width, limit, offset,
                       in_runs, integers.data() + first * stride, stride, scales.data() + first);
  });
}

void pack(PackedMatrix* self, const Matrix<const int8_t>& weights, const Vector<const float>& scales,
          const Vector<const float>& bias, bool vnni) {
  require(neural::kHasProducts && weights.size() > 0 && scales.size() == weights.shape(0) &&
          bias.size() == scales.size());
  new (self) PackedMatrix(weights.data(), scales.data(), bias.data(), weights.shape(0), weights.shape(1),
                          vnni ? neural::Instructions::kVnni : neural::Instructions::kAvx2);
}

void multiply(const PackedMatrix& matrix, const Matrix<const int8_t>& rows, const Vector<const float>& scales,
              size_t first, const Matrix<float>& result, size_t threads) {
  const size_t count = rows.shape(0), width = result.shape(1);
  require(rows.shape(1) == matrix.stride() && scales.size() == count && result.shape(0) == count &&
          first % PackedMatrix::kPanel == 0 && first <= matrix.outputs() &&
          width <= matrix.outputs() - first);
  const size_t panels = (width + PackedMatrix::kPanel - 1) / PackedMatrix::kPanel;
  const size_t parts = std::min(panels, threads);
  const nb::gil_scoped_release release;
  neural::share(parts, threads, [&](size_t part) {
    const size_t from = panels * part / parts * PackedMatrix::kPanel;
    const size_t to = std::min(panels * (part + 1) / parts * PackedMatrix::kPanel, width);
    matrix.multiply(reinterpret_cast<const uint8_t*>(rows.data()), scales.data(), count, first + from,
                    first + to, result.data() + from, width);
  });
}

void attend(const Heads<const float>& queries, const Heads<const float>& keys,
            const Heads<const float>& values, const Vector<const int64_t>& paths,
            const Vector<const int64_t>& ends, float scale, const Heads<float>& result, size_t threads) {
  const size_t count = queries.shape(0), heads = queries.shape(1), width = queries.shape(2);
  require(keys.shape(1) > 0 && heads % keys.shape(1) == 0 && keys.shape(2) == width &&
          width % neural::kHeadStep == 0 && values.shape(0) == keys.shape(0) &&
          values.size() == keys.size() && values.shape(2) == width && ends.size() == count &&
          result.size() == queries.size());
  for (size_t i = 0; i < count; ++i) {
    require(ends(i) > (i ? ends(i - 1) : 0) && static_cast<size_t>(ends(i)) <= paths.size());
  }
  for (size_t i = 0; i < paths.size(); ++i) require(static_cast<size_t>(paths(i)) < keys.shape(0));
  const neural::Attention attention = {queries.data(), keys.data(),  values.data(), paths.data(),
                                       ends.data(),    heads,        keys.shape(1), width,
                                       scale,          result.data()};
  const size_t parts = std::min(count, threads > 1 ? 4 * threads : 1);
  const nb::gil_scoped_release release;
  neural::share(parts, threads,
                [&](size_t part) { attention.run(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace

void bind_neural(nb::module_& module) {
  nb::class_<search::Fusion>(module, "Fusion")
      .def(nb::init<double, bool, double, double, double, double, double>(), "weight"_a, "whole_words"_a,
           "threshold"_a, "recombination_margin"_a, "doubt"_a, "follower_threshold"_a, "halving_bytes"_a);

  module.attr("HAS_INT8_PRODUCTS") = neural::kHasProducts;
  module.attr("PANEL") = PackedMatrix::kPanel;
  module.attr("HEAD_STEP") = neural::kHeadStep;
  module.def("round_rows", &round_rows, "values"_a, "smoothing"_a, "limit"_a, "offset"_a, "in_runs"_a,
             "integers"_a.noconvert(), "scales"_a.noconvert(), "threads"_a);
  nb::class_<PackedMatrix>(module, "PackedMatrix")
      .def("__init__", &pack, "weights"_a, "scales"_a, "bias"_a, "vnni"_a)
      .def_prop_ro("limit", &PackedMatrix::limit)
      .def_prop_ro("stride", &PackedMatrix::stride)
      .def("multiply", &multiply, "rows"_a, "scales"_a, "first"_a, "result"_a.noconvert(), "threads"_a);
  module.def("attend", &attend, "queries"_a, "keys"_a, "values"_a, "paths"_a, "ends"_a, "scale"_a,
             "result"_a.noconvert(), "threads"_a);
}

}  // namespace lmdecode
