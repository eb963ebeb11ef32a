#include "ngram/mixing.h"

#include "ngram/probing_image.h"

namespace lmdecode::ngram {

Mixer::Probabilities Mixer::Part::probabilities(const WordId* ngram, int n) const {
  const auto own_id = [&](WordId word) { return word < ids.size() ? ids[word] : kUnknown; };
  StateCell states[2][2 * kMaxOrder] = {};
  float logprob = 0, history = 0;
  for (int i = n; i-- > 0;) {
    logprob = model->score(states[i % 2], own_id(ngram[i]), states[1 - i % 2]);
    if (i > 0 && ngram[i] != kBegin) history += logprob;
  }
  const bool lacks_word = ngram[0] != kUnknown && own_id(ngram[0]) == kUnknown;
  // The floor keeps a history that no model foresees from leaving them all without weight.
  return {lacks_word ? 0 : from_log10(logprob), from_log10(std::max(history, -200.0f))};
}

void Mixer::add(Tables tables) {
  Part& part = parts_.emplace_back(Part{open_binary(probing_image(tables), "a mixed model"), {}});
  std::vector<WordId> mixed_ids;
  for (WordId id = 0; id < tables.vocabulary.size(); ++id) {
    mixed_ids.push_back(all_.vocabulary.add(tables.vocabulary[id]));
    part.ids.resize(all_.vocabulary.size(), kUnknown);
    part.ids[mixed_ids.back()] = id;
  }
  for (Table& table : tables.orders) {
    if (table.n > all_.order()) all_.orders.emplace_back(table.n);
    Table& all = all_.orders[table.n - 1];
    TableIndex index(all);
    for (WordId& word : table.words) word = mixed_ids[word];
    for (size_t row = 0; row < table.size(); ++row) {
      if (index.add(table[row], all.size())) all.add(table[row], 0, 0);
    }
  }
}

std::vector<double> Mixer::probabilities(std::string_view text) const {
  std::vector<double> found;
  std::vector<WordId> ngram{kBegin};
  const auto take = [&](WordId word) {
    ngram.insert(ngram.begin(), word == Vocabulary::kAbsent ? kUnknown : word);
    if (ngram.size() > kMaxOrder) ngram.pop_back();
    for (const Part& part : parts_)
      found.push_back(part.probabilities(ngram.data(), static_cast<int>(ngram.size())).word);
  };
  for (size_t begin = 0, end; (end = text.find_first_of(" \n", begin)) != text.npos; begin = end + 1) {
    take(all_.vocabulary.find(text.substr(begin, end - begin)));
    if (text[end] == '\n') {
      take(kEnd);
      ngram = {kBegin};
    }
  }
  return found;
}

Tables Mixer::mix(const std::vector<double>& weights, bool by_history, const Poll& poll) const {
  Tables mixed = all_;
  for (Table& table : mixed.orders) {
    for (size_t row = 0; row < table.size(); ++row) {
      if (row % (1 << 18) == 0) poll();
      double sum = 0, total = 0;
      for (size_t k = 0; k < parts_.size(); ++k) {
        const auto [word, history] = parts_[k].probabilities(table[row], table.n);
        const double weight = weights.at(k) * (by_history ? history : 1);
        sum += weight * word, total += weight;
      }
      table.logprobs[row] = sum > 0 ? static_cast<float>(std::log10(std::min(sum / total, 1.0))) : kLogZero;
    }
  }
  normalize(mixed);
  return mixed;
}

}  // namespace lmdecode::ngram
