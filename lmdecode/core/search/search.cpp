#include "search/search.h"

#include <unordered_set>
#include <utility>

#include "errors.h"
#include "search/posteriors.h"

namespace lmdecode::search {
namespace {

// The lattice can spell one text in many ways, so the hunt for distinct ones needs a bound.
constexpr size_t kPathsPerReading = 20;

}  // namespace

Search::Search(std::shared_ptr<const Settings> settings, Request request)
    : settings_(std::move(settings)),
      request_(std::move(request)),
      reader_(*settings_->alphabet, static_cast<float>(settings_->label_threshold)),
      beam_(*settings_, request_) {}

void Search::push(const Emissions& emissions, const Poll& poll) {
  if (finished_ || emissions.labels != settings_->alphabet->size()) throw std::logic_error("bad push");
  if (emissions.frames > static_cast<size_t>(INT32_MAX - 1 - beam_.clock())) {
    throw InputError("more than 2,147,483,646 frames; start a new stream");
  }
  // Work is counted roughly, so that a wide search polls often and a quick one seldom.
  size_t work = 0;
  for (size_t done = 0; done < emissions.frames;) {
    const std::vector<Frame>& frames = reader_.read(emissions, done, beam_.clock());
    for (const Frame& frame : frames) {
      beam_.advance(frame);
      work += emissions.labels / 32 + 1 + frame.count * beam_.hypotheses().size();
      if (work > 100'000) poll(), work = 0;
    }
    done += frames.size();
  }
}

Search::Progress Search::progress() {
  const Alphabet& alphabet = *settings_->alphabet;
  auto [settled, node] = beam_.settle();
  const Hypothesis& best = beam_.best();
  Progress progress = {std::move(settled), beam_.trace().tokens(best.parent, node), true};
  if (best.length) progress.tentative.push_back(best.token);
  for (const Hypothesis& hypothesis : beam_.hypotheses()) {
    Label next = hypothesis.token.label;
    for (Trace::Id id = hypothesis.parent; id != node; id = beam_.trace().node(id).parent) {
      next = beam_.trace().node(id).token.label;
    }
    progress.boundary &= next != alphabet.none() && alphabet[next].opens;
  }
  return progress;
}

void Search::finish() {
  if (!std::exchange(finished_, true)) beam_.finish();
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
      if (const Alphabet& alphabet = *settings_->alphabet; alphabet.splits_characters()) {
        text = std::hash<std::string>()(alphabet.text(beam_.trace().tokens(beam_.record(hypothesis))));
      }
      const uint32_t first = texts.insert(text, static_cast<uint32_t>(distinct));
      if (first == distinct) {
        finals[distinct++] = hypothesis;
        continue;
      }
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
    readings.push_back(
        account(*settings_, request_, std::move(tokens), beam_.log_mass(ending) + acoustic_gap, true));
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
                              return readings.size() < request_.readings && --paths > 0;
                            });
  }
  if (request_.confidence)
    readings[0].posteriors = lattice_posteriors(*settings_->alphabet, beam_.trace(), endings);
  return readings;
}

}  // namespace lmdecode::search
