// Each round makes a decoder from whatever Python lets through, and decodes a batch on one thread and on
// three.
#include <cmath>

#include "errors.h"
#include "fuzzing.h"
#include "search/alignment.h"
#include "search/parallel.h"
#include "search/scorers.h"
#include "search/splitting.h"

namespace fuzzing {
namespace {

using namespace lmdecode::search;
constexpr float kInfinity = INFINITY;

template <class Text>
Symbols symbols_of(const Text& text) {
  Symbols symbols;
  for (const unsigned char c : text) symbols.push_back(c == ' ' || c == '\n' ? kBreak : c);
  return symbols;
}

class Case {
 public:
  Case(const std::string& text, const std::vector<std::string>& files, Random& random)
      : text_(text), random_(random) {
    const std::vector<Piece> pieces = make_pieces();
    for (const Piece& piece : pieces) spellings_.push_back(symbols_of(piece.text == "'" ? " " : piece.text));
    settings_->alphabet = std::make_shared<Alphabet>(pieces);
    for (uint64_t left = random.below(3); left > 0; --left) {
      const std::string& file = files[random.below(files.size())];
      settings_->models.push_back(
          make_scorer(open_model(random.one_in(4) ? damage(file, random) : file, random)));
      settings_->weights.push_back(weight());
    }
    if (random.one_in(5)) settings_->lexicon = lexicon_scorer(phrases(20, 4, false), spellings_);
    if (random.one_in(4)) {
      settings_->fusion =
          std::make_shared<Fusion>(Fusion{weight(), random.one_in(2), threshold(), threshold()});
    }
    settings_->word_bonus = weight();
    settings_->token_bonus = std::clamp(weight(), -30.0, 30.0);
    settings_->sentence_boundaries = random.one_in(2);
    settings_->scores_labels = settings_->fusion || random.one_in(3);
    settings_->beam_size = random.pick({1, 2, 5, 16});
    settings_->beam_threshold = threshold();
    settings_->label_threshold = threshold();
    settings_->horizon = random.pick({16, 512});
  }

  // The same seed gives the same input and the same result.
  std::string decode(uint64_t seed, const Poll& poll) const {
    Random random(seed);
    const size_t labels = spellings_.size(), frames = random.pick({0, 1, 2, 12, 12, 40, 40, 270});
    const std::vector<float> logits = make_logits(frames, random);
    const auto rows = [&](size_t first, size_t count) {
      return Emissions{reinterpret_cast<const char*>(logits.data() + first * labels), count, labels,
                       static_cast<ptrdiff_t>(labels * sizeof(float)), false};
    };
    Search search(settings_, request_);
    for (size_t at = 0, count; at < frames; at += count) {
      search.push(rows(at, count = std::min<size_t>(random.below(30), frames - at)), poll);
      if (settings_->fusion) fuse(search, random);
      if (random.one_in(2)) search.progress();
    }
    search.finish();
    if (settings_->fusion) fuse(search, random);

    std::string outcome;
    const std::vector<Reading> readings = search.readings();
    require(!readings.empty() && readings.size() <= request_.readings, "a wrong number of readings");
    for (const Reading& reading : readings) {
      require(std::isfinite(reading.score), "a score is not finite: " + describe(reading));
      for (const Token& token : reading.tokens) {
        require(token.label < labels && 0 <= token.start && token.start < token.end &&
                    token.end <= static_cast<int>(frames),
                "a token is out of range");
      }
      for (const float posterior : reading.posteriors.words)
        require(!std::isnan(posterior), "a posterior is NaN");
      outcome += reading.text + std::to_string(reading.score);
    }
    std::vector<std::array<uint32_t, 3>> edges;
    for (const Token& token : readings[0].tokens) {
      const auto node = static_cast<uint32_t>(edges.size());
      edges.push_back({node, node + 1, token.label});
    }
    TextGraph graph = {edges, static_cast<uint32_t>(edges.size() + 2)};
    for (uint32_t node = 0; node < graph.nodes; node += 1 + random.below(5)) {
      graph.stops.push_back(node);
      if (random.one_in(4)) graph.anchors.push_back({node, node});
    }
    if (frames < 100) align(rows(0, random.below(frames + 1)), 0, graph, poll);
    std::vector<Token> given = readings[0].tokens;
    split_words(*settings_, request_, given);
    return outcome;
  }

  void make_request() {
    request_.readings = random_.pick({1, 1, 5});
    request_.confidence = random_.one_in(2);
    if (random_.one_in(3)) request_.context.assign(settings_->models.size() + 1, symbols_of(snippet(12)));
    if (!random_.one_in(3)) return;
    const std::vector<float> weights = {5, 2, random_.pick({-1e4f, -3.0f, 1e4f})};
    request_.hotwords = std::make_shared<Hotwords>(phrases(3, 6, true), weights, spellings_);
  }

