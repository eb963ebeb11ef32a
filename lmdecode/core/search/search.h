// One input from its first frame to its readings. Offline decoding is these calls in a row.
#pragma once

#include "search/beam.h"
#include "search/fusion.h"
#include "search/reading.h"
#include "search/silence.h"

namespace lmdecode::search {

// Called now and then during long work. It stops that work by throwing.
using Poll = std::function<void()>;

class Search {
 public:
  Search(std::shared_ptr<const Settings> settings, Request request);

  const Alphabet& alphabet() const { return *settings_->alphabet; }
  void push(const Emissions& emissions, const Poll& poll);

  struct Progress {
    std::vector<Token> settled;    // whole words, since the last call; no later frame changes them
    std::vector<Token> tentative;  // the rest of the best hypothesis
  };
  Progress progress();

  // A round of delayed fusion.
  std::vector<Question> unscored() { return fusion_.ask(finished_); }
  void fuse(const std::vector<uint32_t>& handles, const std::vector<double>& scores) {
    fusion_.answer(handles, scores, finished_);
  }

  // No frame may follow. With delayed LMs, one more round of fusion must.
  void finish();
  // Distinct texts, best first. With confidence, the first has its posteriors.
  std::vector<Reading> readings();

 private:
  std::shared_ptr<const Settings> settings_;
  Request request_;
  FrameReader reader_;
  SilenceGate gate_;
  Beam beam_;
  DelayedFusion fusion_{*settings_, beam_};
  std::vector<Token> unfinished_;  // settled, but their word may go on
  bool finished_ = false;
};

}  // namespace lmdecode::search
