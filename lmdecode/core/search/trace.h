// The past of the hypotheses: a tree of tokens, which rivals turn into a lattice.
#pragma once

#include <functional>
#include <vector>

#include "search/alphabet.h"

namespace lmdecode::search {

// An entry only points to earlier ones.
class Trace {
 public:
  using Id = uint32_t;
  // The empty text, and the end of a list of rivals.
  static constexpr Id kRoot = 0;

  // A token after its parent's text.
  struct Node {
    Id parent;
    Id rivals;
    uint64_t key;  // of the hypothesis whose last token this was
    Token token;
  };

  // Another past that could take a node's place, and how much lower it scores.
  struct Rival {
    Id node;
    Id next;
    float gap, acoustic_gap;
  };

  Trace() : entries_(1) { entries_.reserve(512); }

  const Node& node(Id id) const { return entries_[id].node; }
  const Rival& rival(Id id) const { return entries_[id].rival; }

  Id add(const Node& node) {
    entries_.push_back({node});
    return static_cast<Id>(entries_.size() - 1);
  }

  // Adds a rival to the list that begins at `rival.next`, and returns the new head. Of two rivals with the
  // same text only the better counts.
  Id add(const Rival& rival);

  // The tokens after `ancestor`, up to and with `last`.
  std::vector<Token> tokens(Id last, Id ancestor = kRoot) const;
  Id common_ancestor(Id a, Id b) const;

  // Once the trace has doubled, frees what `roots` do not lead to, and renumbers them.
  bool is_due() const { return entries_.size() >= due_; }
  void collect(const std::vector<Id*>& roots);

  // Shows `visit(tokens, start, direct, acoustic_gap)` the paths from `starts`, best first, until it returns
  // false. A direct path takes no rival.
  void enumerate(const std::vector<Rival>& starts,
                 const std::function<bool(std::vector<Token>, size_t, bool, double)>& visit) const;

 private:
  // Both kinds begin with two links, so collect() need not tell them apart.
  union Entry {
    Node node;
    Rival rival;
  };

  std::vector<Entry> entries_;
  size_t due_ = 1 << 14;
};

}  // namespace lmdecode::search
