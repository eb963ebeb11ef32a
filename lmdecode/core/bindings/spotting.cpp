#include <nanobind/stl/pair.h>
#include <nanobind/stl/unordered_map.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "bindings/released.h"
#include "spotting/index.h"
#include "spotting/scan.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace lmdecode {
namespace {

using namespace spotting;

// Lines go to the threads in runs of this many. Each run reads the line before it again, to go on from there.
constexpr size_t kRunLines = 64;

// Text comes as UTF-32, since it may hold surrogates. Arrays of numbers pass as their bytes too.
template <class Container>
Container from_bytes(const nb::bytes& bytes) {
  Container items(bytes.size() / sizeof(typename Container::value_type), 0);
  std::copy_n(bytes.c_str(), items.size() * sizeof(items[0]), reinterpret_cast<char*>(items.data()));
  return items;
}

template <class T>
nb::bytes to_bytes(const std::vector<T>& items) {
  return nb::bytes(items.data(), items.size() * sizeof(T));
}

std::vector<std::string_view> views(const std::vector<nb::bytes>& items) {
  std::vector<std::string_view> views;
  for (const nb::bytes& item : items) views.emplace_back(item.c_str(), item.size());
  return views;
}

// For each pattern, its spots as an array of `Spot`.
std::vector<nb::bytes> scan(const Folding& folding, const std::vector<const Pattern*>& patterns,
                            const std::vector<double>& floors, const std::vector<nb::bytes>& packed,
                            const nb::bytes& joins, size_t threads) {
  if (floors.size() != patterns.size() || joins.size() != packed.size())
    throw nb::value_error("give a floor for each pattern, and a join for each line");
  const std::vector<std::string_view> lines = views(packed);
  const char* const join_of = joins.c_str();
  using Spots = std::vector<Spot>;
  std::vector<std::vector<Spots>> runs((lines.size() + kRunLines - 1) / kRunLines);
  run_released(runs.size(), threads, [&](size_t run, const search::Poll& poll) {
    Lattice lattice(folding);
    std::vector<Scan> scans;
    for (size_t i = 0; i < patterns.size(); ++i) scans.emplace_back(*patterns[i], floors[i]);
    runs[run].resize(patterns.size());
    Spots known;
    const size_t first = run * kRunLines, end = std::min(first + kRunLines, lines.size());
    for (size_t line = first ? first - 1 : 0; line < end; ++line) {
      const std::vector<Frame>& frames = lattice.read(lines[line]);
      for (size_t i = 0; i < scans.size(); ++i) {
        Spots& spots = line < first ? known : runs[run][i];
        scans[i].read(static_cast<int32_t>(line), frames, static_cast<Join>(join_of[line]), spots);
      }
      poll();
    }
  });
  std::vector<nb::bytes> arrays;
  for (size_t i = 0; i < patterns.size(); ++i) {
    Spots spots;
    for (const std::vector<Spots>& run : runs) spots.insert(spots.end(), run[i].begin(), run[i].end());
    arrays.push_back(to_bytes(spots));
  }
  return arrays;
}

// The number of slots of each line, as 32-bit numbers, and the posting lists that are not empty, by hash.
std::pair<nb::bytes, std::vector<std::pair<uint32_t, nb::bytes>>> index(
    const Folding& folding, const std::vector<nb::bytes>& packed) {
  const std::vector<std::string_view> lines = views(packed);
  Postings postings;
  run_released(1, 1, [&](size_t, const search::Poll&) { postings = index_lines(folding, lines); });
  std::vector<std::pair<uint32_t, nb::bytes>> lists;
  for (uint32_t hash = 0; hash < postings.lists.size(); ++hash) {
    const std::string& list = postings.lists[hash];
    if (!list.empty()) lists.emplace_back(hash, nb::bytes(list.data(), list.size()));
  }
  return {to_bytes(postings.slots), std::move(lists)};
}

}  // namespace

void bind_spotting(nb::module_& module) {
  nb::class_<Pattern>(module, "Pattern")
      .def(
          "__init__",
          [](Pattern* self, const nb::bytes& symbols, double changed, double added, double dropped,
             double unlisted, double joined, double split, double punctuated, double unmarked) {
            new (self) Pattern(from_bytes<Symbols>(symbols),
                               {changed, added, dropped, unlisted, joined, split, punctuated, unmarked});
          },
          "symbols"_a, "changed"_a, "added"_a, "dropped"_a, "unlisted"_a, "joined"_a, "split"_a,
          "punctuated"_a, "unmarked"_a)
      .def_prop_ro("trigrams", [](const Pattern& pattern) { return trigrams_of(pattern.symbols()); })
      .def(
          "rate_lines",
          [](const Pattern& pattern, const nb::bytes& slots, const std::vector<nb::bytes>& lists) {
            return to_bytes(
                rate_lines(from_bytes<std::vector<uint32_t>>(slots), views(lists), pattern.symbols().size()));
          },
          "slots"_a, "lists"_a);

  nb::class_<Folding>(module, "Folding")
      .def(
          "__init__",
          [](Folding* self, const std::vector<nb::bytes>& labels,
             const std::unordered_map<uint32_t, nb::bytes>& characters, double sharpness, bool leftwards) {
            std::vector<Symbols> texts;
            for (const nb::bytes& label : labels) texts.push_back(from_bytes<Symbols>(label));
            std::unordered_map<uint32_t, Symbols> folded;
            for (const auto& [code, text] : characters) folded[code] = from_bytes<Symbols>(text);
            new (self) Folding(std::move(texts), std::move(folded), sharpness, leftwards);
          },
          "labels"_a, "characters"_a, "sharpness"_a, "leftwards"_a = false)
      .def("scan", &scan, "patterns"_a, "floors"_a, "lines"_a, "joins"_a, "threads"_a)
      .def("index", &index, "lines"_a);
}

}  // namespace lmdecode
