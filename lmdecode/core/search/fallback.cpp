#include "search/fallback.h"

#include <algorithm>
#include <utility>

#include "search/numbers.h"

namespace lmdecode::search {
namespace {

// In natural log, as all prices here. Changing between the model and the flat rate, and beginning with the
// latter.
constexpr float kChange = -16, kFirstChange = -8;
// On top of ordinary text: a word's first digit, a letter beside a digit, and any letter that is no capital.
constexpr float kNumber = -2.5f, kLetterByDigit = -0.7f, kSmallLetter = -0.7f;
// A code seldom has more letters in a row than these. Each further one has a higher price.
constexpr uint8_t kMostCapitals = 3, kMostSmall = 2;
constexpr float kLetterOfLongRun = -3;
// About what a digit gains by showing that the letters before it were a code.
constexpr float kCodeHeadroom = 2;

uint32_t extend_hash(uint32_t hash, const std::string& letters) {
  for (const char byte : letters) hash = hash * 0x01000193 + static_cast<uint8_t>(byte);
  return hash;
}

// The prices of the text so far are kept relative to the best of them. The model's state follows.
struct alignas(8) FallbackState {
  float with = 0, without = 0;
  float plain = 0;       // with the model up to this word, and the word as ordinary text
  float credit = 0;      // what the word before would have saved as ordinary text
  uint32_t letters = 0;  // a hash of the word's
  uint8_t flags = 0;     // of all its labels
  uint8_t last = 0;      // and of the last one
  uint8_t run = 0;       // letters in a row
  bool in_word = false, after_number = false;
  bool after_space = false;  // a space is paid for only when a word follows it
};

class Fallback final : public Scorer {
 public:
  Fallback(std::shared_ptr<const Scorer> model, std::shared_ptr<const FallbackTable> table,
           FallbackPrices prices)
      : model_(std::move(model)), table_(std::move(table)), prices_(prices) {
    size_ = sizeof(FallbackState) + model_->size();
    append_headroom_ = model_->append_headroom() + kCodeHeadroom;
    close_headroom_ = model_->close_headroom();
    reads_words_ = model_->reads_words();
  }

  void start(void* memory, const Symbols& context, bool begins_sentence) const override {
    FallbackState& state = *static_cast<FallbackState*>(memory) = {};
    state.without = kFirstChange;
    model_->start(&state + 1, context, begins_sentence);
  }

  float append(void* memory, Label label) const override {
    FallbackState& state = *static_cast<FallbackState*>(memory);
    const LabelKind& kind = table_->labels[label];
    // In a script without spaces, a number or a stretch may begin and end at any character.
    if ((kind.flags | state.last) & LabelKind::kUnspaced) end_word(state);
    const float word = state.in_word ? 0 : prices_.word;
    state.with += model_->append(&state + 1, label) + (kind.flags & LabelKind::kUnread ? prices_.token : 0);
    state.without += word + (state.after_space ? 2 : 1) * prices_.without;
    state.plain += word + (state.after_space ? prices_.space : 0) + prices_.token + shape_price(state, kind);
    if (kind.flags & LabelKind::kDigit) state.plain += std::exchange(state.credit, 0);
    state.letters = extend_hash(state.letters, kind.letters);
    state.flags |= state.last = kind.flags;
    state.in_word = true, state.after_space = false;
    return take_best(state, state.flags & LabelKind::kDigit);
  }

  float close(void* memory, bool written) const override {
    FallbackState& state = *static_cast<FallbackState*>(memory);
    // A model of characters charges for the space here, which the next word would then pay for twice.
    const float gain = model_->close(&state + 1, written);
    state.with += reads_words_ ? gain : 0;
    end_word(state);
    state.with += reads_words_ ? 0 : gain;
    state.in_word = false, state.after_space = written;
    return take_best(state, false);
  }

  float finish(void* memory, bool ends_sentence) const override {
    FallbackState& state = *static_cast<FallbackState*>(memory);
    if (reads_words_) state.with += model_->close(&state + 1, false);
    if (state.in_word) end_word(state);
    const float ending = model_->finish(&state + 1, ends_sentence);
    state.with += ending;
    state.without += ends_sentence ? ending : 0;
    return take_best(state, false);
  }

