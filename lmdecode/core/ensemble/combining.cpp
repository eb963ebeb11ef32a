#include "ensemble/combining.h"

#include <algorithm>
#include <cmath>

namespace lmdecode::ensemble {
namespace {

// The agreement of two slots that have no choice in common. Two such slots are then still paired, rather than
// each left alone, which would write both characters or neither.
constexpr double kLeastAgreement = 0.005;
// Slots that are more drifts apart than this are never paired.
constexpr double kReach = 4;
constexpr float kLeastChoice = 1e-5f;

using Choices = std::vector<Choice>;
// What a recogniser says where only the other has a slot.
const Choices kSilence = {{kNothing, 1}};

// Calls `visit(character, a's probability, b's)` for each character that either has.
template <class Visit>
void each_character(const Choices& a, const Choices& b, Visit visit) {
  for (size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const Character first = i < a.size() ? a[i].character : kUnwritable;
    const Character second = j < b.size() ? b[j].character : kUnwritable;
    const float of_a = first <= second ? a[i++].probability : 0;
    const float of_b = second <= first ? b[j++].probability : 0;
    visit(std::min(first, second), of_a, of_b);
  }
}

float probability_of(const Choices& choices, Character character) {
  const auto at = std::partition_point(choices.begin(), choices.end(),
                                       [&](const Choice& choice) { return choice.character < character; });
  return at != choices.end() && at->character == character ? at->probability : 0;
}

// The choices as a recogniser with these stand-ins would write them.
Choices as_written(const Choices& choices, const StandIns& stand_ins) {
  Choices written;
  for (const auto& [character, probability] : choices) {
    const Character stand_in = stand_ins.at(character);
    add(written, stand_in == kUnwritable ? character : stand_in, probability);
  }
  return written;
}

// A recogniser has no view on what it cannot tell apart. So its "r" is divided between "r" and "ř" as the
// other divides them.
Choices refined(const Choices& own, const StandIns& stand_ins, const Choices& other) {
  const Choices coarse = as_written(other, stand_ins);
  Choices choices = own;
  for (const auto& [character, probability] : other) {
    const Character stand_in = stand_ins[character];
    if (stand_in == character || stand_in == kUnwritable) continue;
    const float moved = probability_of(own, stand_in) * probability / probability_of(coarse, stand_in);
    add(choices, character, moved);
    add(choices, stand_in, -moved);
  }
  return choices;
}

// The log of the Bhattacharyya coefficient: 0 for equal slots, and lower the more they differ.
double agreement(const Choices& a, const Choices& b) {
  double sum = kLeastAgreement;
  each_character(a, b, [&](Character, float p, float q) { sum += std::sqrt(p * q); });
  return std::log(sum);
}

// The weighted mean of the square roots, squared. A product would let one recogniser veto a character, and a
// sum would not reward agreement.
Choices mean_of(const Choices& a, const Choices& b, float share_of_b, float nothing) {
  Choices mean;
  float sum = 0;
  each_character(a, b, [&](Character character, float p, float q) {
    const float root =
        (1 - share_of_b) * std::sqrt(std::max(p, 0.0f)) + share_of_b * std::sqrt(std::max(q, 0.0f));
    if (character != kNothing && root * root < kLeastChoice) return;
    mean.push_back({character, root * root * (character == kNothing ? nothing : 1)});
    sum += mean.back().probability;
  });
  for (Choice& choice : mean) choice.probability /= sum;
  return mean;
}

enum class Step : uint8_t { kBoth, kFirst, kSecond };

// The steps, from the start, of the alignment whose slots agree most. Both are in the characters they share.
std::vector<Step> aligned(const Slots& a, const Slots& b, double drift) {
  const size_t width = b.size() + 1;
  std::vector<double> alone;
  for (const Slot& slot : b) alone.push_back(agreement(slot.choices, kSilence));
  // A score is the gain over leaving every slot alone.
  std::vector<double> above(width), scores(width);
  std::vector<Step> table((a.size() + 1) * width, Step::kSecond);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(above, scores);
    const double own = agreement(a[i - 1].choices, kSilence);
    Step* steps = &table[i * width];
    steps[0] = Step::kFirst;
    for (size_t j = 1; j < width; ++j) {
      const double apart = (a[i - 1].place - b[j - 1].place) / drift;
      // Of two slots that are left alone, the earlier comes first.
      const bool first = above[j] == scores[j - 1] ? apart > 0 : above[j] > scores[j - 1];
      steps[j] = first ? Step::kFirst : Step::kSecond;
      scores[j] = std::max(above[j], scores[j - 1]);
      if (std::abs(apart) > kReach) continue;
      const double gain = agreement(a[i - 1].choices, b[j - 1].choices) - own - alone[j - 1] - apart * apart;
      if (above[j - 1] + gain > scores[j]) scores[j] = above[j - 1] + gain, steps[j] = Step::kBoth;
    }
  }
  std::vector<Step> path;
  for (size_t i = a.size(), j = b.size(); i || j;) {
    path.push_back(table[i * width + j]);
    i -= path.back() != Step::kSecond;
    j -= path.back() != Step::kFirst;
  }
  std::reverse(path.begin(), path.end());
  return path;
}

Slots as_written(Slots slots, const StandIns& stand_ins) {
  for (Slot& slot : slots) slot.choices = as_written(slot.choices, stand_ins);
  return slots;
}

Slots combine_two(const Opinion& a, const Opinion& b, double drift, float nothing) {
  const auto share = static_cast<float>(b.share / (a.share + b.share));
  Slots slots;
  auto next_a = a.slots->begin(), next_b = b.slots->begin();
  for (const Step step :
       aligned(as_written(*a.slots, *b.stand_ins), as_written(*b.slots, *a.stand_ins), drift)) {
    const Slot* first = step == Step::kSecond ? nullptr : &*next_a++;
    const Slot* second = step == Step::kFirst ? nullptr : &*next_b++;
    const Choices &of_a = first ? first->choices : kSilence, &of_b = second ? second->choices : kSilence;
    const float place =
        (1 - share) * (first ? first : second)->place + share * (second ? second : first)->place;
    slots.push_back(
        {mean_of(refined(of_a, *a.stand_ins, of_b), refined(of_b, *b.stand_ins, of_a), share, nothing),
         place});
  }
  return slots;
}

// Those of two recognisers together, which write whatever either does.
StandIns joined(StandIns a, const StandIns& b) {
  for (Character character = 0; character < a.size(); ++character) {
    if (b.at(character) == character || a[character] == kUnwritable) a[character] = b[character];
  }
  return a;
}

void keep_fullest(Slots& slots, size_t count) {
  const auto is_fuller = [](const Slot& a, const Slot& b) {
    return a.choices[0].probability < b.choices[0].probability;
  };
  while (slots.size() > count) slots.erase(std::max_element(slots.begin(), slots.end(), is_fuller));
}

// Even frames, rising, each as near its slot's place as the others allow.
std::vector<size_t> frames_for(const Slots& slots, size_t pairs) {
  std::vector<size_t> at;
  for (const Slot& slot : slots) {
    const auto wanted = static_cast<size_t>(slot.place * static_cast<float>(pairs));
    const size_t latest = pairs - (slots.size() - at.size());
    at.push_back(2 * std::min(at.empty() ? wanted : std::max(wanted, at.back() / 2 + 1), latest));
  }
  return at;
}

}  // namespace

