#include "search/scorers.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "bindings/bindings.h"
#include "search/assembler.h"
#include "search/fallback.h"
#include "search/hotwords.h"

namespace nb = nanobind;

namespace lmdecode {
namespace {

using namespace search;

// Long texts arrive as UTF-32.
std::u32string code_points(const nb::bytes& text) {
  std::u32string codes(text.size() / sizeof(char32_t), 0);
  std::memcpy(codes.data(), text.c_str(), codes.size() * sizeof(char32_t));
  return codes;
}

}  // namespace

void bind_scorers(nb::module_& module) {
  module.attr("BREAK") = kBreak;
  nb::class_<Scorer>(module, "Scorer");
  module.def("word_scorer", [](ModelPointer model, const nb::bytes& words, std::vector<ngram::WordId> ids,
                               Spellings spellings) {
    return word_scorer(std::move(model), code_points(words), std::move(ids), std::move(spellings));
  });
  module.def("word_list_scorer",
             [](const nb::bytes& words, std::vector<float> scores, float unknown, ModelPointer spelling,
                const std::vector<std::pair<Symbol, ngram::WordId>>& letter_ids, Spellings spellings,
                bool morphemes) {
               return word_list_scorer(code_points(words), std::move(scores), unknown, std::move(spelling),
                                       letter_ids, std::move(spellings), morphemes);
             });
  nb::class_<FallbackTable>(module, "FallbackTable")
      .def(nb::init<const std::vector<std::pair<uint8_t, std::string>>&, const std::vector<std::string>&>());
  module.def(
      "with_fallback",
      [](std::shared_ptr<const Scorer> model, std::shared_ptr<const FallbackTable> table, float token,
         float space, float word, float without) {
        return with_fallback(std::move(model), std::move(table), {token, space, word, without});
      },
      nb::arg("model"), nb::arg("table"), nb::arg("token"), nb::arg("space"), nb::arg("word"),
      nb::arg("without"));
  module.attr("UNLISTED") = kUnlisted;
  module.def("priced_word_scorer",
             [](ModelPointer model, const nb::bytes& words, std::vector<ngram::WordId> ids,
                Spellings spellings, std::tuple<float, uint32_t, std::optional<float>> price) {
               const auto [unknown, span, spelled] = price;
               return priced_word_scorer(std::move(model), code_points(words), ids, std::move(spellings),
                                         {unknown, span, spelled});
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
                          Spellings spellings, float lending) {
        new (self) Hotwords(code_points(phrases), weights, std::move(spellings), lending);
      });
}

}  // namespace lmdecode
