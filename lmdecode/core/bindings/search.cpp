#include "search/search.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "errors.h"
#include "search/alignment.h"
#include "search/assembler.h"
#include "search/confidence.h"
#include "search/parallel.h"
#include "search/posteriors.h"
#include "search/scorers.h"

namespace nb = nanobind;
using namespace nb::literals;

// Python sees a token as (label, start, end, peak).
template <>
struct nb::detail::type_caster<lmdecode::search::Token> {
  using Fields = std::tuple<uint32_t, int32_t, int32_t, float>;
  NB_TYPE_CASTER(lmdecode::search::Token, const_name("tuple[int, int, int, float]"))

  bool from_python(handle source, uint8_t, cleanup_list*) noexcept {
    Fields fields;
    if (!try_cast(source, fields)) return false;
    std::tie(value.label, value.start, value.end, value.peak) = fields;
    return true;
  }

  static handle from_cpp(const Value& token, rv_policy policy, cleanup_list* cleanup) noexcept {
    return make_caster<Fields>::from_cpp(Fields(token.label, token.start, token.end, token.peak), policy,
                                         cleanup);
  }
};

namespace lmdecode {
namespace {

using namespace search;
using Matrix = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using SettingsPointer = std::shared_ptr<const Settings>;

// Python has made it float16 or float32, with contiguous rows.
Emissions view(const Matrix& matrix) {
  return {static_cast<const char*>(matrix.data()), matrix.shape(0), matrix.shape(1),
          static_cast<ptrdiff_t>(matrix.stride(0) * static_cast<int64_t>(matrix.itemsize())),
          matrix.itemsize() == 2};
}

// Long texts arrive as UTF-32.
std::u32string code_points(const nb::bytes& text) {
  std::u32string codes(text.size() / sizeof(char32_t), 0);
  std::memcpy(codes.data(), text.c_str(), codes.size() * sizeof(char32_t));
  return codes;
}

// Runs the jobs without the GIL, and lets Ctrl-C stop them.
template <class Job>
void run_released(size_t count, size_t threads, Job job) {
  const nb::gil_scoped_release release;
  const Poll check = [] {
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals()) throw nb::python_error();
  };
  run_parallel(count, threads, check, job);
}

// `first_item` numbers the inputs in errors; it is negative for an input that is not part of a batch.
std::vector<std::vector<Reading>> decode(const SettingsPointer& settings, const std::vector<Matrix>& batch,
                                         const std::vector<const Request*>& requests, size_t threads,
                                         int64_t first_item) {
  std::vector<std::vector<Reading>> readings(batch.size());
  run_released(batch.size(), threads, [&](size_t i, const Poll& poll) {
    Search search(settings, *requests.at(i));
    try {
      search.push(view(batch[i]), poll);
    } catch (const InputError& error) {
      if (first_item < 0) throw;
      throw InputError("item " + std::to_string(first_item + i) + ": " + error.what());
    }
    search.finish();
    readings[i] = search.readings();
  });
  return readings;
}

void bind_scorers(nb::module_& module) {
  module.attr("BREAK") = kBreak;
  nb::class_<Scorer>(module, "Scorer");
  module.def("word_scorer", [](ModelPointer model, const nb::bytes& words, std::vector<ngram::WordId> ids,
                               Spellings spellings) {
    return word_scorer(std::move(model), code_points(words), std::move(ids), std::move(spellings));
  });
  module.def("unlisted_word_scorer", &unlisted_word_scorer);
  module.def("unit_scorer", &unit_scorer);
  module.def("lexicon_scorer", [](const nb::bytes& words, Spellings spellings) {
    return lexicon_scorer(code_points(words), std::move(spellings));
  });
  module.def("assembler", [](std::shared_ptr<const Scorer> inner, const std::vector<nb::bytes>& texts,
                             std::vector<AtomRange> ranges) {
    std::vector<std::string> bytes;
    for (const nb::bytes& text : texts) bytes.emplace_back(text.c_str(), text.size());
    return assembler(std::move(inner), std::move(bytes), std::move(ranges));
  });
  nb::class_<Hotwords, Scorer>(module, "Hotwords")
      .def("__init__", [](Hotwords* self, const nb::bytes& phrases, const std::vector<float>& weights,
                          Spellings spellings) {
        new (self) Hotwords(code_points(phrases), weights, std::move(spellings));
      });
}

void bind_settings(nb::module_& module) {
  nb::class_<Alphabet>(module, "Alphabet")
      .def("__init__",
           [](Alphabet* self, const std::vector<std::tuple<nb::bytes, bool, bool>>& fields) {
             std::vector<Piece> pieces;
             for (const auto& [text, opens, closes] : fields) {
               pieces.push_back({{text.c_str(), text.size()}, opens, closes});
             }
             new (self) Alphabet(std::move(pieces));
           })
      .def("words",
           [](const Alphabet& alphabet, const std::vector<Token>& tokens) {
             std::vector<std::tuple<std::string, uint32_t, uint32_t>> words;
             for (const Word& word : alphabet.words(tokens))
               words.emplace_back(word.text, word.first, word.last);
             return words;
           })
      .def("word_features", &word_features)
      .def("confidences", &confidences)
      .def("compare", [](const Alphabet& alphabet, const std::vector<Reading*>& readings,
                         const std::vector<double>& scores, size_t index) {
        readings[index]->posteriors =
            list_posteriors(alphabet, {readings.begin(), readings.end()}, scores, index);
      });

  nb::class_<Settings>(module, "Settings")
      .def(nb::init<std::shared_ptr<const Alphabet>, std::vector<std::shared_ptr<const Scorer>>,
                    std::vector<double>, std::shared_ptr<const Scorer>, std::shared_ptr<const Fusion>, double,
                    double, bool, bool, size_t, double, double, int>(),
           "alphabet"_a, "models"_a, "weights"_a, "lexicon"_a.none(), "fusion"_a.none(), "word_bonus"_a,
           "token_bonus"_a, "sentence_boundaries"_a, "scores_labels"_a, "beam_size"_a, "beam_threshold"_a,
           "label_threshold"_a, "horizon"_a)
      .def("decode", &decode)
      .def("account",
           [](const Settings& settings, const Request& request, std::vector<Token> tokens, double acoustic) {
             return account(settings, request, std::move(tokens), acoustic, false);
           });

  nb::class_<Request>(module, "Request")
      .def(nb::init<std::vector<Symbols>, std::shared_ptr<const Scorer>, size_t, bool>(), "context"_a,
           "hotwords"_a.none(), "readings"_a, "confidence"_a);
}

}  // namespace

