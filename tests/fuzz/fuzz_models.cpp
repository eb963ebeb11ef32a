// Each round damages a model, and uses whatever the readers make of it. Now and then one also trains a model
// in very little memory.
#include <cmath>

#include "errors.h"
#include "fuzzing.h"
#include "ngram/arpa_writer.h"
#include "ngram/estimation/estimator.h"
#include "ngram/estimation/probing_writer.h"
#include "ngram/mixing.h"
#include "ngram/pruning.h"

namespace fuzzing {
namespace {

using namespace lmdecode::ngram;

struct StringFile final : File {
  void write(uint64_t offset, const void* from, size_t size) override {
    content.resize(std::max<size_t>(content.size(), offset + size));
    std::memcpy(&content[offset], from, size);
  }
  void read(uint64_t offset, void* to, size_t size) override { std::memcpy(to, &content.at(offset), size); }

  std::string content;
};

// Mostly follows the text, to reach the long n-grams.
void query(const Model& model, std::string_view text, Random& random) {
  std::vector<StateCell> state(model.state_size()), next(model.state_size());
  size_t at = random.below(text.size());
  for (int step = 0; step < 1500; ++step) {
    const size_t end = std::min(text.find_first_of(" \n", at), text.size());
    const WordId word = random.one_in(20) ? static_cast<WordId>(random.below(model.vocabulary_size()))
                                          : model.index(text.substr(at, end - at));
    at = (end + 1) % text.size();
    require(word < model.vocabulary_size(), "an id is out of range");
    model.prefetch(state.data(), word);
    require(std::isfinite(model.unigram(word) + model.score(state.data(), word, next.data())),
            "a score is not finite");
    require(next[0] < static_cast<StateCell>(model.order()), "a state is too long");
    state.swap(next);
  }
}

// What we write from any file that we accept must open again.
void rework(const std::string& arpa, const std::string& other, std::string_view text, Random& random) {
  Tables tables = read_arpa(arpa, random);
  if (random.one_in(2)) {
    tables = Pruner(std::move(tables), [] {}).keep(random.below(400));
  } else {
    Mixer mixer;
    mixer.add(std::move(tables));
    mixer.add(read_arpa(other, random));
    mixer.probabilities(text.substr(0, 300));
    tables = mixer.mix({0.5, 0.5}, random.one_in(2), [] {});
  }
  StringFile file;
  write_arpa(tables, file, 7);
  try {
    query(*open_model(file.content, random), text, random);
  } catch (const lmdecode::InputError& error) {
    require(false, std::string("we wrote a bad model: ") + error.what());
  }
}

void train(std::string text, Random& random) {
  for (int i = 0; i < 20; ++i) text[random.below(text.size())] = static_cast<char>(random.below(256));
  text.resize(text.size() >> random.pick({1, 4, 8, 12}));
  StringFile spill, file;
  Workspace workspace(1 << 18, spill, [](const std::string&) {});
  Corpus corpus(workspace, random.one_in(3));
  corpus.add(text + "\nend");
  if (random.one_in(3)) corpus.limit_vocabulary(1 + random.below(50));
  EstimationOptions options{static_cast<Method>(random.below(6)), {}, 0.1, text.substr(0, 200)};
  options.thresholds.assign(text.size() > 1000 ? 1 + random.below(6) : 1 + random.below(kMaxOrder),
                            random.below(2));
  ArpaWriter arpa(file);
  ProbingWriter probing(file, workspace);
  estimate(corpus, options, workspace, random.one_in(2) ? static_cast<Writer&>(arpa) : probing);
  query(*open_model(file.content, random), text + " end", random);
}

}  // namespace

void play_round(const std::string& text, const std::vector<std::string>& models, Random& random) {
  if (random.one_in(100)) train(text, random);
  const std::string& whole = models[random.below(models.size())];
  const std::string file = damage(whole, random);
  query(*open_model(file, random), text, random);
  if (!is_binary(file)) rework(file, whole, text, random);
}

}  // namespace fuzzing