Slots combine(const std::vector<Opinion>& opinions, double drift, float nothing) {
  Slots slots = *opinions.at(0).slots;
  StandIns stand_ins;
  Opinion so_far = {&slots, opinions[0].stand_ins, opinions[0].share};
  for (size_t next = 1; next < opinions.size(); ++next) {
    slots = combine_two(so_far, opinions[next], drift, nothing);
    if (next + 1 < opinions.size()) stand_ins = joined(*so_far.stand_ins, *opinions[next].stand_ins);
    so_far = {&slots, &stand_ins, so_far.share + opinions[next].share};
  }
  return slots;
}

Frames frames_of(Slots slots, size_t frames) {
  const size_t pairs = (frames + 1) / 2;
  keep_fullest(slots, pairs);
  const std::vector<size_t> at = frames_for(slots, pairs);
  Frames rows;
  for (size_t frame = 0, next = 0; frame < frames; ++frame) {
    const Choices& choices = next < at.size() && at[next] == frame ? slots[next++].choices : kSilence;
    for (const auto& [character, probability] : choices) {
      rows.columns.push_back(character);
      rows.logprobs.push_back(std::log(std::max(probability, kLeastChoice)));
    }
    rows.starts.push_back(static_cast<int64_t>(rows.columns.size()));
  }
  return rows;
}

}  // namespace lmdecode::ensemble
