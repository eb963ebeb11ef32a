#include "search/trace.h"

#include <algorithm>
#include <queue>

namespace lmdecode::search {

Trace::Id Trace::add(const Rival& added) {
  for (Id id = added.next; id != kRoot; id = rival(id).next) {
    Rival& known = entries_[id].rival;
    if (node(known.node).key != node(added.node).key) continue;
    if (added.gap > known.gap) known.gap = added.gap, known.acoustic_gap = added.acoustic_gap;
    return added.next;
  }
  entries_.emplace_back().rival = added;
  return static_cast<Id>(entries_.size() - 1);
}

std::vector<Token> Trace::tokens(Id last, Id ancestor) const {
  std::vector<Token> tokens;
  tokens.reserve(std::min<size_t>(last - ancestor, 256));
  for (; last > ancestor; last = node(last).parent) tokens.push_back(node(last).token);
  std::reverse(tokens.begin(), tokens.end());
  return tokens;
}

Trace::Id Trace::common_ancestor(Id a, Id b) const {
  while (a != b) {
    Id& later = a > b ? a : b;
    later = node(later).parent;
  }
  return a;
}

void Trace::collect(const std::vector<Id*>& roots) {
  std::vector<Id> places(entries_.size());  // first a mark, then the new id
  for (const Id* root : roots) places[*root] = 1;
  for (size_t id = entries_.size() - 1; id > kRoot; --id) {
    if (places[id]) places[node(static_cast<Id>(id)).parent] = places[node(static_cast<Id>(id)).rivals] = 1;
  }
  places[kRoot] = kRoot;
  Id kept = 1;
  for (size_t id = 1; id < entries_.size(); ++id) {
    if (!places[id]) continue;
    Node& moved = (entries_[kept] = entries_[id]).node;
    moved.parent = places[moved.parent];
    moved.rivals = places[moved.rivals];
    places[id] = kept++;
  }
  entries_.resize(kept);
  due_ = std::max(due_, 2 * entries_.size());
  for (Id* root : roots) *root = places[*root];
}

void Trace::enumerate(const std::vector<Rival>& starts,
                      const std::function<bool(std::vector<Token>, size_t, bool, double)>& visit) const {
  // A path follows an earlier one backwards for `shared` tokens, and then turns off to `node`.
  struct Path {
    double gap, acoustic_gap;
    size_t order, start, earlier, shared;
    Id node;
    bool operator<(const Path& other) const {
      return gap != other.gap ? gap < other.gap : order > other.order;
    }
  };
  std::priority_queue<Path> queue;
  std::vector<std::vector<Token>> found;  // each backwards
  size_t order = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    queue.push({starts[i].gap, starts[i].acoustic_gap, order++, i, 0, 0, starts[i].node});
  }
  while (!queue.empty()) {
    const Path path = queue.top();
    queue.pop();
    std::vector<Token> backwards;
    if (path.shared) backwards.assign(found[path.earlier].begin(), found[path.earlier].begin() + path.shared);
    for (Id id = path.node; id != kRoot; id = node(id).parent) {
      for (Id at = node(id).rivals; at != kRoot; at = rival(at).next) {
        const Rival& turn = rival(at);
        queue.push({path.gap + turn.gap, path.acoustic_gap + turn.acoustic_gap, order++, path.start,
                    found.size(), backwards.size(), turn.node});
      }
      backwards.push_back(node(id).token);
    }
    if (!visit({backwards.rbegin(), backwards.rend()}, path.start, path.order < starts.size(),
               path.acoustic_gap))
      return;
    found.push_back(std::move(backwards));
  }
}

}  // namespace lmdecode::search
