#include "ngram/links.h"

#include <algorithm>

#include "errors.h"

namespace lmdecode::ngram {

ByNgram<Link> link_ngrams(Tables& tables) {
  tables.fill_gaps();
  ByNgram<Link> links(tables.order());
  for (int n = 1; n <= tables.order(); ++n) {
    Table& table = tables.orders[n - 1];
    if (table.size() > UINT32_MAX)
      throw InputError("too many n-grams to rework; the limit is 4 billion an order");
    if (n == 1) continue;
    {
      const TableIndex index(table);
      if (index.size() < table.size()) {
        table = table.filter([&](size_t row) { return index.find(table[row]) == row; });
      }
    }
    const TableIndex below(tables.orders[n - 2]);
    links[n - 1].reserve(table.size());
    for (size_t row = 0; row < table.size(); ++row) {
      links[n - 1].push_back(
          {static_cast<uint32_t>(below.find(table[row] + 1)), static_cast<uint32_t>(below.find(table[row]))});
    }
  }
  return links;
}

std::vector<Rest> rests(const Tables& tables, const ByNgram<Link>& links, int n) {
  const Table &contexts = tables.orders[n - 1], &longer = tables.orders[n];
  std::vector<Rest> rests(contexts.size());
  for (size_t row = 0; row < longer.size(); ++row) {
    Rest& rest = rests[links[n][row].context];
    rest.own -= probability_of(longer, row);
    rest.shorter -= probability_of(contexts, links[n][row].shorter);
  }
  return rests;
}

void normalize(Tables& tables) {
  // Floats leave about this much doubt in a sum of probabilities.
  constexpr double kLeast = 1e-7;
  const ByNgram<Link> links = link_ngrams(tables);
  for (int n = 1; n < tables.order(); ++n) {
    float* backoff = tables.orders[n - 1].backoffs.data();
    for (const Rest& rest : rests(tables, links, n)) {
      *backoff++ =
          static_cast<float>(std::log10(std::max(rest.own, kLeast) / std::max(rest.shorter, kLeast)));
    }
  }
}

}  // namespace lmdecode::ngram
