#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "ngram/arpa_writer.h"
#include "ngram/estimation/estimator.h"
#include "ngram/estimation/probing_writer.h"
#include "ngram/mixing.h"
#include "ngram/probing_image.h"
#include "ngram/pruning.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace lmdecode {
namespace {

using namespace ngram;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void check_signals() {
  nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// A buffered or compressing Python file, at its start. Its errors, and Ctrl-C, pass through as they are.
class PythonFile final : public File {
 public:
  explicit PythonFile(nb::object file) : file_(std::move(file)) {}

  void write(uint64_t offset, const void* from, size_t size) override {
    move("write", offset, const_cast<void*>(from), size, PyBUF_READ);
  }
  void read(uint64_t offset, void* to, size_t size) override {
    move("readinto", offset, to, size, PyBUF_WRITE);
  }

 private:
  void move(const char* method, uint64_t offset, void* bytes, size_t size, int access) {
    nb::gil_scoped_acquire acquire;
    check_signals();
    if (offset != position_) file_.attr("seek")(offset);
    const nb::object view =
        nb::steal(PyMemoryView_FromMemory(static_cast<char*>(bytes), static_cast<Py_ssize_t>(size), access));
    if (!view.is_valid()) throw nb::python_error();
    if (nb::cast<size_t>(file_.attr(method)(view)) != size)
      throw std::runtime_error("a temporary file was cut off");
    position_ = offset + size;
  }

  nb::object file_;
  uint64_t position_ = 0;
};

// One run of training, from its text to its file.
struct Estimator {
  Estimator(bool characters, uint64_t memory, nb::object spill_file,
            std::function<void(const std::string&)> poll)
      : spill(std::move(spill_file)),
        workspace(memory, spill, std::move(poll)),
        corpus(workspace, characters) {}

  EstimationReport write(nb::object output, bool binary, Method method, std::vector<uint64_t> thresholds,
                         double alpha, std::string held_out) {
    PythonFile file(std::move(output));
    nb::gil_scoped_release release;
    ArpaWriter arpa(file);
    ProbingWriter probing(file, workspace);
    return estimate(corpus, {method, std::move(thresholds), alpha, std::move(held_out)}, workspace,
                    binary ? static_cast<Writer&>(probing) : arpa);
  }

  PythonFile spill;
  Workspace workspace;
  Corpus corpus;
};

void bind_estimation(nb::module_& module) {
  module.attr("MAX_NGRAM_ORDER") = kMaxOrder;
  nb::enum_<Method>(module, "Smoothing")
      .value("kneser_ney", Method::kKneserNey)
      .value("witten_bell", Method::kWittenBell)
      .value("interpolation", Method::kInterpolation)
      .value("additive", Method::kAdditive)
      .value("maximum_likelihood", Method::kMaximumLikelihood)
      .value("uniform", Method::kUniform);

  nb::class_<EstimationReport>(module, "EstimationReport")
      .def_ro("counts", &EstimationReport::counts)
      .def_ro("fallback_orders", &EstimationReport::fallback_orders)
      .def_ro("weights", &EstimationReport::weights);

  nb::class_<Estimator>(module, "NgramEstimator")
      .def(nb::init<bool, uint64_t, nb::object, std::function<void(const std::string&)>>(), "characters"_a,
           "memory"_a, "spill"_a, "poll"_a)
      .def("close_vocabulary",
           [](Estimator& self, std::string_view text) { self.corpus.close_vocabulary(text); })
      .def(
          "add", [](Estimator& self, std::string_view text) { self.corpus.add(text); }, WithoutGil())
      .def("limit_vocabulary", [](Estimator& self, size_t size) { self.corpus.limit_vocabulary(size); })
      .def("write", &Estimator::write, "output"_a, "binary"_a, "method"_a, "thresholds"_a, "alpha"_a,
           "held_out"_a)
      .def_prop_ro("sentences", [](const Estimator& self) { return self.corpus.sentences(); })
      .def_prop_ro("words", [](const Estimator& self) { return self.corpus.words(); })
      .def_prop_ro("unknown_words", [](const Estimator& self) { return self.corpus.unknown_words(); })
      .def_prop_ro("spilled_bytes", [](const Estimator& self) { return self.workspace.spilled_bytes(); });
}

void bind_tables(nb::module_& module) {
  module.def("write_arpa", [](const Tables& tables, nb::object output, int decimals) {
    PythonFile file(std::move(output));
    nb::gil_scoped_release release;
    write_arpa(tables, file, decimals);
  });
  module.def("write_probing", [](Tables& tables, nb::object output) {
    PythonFile file(std::move(output));
    nb::gil_scoped_release release;
    const Memory image = probing_image(tables);
    file.write(0, image.data(), image.size());
  });

  nb::class_<Mixer>(module, "NgramMixer")
      .def(nb::init<>())
      .def(
          "add", [](Mixer& mixer, Tables& tables) { mixer.add(std::exchange(tables, {})); }, WithoutGil())
      .def("probabilities", &Mixer::probabilities, WithoutGil())
      .def(
          "mix",
          [](const Mixer& mixer, const std::vector<double>& weights, bool by_history) {
            return mixer.mix(weights, by_history, check_signals);
          },
          WithoutGil());

  nb::class_<Pruner>(module, "NgramPruner")
      .def(
          "__init__",
          [](Pruner* self, Tables& tables) { new (self) Pruner(std::exchange(tables, {}), check_signals); },
          WithoutGil())
      .def("keep", &Pruner::keep, WithoutGil());
}

}  // namespace

void bind_ngram_building(nb::module_& module) {
  bind_estimation(module);
  bind_tables(module);
}

}  // namespace lmdecode
