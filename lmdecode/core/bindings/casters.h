// How tokens and emissions pass between Python and the search.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>

#include "search/alphabet.h"
#include "search/softmax.h"

namespace lmdecode {

// Emissions that Python has checked, and the arrays that they point into. A matrix is float16 or float32,
// with contiguous rows.
struct Input {
  search::Emissions emissions;
  nanobind::ndarray<nanobind::ro, nanobind::ndim<2>, nanobind::device::cpu> matrix;
  nanobind::object sparse;
};

}  // namespace lmdecode

template <>
struct nanobind::detail::type_caster<lmdecode::Input> {
  NB_TYPE_CASTER(
      lmdecode::Input,
      const_name("numpy.typing.NDArray[numpy.floating] | lmdecode.emissions.sparse.SparseEmissions"))

  bool from_python(handle source, uint8_t, cleanup_list*) noexcept {
    if (auto& matrix = value.matrix; try_cast(source, matrix, false)) {
      const auto size = static_cast<int64_t>(matrix.itemsize());
      value.emissions = {static_cast<const char*>(matrix.data()), matrix.shape(0), matrix.shape(1),
                         static_cast<ptrdiff_t>(matrix.stride(0) * size), size == 2};
      return true;
    }
    lmdecode::search::SparseRows rows;
    size_t width, frames = 0, entries = 0;
    if (!try_cast(getattr(source, "width", none()), width) || !field(source, "starts", rows.starts, frames) ||
        !field(source, "columns", rows.columns, entries) ||
        !field(source, "logprobs", rows.logprobs, entries) || !field(source, "rest", rows.rest, frames)) {
      return false;
    }
    value.sparse = borrow(source);
    value.emissions = {nullptr, frames, width, 0, false, rows};
    return true;
  }

 private:
  template <class T>
  static bool field(handle source, const char* name, const T*& data, size_t& size) {
    ndarray<const T, ndim<1>, c_contig, device::cpu> array;
    if (!try_cast(getattr(source, name, none()), array, false) || !array.is_valid()) return false;
    data = array.data(), size = array.size();
    return true;
  }
};

// Python sees a token as (label, start, end, peak).
template <>
struct nanobind::detail::type_caster<lmdecode::search::Token> {
  using Fields = std::tuple<uint32_t, int32_t, int32_t, float>;
  NB_TYPE_CASTER(lmdecode::search::Token, const_name("tuple[int, int, int, float]"))

  bool from_python(handle source, uint8_t, cleanup_list*) noexcept {
    Fields fields;
    if (!try_cast(source, fields)) return false;
    const auto [label, start, end, peak] = fields;
    value = {label, false, start, end, peak};
    return true;
  }

  static handle from_cpp(const Value& token, rv_policy policy, cleanup_list* cleanup) noexcept {
    return make_caster<Fields>::from_cpp(Fields(uint32_t{token.label}, token.start, token.end, token.peak),
                                         policy, cleanup);
  }
};
