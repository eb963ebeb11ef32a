// The memory that estimation may use, and the file that takes what does not fit.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "ngram/memory.h"
#include "ngram/writer.h"

namespace lmdecode::ngram {

using Cell = uint32_t;

class Workspace {
 public:
  static constexpr size_t kPageCells = 1 << 14;

  // Cells that are put away, in memory or else at `offset` in the file.
  struct Page {
    Cell* cells;
    uint64_t offset;
    size_t size;
  };

  // `poll` is called often with the name of the current stage, and may throw to stop the work.
  Workspace(uint64_t bytes, File& spill, std::function<void(const std::string&)> poll);

  // A page's worth of memory to fill.
  Cell* borrow();
  void give_back(Cell* cells) { free_cells_.push_back(cells); }
  // Takes over borrowed memory.
  Page put_away(Cell* cells, size_t size);
  // The page's cells, as borrowed memory.
  Cell* fetch(const Page& page);

  // Two blocks of sort_cells() each, which the one sorter that is being filled may use.
  Cell* sort_buffer(int which) const {
    return reinterpret_cast<Cell*>(sort_memory_.data()) + which * sort_cells_;
  }
  size_t sort_cells() const { return sort_cells_; }
  // How many spools may be read at once.
  size_t fan_in() const { return fan_in_; }

  void enter(std::string stage);
  uint64_t spilled_bytes() const { return file_size_; }

 private:
  void count_page();

  File& file_;
  std::function<void(const std::string&)> poll_;
  std::string stage_;
  size_t sort_cells_, fan_in_;
  Memory sort_memory_;
  uint64_t pages_left_, pages_moved_ = 0, file_size_ = 0;
  std::vector<Memory> slabs_;
  std::vector<Cell*> free_cells_;
  std::vector<uint64_t> free_offsets_;
};

// Cells that are written once and then read once, in the same order and in pieces of the same sizes.
// Reading frees their room. What is left unread is freed with the workspace.
class Spool {
 public:
  explicit Spool(Workspace& workspace) : workspace_(&workspace) {}
  Spool(Spool&&) = default;
  Spool& operator=(Spool&&) = default;

  // Room for `size` cells, at most a page.
  Cell* append(size_t size) {
    if (static_cast<size_t>(end_ - at_) < size) start_page();
    return std::exchange(at_, at_ + size);
  }

  // Ends the writing.
  void close();

  // The next `size` cells, valid until the next call; null at the end.
  const Cell* read(size_t size) {
    if (at_ == end_ && !fetch_page()) return nullptr;
    return std::exchange(at_, at_ + size);
  }

 private:
  void start_page();
  bool fetch_page();

  Workspace* workspace_;
  std::deque<Workspace::Page> pages_;
  Cell *open_ = nullptr, *at_ = nullptr, *end_ = nullptr;
};

}  // namespace lmdecode::ngram
