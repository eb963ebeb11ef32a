#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "errors.h"
#include "ngram/arpa_reader.h"
#include "ngram/probing_image.h"

namespace nb = nanobind;

namespace lmdecode {
namespace {

using ngram::Model;
using ngram::StateCell;
using ngram::WordId;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Python holds a state as bytes, with zeros in the unused cells so that equal states compare equal.
class State {
 public:
  explicit State(const Model& model) : model_(model) {}

  State(const Model& model, nb::handle object) : model_(model) {
    const bool fits = nb::isinstance<nb::bytes>(object) && nb::len(object) == size();
    if (fits) std::memcpy(cells, nb::borrow<nb::bytes>(object).c_str(), size());
    if (!fits || cells[0] >= static_cast<StateCell>(model.order())) {
      throw InputError("not a state of this n-gram model; states come from its start() and score()");
    }
  }

  nb::bytes to_bytes() {
    const int order = model_.order();
    std::fill(cells + 1 + cells[0], cells + order, 0);
    std::fill(cells + order + cells[0], cells + model_.state_size(), 0);
    return nb::bytes(cells, size());
  }

  StateCell cells[2 * ngram::kMaxOrder] = {};

 private:
  size_t size() const { return model_.state_size() * sizeof(StateCell); }

  const Model& model_;
};

nb::typed<nb::tuple, nb::typed<nb::list, float>, nb::typed<nb::list, nb::bytes>> score(
    const Model& model, const nb::list& states, const std::vector<WordId>& words) {
  if (states.size() != words.size()) throw InputError("score() needs as many units as states");
  nb::list logprobs, next_states;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] >= model.vocabulary_size()) throw nb::index_error("no word has this id");
    State next(model);
    logprobs.append(model.score(State(model, states[i]).cells, words[i], next.cells));
    next_states.append(next.to_bytes());
  }
  return nb::make_tuple(logprobs, next_states);
}

void score_all(const Model& model, nb::handle state, nb::ndarray<float, nb::ndim<1>, nb::c_contig> out) {
  if (out.size() != model.vocabulary_size()) throw nb::index_error("the array needs a cell for each word");
  const State in(model, state);
  State next(model);
  nb::gil_scoped_release release;
  for (WordId word = 0; word < out.size(); ++word) out.data()[word] = model.score(in.cells, word, next.cells);
}

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

}  // namespace

void bind_ngram(nb::module_& module) {
  nb::class_<Model>(module, "NgramModel")
      .def_prop_ro("order", &Model::order)
      .def_prop_ro("vocabulary_size", &Model::vocabulary_size)
      .def_prop_ro("word_list", [](const Model& model) { return to_bytes(model.word_list()); })
      .def_prop_ro("empty_state", [](const Model& model) { return State(model).to_bytes(); })
      .def("index", &Model::index)
      .def("score", &score)
      .def("score_all", &score_all, nb::arg(), nb::arg().noconvert());

  module.def(
      "map_ngram_model",
      [](const std::filesystem::path& path, const std::string& name) -> std::shared_ptr<Model> {
        return ngram::open_binary(ngram::Memory::map(path), name);
      },
      WithoutGil());

  nb::class_<ngram::Tables>(module, "NgramTables")
      .def_prop_ro("counts", &ngram::Tables::counts)
      .def_prop_ro("word_list",
                   [](const ngram::Tables& tables) { return to_bytes(tables.vocabulary.word_list()); })
      .def(
          "model",
          [](ngram::Tables& tables, const std::string& name) -> std::shared_ptr<Model> {
            return ngram::open_binary(ngram::probing_image(tables), name);
          },
          WithoutGil());

  nb::class_<ngram::ArpaReader>(module, "ArpaReader")
      .def(nb::init<std::string>())
      .def("feed",
           [](ngram::ArpaReader& reader, const nb::bytes& chunk) {
             const std::string_view text(chunk.c_str(), chunk.size());
             nb::gil_scoped_release release;
             reader.feed(text);
           })
      .def("finish", &ngram::ArpaReader::finish)
      .def_prop_ro("warnings", &ngram::ArpaReader::warnings);
}

}  // namespace lmdecode
