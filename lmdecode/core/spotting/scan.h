// Keyword spotting: the sum of the CTC paths that spell a query anywhere in a line.
#pragma once

#include <vector>

#include "spotting/pattern.h"

namespace lmdecode::spotting {

// How a line follows the one before it.
enum class Join : uint8_t {
  kNone,
  kHyphen,  // they are of two documents, so only a hyphenated word runs on
  kText,
};

struct Spot {
  int32_t line;  // the one in which it ends
  // As shares of that line's frames, in reading order. A negative `start` counts back from the end of the
  // line before.
  float start, end;
  float score;  // the log of the paths' sum
  float doubt;  // minus the log-probability of the best path over the same frames
};

// Follows one pattern through lines in a row. Not for several threads.
class Scan {
 public:
  // Spots that score under `floor` are left out.
  Scan(const Pattern& pattern, double floor);

  void read(int32_t line, const std::vector<Frame>& frames, Join join, std::vector<Spot>& spots);

 private:
  // The paths that have reached a node. Their mean first frame is `moment / mass`.
  struct Paths {
    double mass = 0, moment = 0;

    Paths operator+(Paths other) const { return {mass + other.mass, moment + other.moment}; }
    Paths operator-(Paths other) const { return {mass - other.mass, moment - other.moment}; }
    Paths operator*(double factor) const { return {mass * factor, moment * factor}; }
  };
  using Column = std::vector<Paths>;
  // The paths whose last frame has this label. If the next has it too, that adds no text.
  struct Run {
    uint32_t label;
    Column paths;
  };
  struct Match {
    int32_t start, end;
    double mass, peak;
  };

  void begin_line(Join join);
  void read_frame(int32_t t, const Frame& frame);
  void follow_hyphens(const Frame& frame);
  void read_text(int32_t t, const Entry& entry, const Column& repeated, Column& paths);
  void read_symbol(int32_t t, const Entry& entry, const Paths* repeated, Paths* paths);
  void advance(Column& paths, const Symbols& text, int32_t t, double probability);
  void accept(Paths paths, int32_t end);
  void end_line(int32_t length);
  Spot describe(int32_t line, const Match& match) const;

  const Pattern& pattern_;
  const double floor_, least_mass_;
  Column all_, next_, none_;
  // What the next line may go on from: a hyphen, a word that breaks off without one, or the end of a word.
  Column hyphenated_, broken_, ended_;
  std::vector<Run> runs_, next_runs_;
  size_t run_count_ = 0;
  int32_t last_letter_ = 0, hyphens_from_ = 0;
  std::vector<Match> matches_;
  // The highest probability of each frame, in this line and in the one before.
  std::vector<float> bests_, earlier_bests_;
};

}  // namespace lmdecode::spotting