void bind_search(nb::module_& module) {
  bind_scorers(module);
  bind_settings(module);

  nb::class_<Reading>(module, "Reading")
      .def_prop_ro("summary",
                   [](const Reading& reading) {
                     nb::list parts;
                     parts.append(reading.acoustic);
                     for (const double part : reading.parts) parts.append(part);
                     return nb::make_tuple(reading.text, reading.score, parts);
                   })
      .def_ro("tokens", &Reading::tokens, nb::rv_policy::copy)
      .def_prop_ro("length", [](const Reading& reading) { return reading.tokens.size(); })
      .def_ro("handle", &Reading::handle)
      .def_prop_ro("alternatives",
                   [](const Reading& reading) -> auto& { return reading.posteriors.alternatives; });

  nb::class_<Search>(module, "Search")
      .def(nb::init<SettingsPointer, Request>())
      .def("push",
           [](Search& search, const Matrix& matrix) {
             run_released(1, 1, [&](size_t, const Poll& poll) { search.push(view(matrix), poll); });
           })
      .def("progress",
           [](Search& search) {
             const Search::Progress progress = search.progress();
             return nb::make_tuple(progress.settled, progress.tentative, progress.boundary);
           })
      .def("unscored", &Search::unscored)
      .def("fuse", &Search::fuse)
      .def("finish", &Search::finish)
      .def("readings", &Search::readings);

  module.def("align", [](const Matrix& matrix, Label blank, const std::vector<std::array<uint32_t, 3>>& edges,
                         uint32_t nodes) {
    Alignment alignment;
    run_released(
        1, 1, [&](size_t, const Poll& poll) { alignment = align(view(matrix), blank, edges, nodes, poll); });
    return std::pair(std::move(alignment.tokens), alignment.score);
  });
}

}  // namespace lmdecode
