#include "search/search.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "bindings/casters.h"
#include "bindings/released.h"
#include "errors.h"
#include "search/alignment.h"
#include "search/confidence.h"
#include "search/posteriors.h"
#include "search/splitting.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace lmdecode {
namespace {

using namespace search;
using SettingsPointer = std::shared_ptr<const Settings>;
// A word's text, its first frame, the frame after its last, and whether it follows an unwritten break.
using TimedWord = std::tuple<std::string, int32_t, int32_t, bool>;

std::vector<TimedWord> timed_words(const Alphabet& alphabet, const std::vector<Token>& tokens) {
  std::vector<TimedWord> words;
  for (Word& word : alphabet.words(tokens)) {
    words.emplace_back(std::move(word.text), tokens[word.first].start, tokens[word.last - 1].end, word.split);
  }
  return words;
}

// `first_item` numbers the inputs in errors; it is negative for an input that is not part of a batch.
std::vector<std::vector<Reading>> decode(const SettingsPointer& settings, const std::vector<Input>& batch,
                                         const std::vector<const Request*>& requests, size_t threads,
                                         int64_t first_item) {
  std::vector<std::vector<Reading>> readings(batch.size());
  run_released(batch.size(), threads, [&](size_t i, const Poll& poll) {
    Search search(settings, *requests.at(i));
    try {
      search.push(batch[i].emissions, poll);
    } catch (const InputError& error) {
      if (first_item < 0) throw;
      throw InputError("item " + std::to_string(first_item + i) + ": " + error.what());
    }
    search.finish();
    readings[i] = search.readings();
  });
  return readings;
}

void bind_settings(nb::module_& module) {
  nb::class_<Alphabet>(module, "Alphabet")
      .def("__init__",
           [](Alphabet* self, const std::vector<std::tuple<nb::bytes, bool, bool>>& fields,
              const std::vector<std::pair<uint8_t, uint8_t>>& edges) {
             std::vector<Piece> pieces;
             for (const auto& [text, opens, closes] : fields) {
               const auto [left, right] = edges.at(pieces.size());
               pieces.push_back({{text.c_str(), text.size()}, opens, closes, Edge{left}, Edge{right}});
             }
             new (self) Alphabet(std::move(pieces));
           })
      .def("words", [](const Alphabet& alphabet,
                       const Reading& reading) { return timed_words(alphabet, reading.tokens); })
      .def("words", &timed_words)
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
                    double, bool, bool, size_t, double, double, int, bool, double, bool>(),
           "alphabet"_a, "models"_a, "weights"_a, "lexicon"_a.none(), "fusion"_a.none(), "word_bonus"_a,
           "token_bonus"_a, "sentence_boundaries"_a, "scores_labels"_a, "beam_size"_a, "beam_threshold"_a,
           "label_threshold"_a, "horizon"_a, "best_path"_a, "label_floor"_a, "adaptive_pruning"_a = false)
      .def("decode", &decode)
      .def("account",
           [](const Settings& settings, const Request& request, std::vector<Token> tokens, double acoustic) {
             split_words(settings, request, tokens);
             return account(settings, request, std::move(tokens), acoustic, false);
           });

  nb::class_<Request>(module, "Request")
      .def(nb::init<std::vector<Symbols>, std::shared_ptr<const Scorer>, size_t, bool>(), "context"_a,
           "hotwords"_a.none(), "readings"_a, "confidence"_a);
}

}  // namespace

void bind_search(nb::module_& module) {
  bind_settings(module);

  nb::class_<Reading>(module, "Reading")
      .def_prop_ro("summary",
                   [](const Reading& reading) {
                     std::vector<double> parts = {reading.acoustic};
                     parts.insert(parts.end(), reading.parts.begin(), reading.parts.end());
                     return std::tuple(std::string_view(reading.text), reading.score, std::move(parts));
                   })
      .def_ro("word_count", &Reading::word_count)
      .def_ro("tokens", &Reading::tokens, nb::rv_policy::copy)
      .def_prop_ro("length", [](const Reading& reading) { return reading.tokens.size(); })
      .def_ro("handle", &Reading::handle)
      .def_prop_ro("alternatives",
                   [](const Reading& reading) -> auto& { return reading.posteriors.alternatives; });

  nb::class_<Search>(module, "Search")
      .def(nb::init<SettingsPointer, Request>())
      .def("push",
           [](Search& search, const Input& input) {
             run_released(1, 1, [&](size_t, const Poll& poll) { search.push(input.emissions, poll); });
           })
      .def("progress",
           [](Search& search) {
             const Search::Progress progress = search.progress();
             return std::pair(timed_words(search.alphabet(), progress.settled),
                              timed_words(search.alphabet(), progress.tentative));
           })
      .def("unscored", &Search::unscored)
      .def("fuse", &Search::fuse)
      .def("finish", &Search::finish)
      .def("readings", &Search::readings);

  module.def(
      "align",
      [](const Input& input, Label blank, std::vector<std::array<uint32_t, 3>> edges, uint32_t nodes,
         std::vector<uint32_t> stops, std::vector<std::array<uint32_t, 2>> anchors, bool sums) {
        if (input.emissions.sparse || input.emissions.half)
          throw nb::type_error("align takes a float32 matrix");
        const TextGraph graph = {std::move(edges), nodes, std::move(stops), std::move(anchors), sums};
        Alignment alignment;
        run_released(
            1, 1, [&](size_t, const Poll& poll) { alignment = align(input.emissions, blank, graph, poll); });
        return std::tuple(std::move(alignment.tokens), std::move(alignment.jumps), alignment.score);
      },
      "logprobs"_a, "blank"_a, "edges"_a, "nodes"_a, "stops"_a, "anchors"_a, "sums"_a = true);
}

}  // namespace lmdecode
