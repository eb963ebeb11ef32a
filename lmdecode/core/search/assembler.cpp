// Bytes wait until they make a character, and marks until their letter is over. Neither is charged before
// then: a scorer would take the wrong order of marks for an unknown word, and a lexicon would forbid it.
#include "search/assembler.h"

#include <algorithm>
#include <cstddef>

#include "search/numbers.h"
#include "search/utf8.h"

namespace lmdecode::search {
namespace {

// More marks than this on one letter are sorted in groups.
constexpr uint32_t kMostMarks = 6;
// About how many atoms one call passes on, at most.
constexpr float kAtomsAtOnce = 4;

class Assembler final : public Scorer {
 public:
  Assembler(std::shared_ptr<const Scorer> inner, std::vector<std::string> texts,
            std::vector<AtomRange> ranges)
      : inner_(std::move(inner)), texts_(std::move(texts)), ranges_(std::move(ranges)) {
    size_ = sizeof(State) + inner_->size();
    append_headroom_ = kAtomsAtOnce * inner_->append_headroom();
    close_headroom_ = inner_->close_headroom();
    reads_words_ = inner_->reads_words();
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    State& state = *static_cast<State*>(memory) = {};
    inner_->start(&state + 1, context, begins_sentence);
  }

  float append(void* memory, Label label) const override {
    State& state = *static_cast<State*>(memory);
    float gain = 0;
    for (const char byte : texts_[label]) {
      state.reader.read(static_cast<uint8_t>(byte), [&](char32_t code) { gain += add(state, code); });
    }
    return gain;
  }

  float close(void* memory, bool written) const override {
    State& state = *static_cast<State*>(memory);
    const float gain = flush(state);
    return gain + inner_->close(&state + 1, written);
  }

  float finish(void* memory, bool ends_sentence) const override {
    State& state = *static_cast<State*>(memory);
    const float gain = flush(state);
    return gain + inner_->finish(&state + 1, ends_sentence);
  }

  uint64_t signature(const void* memory) const override {
    const State& state = *static_cast<const State*>(memory);
    uint64_t hash = mix(inner_->signature(&state + 1), 0);
    hash = mix(hash, uint64_t{state.reader.code} << 8 | state.reader.missing);
    for (uint32_t i = 0; i < state.waiting; ++i) hash = mix(hash, state.marks[i]);
    return hash;
  }

  uint32_t unknown_words(const void* state) const override { return inner_->unknown_words(inner(state)); }
  float promised(const void* state) const override { return inner_->promised(inner(state)); }

 private:
  // The inner scorer's state follows.
  struct alignas(8) State {
    Utf8Reader reader;
    Label marks[kMostMarks];
    uint8_t ranks[kMostMarks];
    uint8_t waiting;
  };

  static const void* inner(const void* state) { return static_cast<const State*>(state) + 1; }

  float add(State& state, char32_t code) const {
    const auto after = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const AtomRange& range) { return range.first <= code; });
    float gain = 0;
    for (const auto& [label, rank] : after[-1].second) {
      if (rank == 0 || state.waiting == kMostMarks) gain += release_marks(state);
      if (rank == 0) {
        gain += inner_->append(&state + 1, label);
        continue;
      }
      uint32_t at = state.waiting++;
      for (; at > 0 && state.ranks[at - 1] > rank; --at) {
        state.marks[at] = state.marks[at - 1], state.ranks[at] = state.ranks[at - 1];
      }
      state.marks[at] = label, state.ranks[at] = rank;
    }
    return gain;
  }

  float release_marks(State& state) const {
    float gain = 0;
    for (uint32_t i = 0; i < state.waiting; ++i) gain += inner_->append(&state + 1, state.marks[i]);
    state.waiting = 0;
    return gain;
  }

  float flush(State& state) const {
    float gain = 0;
    state.reader.flush([&](char32_t code) { gain += add(state, code); });
    return gain + release_marks(state);
  }

  std::shared_ptr<const Scorer> inner_;
  std::vector<std::string> texts_;
  std::vector<AtomRange> ranges_;
};

}  // namespace

std::shared_ptr<Scorer> assembler(std::shared_ptr<const Scorer> inner, std::vector<std::string> texts,
                                  std::vector<AtomRange> ranges) {
  return std::make_shared<Assembler>(std::move(inner), std::move(texts), std::move(ranges));
}

}  // namespace lmdecode::search
