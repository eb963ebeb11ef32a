// What the search knows of a language model, a lexicon or a list of hotwords.
#pragma once

#include <cstddef>
#include <vector>

#include "search/alphabet.h"

namespace lmdecode::search {

// Text as a scorer reads it: code points, bytes or word ids, with kBreak between words.
using Symbol = uint32_t;
using Symbols = std::vector<Symbol>;
constexpr Symbol kBreak = UINT32_MAX;
// The symbols of each label.
using Spellings = std::vector<Symbols>;

// A state is size() bytes that the caller owns and may copy; each call changes it in place. Calls return a
// gain in natural log. The gains along the way may be estimates, but with finish() they sum to the exact
// score of the text. Scorers are immutable, so threads share them.
class Scorer {
 public:
  virtual ~Scorer() = default;

  size_t size() const { return size_; }
  // About the most that one call gains.
  float append_headroom() const { return append_headroom_; }
  float close_headroom() const { return close_headroom_; }
  // Whether it judges whole words. Only then is it told, by close(), of breaks that are not written.
  bool reads_words() const { return reads_words_; }

  // The context is history and is not scored. Unless it ends in kBreak, the text continues its last word.
  virtual void start(void* state, const Symbols& context, bool begins_sentence) const = 0;
  virtual float append(void* state, Label label) const = 0;
  // Ends a word. `written` tells a space label from a boundary that is part of another label.
  virtual float close(void* state, bool written) const = 0;
  virtual float finish(void* state, bool ends_sentence) const = 0;
  // Starts loading the memory that the next label will need. `closes` says that it ends the word first.
  virtual void prefetch(const void* /*state*/, Label /*label*/, bool /*closes*/) const {}

  // Equal for states that give the same gains from now on.
  virtual uint64_t signature(const void* state) const = 0;
  // Where the signature leaves something out: whether a state will gain as much as one with the same
  // signature.
  virtual bool is_no_worse(const void* /*state*/, const void* /*other*/) const { return true; }
  // How many words so far the scorer did not know.
  virtual uint32_t unknown_words(const void* /*state*/) const { return 0; }
  // The part of the gains so far that the text may yet lose, as with an unfinished hotword.
  virtual float promised(const void* /*state*/) const { return 0; }

 protected:
  size_t size_ = 0;
  float append_headroom_ = 0, close_headroom_ = 0;
  bool reads_words_ = false;
};

}  // namespace lmdecode::search