 private:
  std::string describe(const Reading& reading) const {
    return "acoustic " + std::to_string(reading.acoustic) + ", tokens " +
           std::to_string(reading.tokens.size()) + ", token bonus " + std::to_string(settings_->token_bonus) +
           ", beam threshold " + std::to_string(settings_->beam_threshold) + ", readings " +
           std::to_string(request_.readings);
  }

  double weight() {
    return random_.one_in(6) ? random_.pick({-100.0, 100.0}) : random_.pick({0.0, 0.5, 1.0, -0.5});
  }
  double threshold() { return random_.pick({0.0, 3.0, 8.0, 12.0, double{kInfinity}}); }
  std::string snippet(size_t longest) { return text_.substr(random_.below(200), 1 + random_.below(longest)); }

  std::u32string phrases(int count, size_t longest, bool spaces) {
    std::u32string all;
    for (int i = 0; i < count; ++i) {
      for (const char c : snippet(longest)) {
        if (spaces || c > ' ') all.push_back(c > ' ' ? c : ' ');
      }
      all.push_back(0);
    }
    return all;
  }

  std::vector<Piece> make_pieces() {
    std::vector<Piece> pieces = {{}, {"t"}};
    const bool subwords = random_.one_in(2), unspaced = random_.one_in(3);
    for (uint64_t left = random_.pick({0, 3, 6, 20, 70}); left > 0; --left) {
      Piece piece{snippet(subwords ? 3 : 1), subwords && random_.one_in(3), subwords && random_.one_in(9)};
      if (random_.one_in(12)) piece.text = random_.pick({"'", "\xc3\xa9", "Z"});
      if (piece.text.find_first_of(" \n") != piece.text.npos) piece = {"", !random_.one_in(4)};
      if (unspaced) piece.left = Edge(random_.below(3)), piece.right = Edge(random_.below(3));
      pieces.push_back(piece);
    }
    return pieces;
  }

  std::shared_ptr<Scorer> make_scorer(const ModelPointer& model) {
    const std::string_view listed = model->word_list();
    if (random_.one_in(3)) {
      return unit_scorer(model, spellings_, random_.pick<Symbol>({kBreak, 2}), random_.one_in(2),
                         {{'t', 'h', 3}});
    }
    if (listed.empty() || random_.one_in(4)) return unlisted_word_scorer(model, spellings_);
    std::u32string words;
    std::vector<lmdecode::ngram::WordId> ids;
    for (size_t at = 0; at < listed.size() && ids.size() < 200; ++at) {
      words.push_back(static_cast<unsigned char>(listed[at]));
      if (!listed[at]) ids.push_back(static_cast<uint32_t>(ids.size()));
    }
    return word_scorer(model, words, ids, spellings_);
  }

  std::vector<float> make_logits(size_t frames, Random& random) const {
    const size_t labels = spellings_.size();
    const float spread = random.pick({0.0f, 4.0f, 30.0f, 30.0f, 200.0f, 3e38f, kInfinity});
    std::vector<float> logits(frames * labels);
    for (float& logit : logits) logit = -spread * (static_cast<float>(1 + random.below(1000)) / 1000);
    for (size_t frame = 0; frame < frames; ++frame) {
      logits[frame * labels + (random.one_in(3) ? 0 : random.below(labels))] = 0;
    }
    if (frames && random.one_in(40))
      logits[random.below(logits.size())] = random.pick<float>({NAN, kInfinity});
    return logits;
  }

  static void fuse(Search& search, Random& random) {
    std::vector<double> scores(search.unscored().size());
    for (double& score : scores) score = -static_cast<double>(random.below(30));
    search.fuse(std::vector<uint32_t>(scores.size()), scores);
  }

  const std::string& text_;
  Random& random_;
  Spellings spellings_;
  std::shared_ptr<Settings> settings_ = std::make_shared<Settings>();
  Request request_;
};

// The texts and scores of a batch, or else its error.
std::vector<std::string> decode_batch(const Case& test, uint64_t seed, size_t threads) {
  std::vector<std::string> outcomes(3);
  try {
    run_parallel(
        outcomes.size(), threads, [] {},
        [&](size_t i, const Poll& poll) { outcomes[i] = test.decode(3 * seed + i, poll); });
  } catch (const lmdecode::InputError& error) {
    return {error.what()};
  }
  return outcomes;
}

// As Ctrl-C does, while every thread is busy.
void interrupt(const Case& test) {
  struct Interrupted {};
  try {
    run_parallel(
        SIZE_MAX / 2, 3, [] { throw Interrupted(); },
        [&](size_t i, const Poll& poll) {
          try {
            test.decode(i, poll);
          } catch (const lmdecode::InputError&) {
          }
        });
  } catch (const Interrupted&) {
  }
}

}  // namespace

void play_round(const std::string& text, const std::vector<std::string>& models, Random& random) {
  Case test(text, models, random);
  test.make_request();
  const uint64_t seed = random.below(1 << 30);
  require(decode_batch(test, seed, 3) == decode_batch(test, seed, 1),
          "the number of threads changed the result");
  if (random.one_in(30)) interrupt(test);
}

}  // namespace fuzzing
