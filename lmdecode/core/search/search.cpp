#include "search/search.h"

#include <unordered_set>
#include <utility>

#include "errors.h"
#include "search/posteriors.h"

namespace lmdecode::search {
namespace {

// The lattice can spell one text in many ways, so the hunt for distinct ones needs a bound.
constexpr size_t kPathsPerReading = 20;

// Hotwords, lexicons and delayed LMs overrule a sure recogniser, and a list needs its unlikely texts.
bool narrows(const Settings& settings, const Request& request) {
  return settings.adaptive_pruning && !settings.lexicon && !settings.fusion && !request.hotwords &&
         request.readings == 1;
}

}  // namespace

Search::Search(std::shared_ptr<const Settings> settings, Request request)
    : settings_(std::move(settings)),
      request_(std::move(request)),
      reader_(*settings_->alphabet, static_cast<float>(settings_->label_threshold),
              static_cast<float>(settings_->label_floor), narrows(*settings_, request_)),
      gate_(*settings_->alphabet, !std::isinf(settings_->label_threshold)),
      beam_(*settings_, request_) {}

void Search::push(const Emissions& emissions, const Poll& poll) {
  if (finished_ || emissions.labels != settings_->alphabet->size()) throw std::logic_error("bad push");
  if (emissions.frames > INT32_MAX - 1 - reader_.clock()) {
    throw InputError("more than 2,147,483,646 frames; start a new stream");
  }
  // Work is counted roughly, so that a wide search polls often and a quick one seldom.
  size_t work = 0;
  const auto advance = [&](const Frame& frame, float narrowing) {
    beam_.advance(frame, narrowing);
    work += frame.count * beam_.hypotheses().size();
  };
  for (size_t done = 0; done < emissions.frames;) {
    const FrameReader::Block block = reader_.read(emissions, done);
    for (const Frame& frame : block) {
      gate_.pass(frame, block.narrowing, advance);
      if (work > 100'000) poll(), work = 0;
    }
    work += block.size * ((emissions.sparse ? 0 : emissions.labels / 32) + 1);
    done += block.size;
  }
}

Search::Progress Search::progress() {
  const Alphabet& alphabet = *settings_->alphabet;
  const Trace& trace = beam_.trace();
  const auto begins_word = [&](const Token& token) {
    return token.split || (token.label != alphabet.none() && alphabet[token.label].opens);
  };
  const auto [settled, node] = beam_.settle();
  unfinished_.insert(unfinished_.end(), settled.begin(), settled.end());
  bool boundary = true;
  for (const Hypothesis& hypothesis : beam_.hypotheses()) {
    Token next = hypothesis.token;
    for (Trace::Id id = hypothesis.parent; id != node; id = trace.node(id).parent)
      next = trace.node(id).token;
    boundary &= begins_word(next);
  }
  auto cut = unfinished_.end();
  while (cut != unfinished_.begin() && !boundary && !alphabet[cut[-1].label].closes)
    boundary = begins_word(*--cut);
  Progress progress = {{unfinished_.begin(), cut}, {cut, unfinished_.end()}};
  unfinished_ = progress.tentative;
  const Hypothesis& best = beam_.best();
  for (const Token& token : trace.tokens(best.parent, node)) progress.tentative.push_back(token);
  if (best.length) progress.tentative.push_back(best.token);
  if (const std::optional<Token> begun = beam_.begun()) progress.tentative.push_back(*begun);
  return progress;
}

void Search::finish() {
  if (std::exchange(finished_, true)) return;
  gate_.finish([&](const Frame& frame, float narrowing) { beam_.advance(frame, narrowing); });
  beam_.finish();
}

std::vector<Reading> Search::readings() {
  // Hypotheses with one text are summed into the best of them.
  std::vector<Hypothesis> finals = beam_.hypotheses();
  const auto better = [](const Hypothesis& a, const Hypothesis& b) { return a.score > b.score; };
  std::stable_sort(finals.begin(), finals.end(), better);
  size_t distinct = 0;
  if (finals.size() > 1) {
    KeyTable texts;
    for (const Hypothesis& hypothesis : finals) {
      uint64_t text = hypothesis.text;
      if (alphabet().splits_characters()) {
        const std::vector<Token> tokens = beam_.trace().tokens(beam_.record(hypothesis));
        text = std::hash<std::string>()(alphabet().text(tokens));
        if (beam_.finds_breaks()) {
          for (const Word& word : alphabet().words(tokens)) text = mix(text, word.text.size());
        }
      }
      const uint32_t first = texts.insert(text, static_cast<uint32_t>(distinct));
      if (first == distinct) {
        finals[distinct++] = hypothesis;
        continue;
      }
      if (settings_->best_path) continue;
      const double sum = log_add(finals[first].score, hypothesis.score);
      finals[first].blank *= std::exp(sum - finals[first].score);
      finals[first].score = sum;
    }
    finals.resize(distinct);
    std::stable_sort(finals.begin(), finals.end(), better);
  }

  std::vector<Trace::Rival> endings;
  for (const Hypothesis& hypothesis : finals) {
    endings.push_back(
        {beam_.record(hypothesis), Trace::kRoot, static_cast<float>(hypothesis.score - finals[0].score), 0});
  }
  std::vector<Reading> readings;
  const auto add = [&](std::vector<Token> tokens, const Hypothesis& ending, double acoustic_gap, bool whole) {
    const double acoustic = beam_.log_mass(ending) + acoustic_gap;
    readings.push_back(whole && is_one_term(*settings_, request_)
                           ? account_by_bias(*settings_, request_, std::move(tokens), acoustic, ending.bias)
                           : account(*settings_, request_, std::move(tokens), acoustic, true));
    if (settings_->fusion && whole) readings.back().handle = beam_.estimate(ending).handle;
  };
  if (request_.readings == 1) {
    add(beam_.trace().tokens(endings[0].node), finals[0], 0, true);
  } else {
    std::unordered_set<std::string> texts;
    size_t paths = kPathsPerReading * request_.readings;
    beam_.trace().enumerate(endings,
                            [&](std::vector<Token> tokens, size_t start, bool direct, double acoustic_gap) {
                              if (texts.insert(settings_->alphabet->text(tokens)).second) {
                                add(std::move(tokens), finals[start], acoustic_gap, direct);
                              }
                              return readings.size() < request_.readings && (direct || --paths > 0);
                            });
  }
  if (request_.confidence)
    readings[0].posteriors = lattice_posteriors(*settings_->alphabet, beam_.trace(), endings);
  return readings;
}

}  // namespace lmdecode::search
