#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "bindings/casters.h"
#include "ensemble/combining.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace lmdecode {
namespace {

using namespace ensemble;

// One recogniser's labels, in the characters of all.
struct Writing {
  Spellings spellings;
  StandIns stand_ins;
};

struct SlotRow : Reading {
  const Writing* writing;
};

SlotRow row_of(const Writing& writing, const Input& input) {
  if (!input.emissions.sparse) throw nb::type_error("slots are made of sparse emissions");
  return {read(*input.emissions.sparse, input.emissions.frames, writing.spellings), &writing};
}

auto combined(const std::vector<const SlotRow*>& rows, const std::vector<double>& shares, double drift,
              float nothing, size_t frames) {
  std::vector<Opinion> opinions;
  for (const SlotRow* row : rows)
    opinions.push_back({&row->slots, &row->writing->stand_ins, shares.at(opinions.size())});
  Frames made = frames_of(combine(opinions, drift, nothing), frames);
  return std::tuple(std::move(made.starts), std::move(made.columns), std::move(made.logprobs));
}

}  // namespace

void bind_ensemble(nb::module_& module) {
  module.attr("UNWRITABLE") = kUnwritable;
  nb::class_<SlotRow>(module, "Slots")
      .def_prop_ro("length", [](const SlotRow& row) { return row.length; })
      .def_prop_ro("errors", [](const SlotRow& row) { return row.errors; });
  nb::class_<Writing>(module, "Writing")
      .def(nb::init<Spellings, StandIns>(), "spellings"_a, "stand_ins"_a)
      .def("slots", &row_of, "emissions"_a, nb::keep_alive<0, 1>());
  module.def("combine", &combined, "rows"_a, "shares"_a, "drift"_a, "nothing"_a, "frames"_a,
             nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace lmdecode