  void prefetch(const void* state, Label label, bool closes) const override {
    model_->prefetch(inner(state), label, closes);
  }

  // How far the other prices lag is left out, or few hypotheses would recombine.
  uint64_t signature(const void* memory) const override {
    const FallbackState& state = *static_cast<const FallbackState*>(memory);
    return model_->signature(inner(memory)) + (state.flags & LabelKind::kDigit) +
           2 * (state.without > state.with);
  }

  bool is_no_worse(const void* memory, const void* other_memory) const override {
    const FallbackState &state = *static_cast<const FallbackState*>(memory),
                        &other = *static_cast<const FallbackState*>(other_memory);
    constexpr float kRounding = 1e-4f;
    const auto keeps_up = [&](float FallbackState::* price) {
      return state.*price >= other.*price - kRounding;
    };
    return keeps_up(&FallbackState::with) && keeps_up(&FallbackState::without) &&
           keeps_up(&FallbackState::plain) && keeps_up(&FallbackState::credit) &&
           state.after_number >= other.after_number;
  }

  uint32_t unknown_words(const void* state) const override { return model_->unknown_words(inner(state)); }

 private:
  static const void* inner(const void* state) { return static_cast<const FallbackState*>(state) + 1; }

  // A code has few letters in a row. Were a long run cheap, it would pay to glue a rare word to a number.
  float shape_price(FallbackState& state, const LabelKind& kind) const {
    float price = kind.flags & ~state.flags & LabelKind::kDigit ? kNumber : 0;
    const uint8_t pair = state.last | kind.flags;
    if (pair & LabelKind::kDigit && state.run + kind.length > 0) price += kLetterByDigit;
    if (kind.length == 0) state.run = 0;
    const bool capital = kind.flags & LabelKind::kCapital;
    for (uint32_t i = 0; i < kind.length; ++i) {
      const bool is_long = state.run >= (capital ? kMostCapitals : kMostSmall);
      price += is_long ? kLetterOfLongRun : capital ? 0 : kSmallLetter;
      state.run += !is_long;
    }
    return price;
  }

  // The words beside a number may be plain too. Otherwise it would pay to glue the x of 2 x 3.50 to the 2.
  void end_word(FallbackState& state) const {
    const bool number = state.flags & LabelKind::kDigit;
    const bool filler = std::binary_search(table_->fillers.begin(), table_->fillers.end(), state.letters);
    if (number || filler || state.after_number) state.with = std::max(state.with, state.plain);
    state.credit = std::max(state.plain - state.with, 0.0f);
    state.with = std::max(state.with, state.without + kChange);
    state.without = std::max(state.without, state.with + kChange);
    state.plain = state.with;
    state.letters = 0, state.flags = state.last = state.run = 0;
    state.after_number = number;
  }

  static float take_best(FallbackState& state, bool plain_counts) {
    const float best = std::max({state.with, state.without, plain_counts ? state.plain : state.with});
    state.with -= best, state.without -= best, state.plain -= best;
    return best;
  }

  std::shared_ptr<const Scorer> model_;
  std::shared_ptr<const FallbackTable> table_;
  FallbackPrices prices_;
};

}  // namespace

FallbackTable::FallbackTable(const std::vector<std::pair<uint8_t, std::string>>& kinds,
                             const std::vector<std::string>& words) {
  for (const auto& [flags, letters] : kinds) {
    const auto starts = [](char byte) { return (byte & 0xc0) != 0x80; };
    labels.push_back(
        {flags, static_cast<uint32_t>(std::count_if(letters.begin(), letters.end(), starts)), letters});
  }
  for (const std::string& word : words) fillers.push_back(extend_hash(0, word));
  std::sort(fillers.begin(), fillers.end());
}

std::shared_ptr<Scorer> with_fallback(std::shared_ptr<const Scorer> model,
                                      std::shared_ptr<const FallbackTable> table, FallbackPrices prices) {
  return std::make_shared<Fallback>(std::move(model), std::move(table), prices);
}

}  // namespace lmdecode::search
