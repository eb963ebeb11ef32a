#include "ngram/estimation/workspace.h"

#include <algorithm>

namespace lmdecode::ngram {
namespace {

constexpr uint64_t kPageBytes = Workspace::kPageCells * sizeof(Cell), kSlabPages = 64;
// For the interpreter, the text being read and a vocabulary of ordinary size.
constexpr uint64_t kSetAside = 80 << 20;
// Longer runs sort no faster, and positions in a run fit in 32 bits.
constexpr uint64_t kLongestRun = 256 << 20;

}  // namespace

Workspace::Workspace(uint64_t bytes, File& spill, std::function<void(const std::string&)> poll)
    : file_(spill), poll_(std::move(poll)) {
  const uint64_t usable = bytes - std::min(kSetAside, bytes / 4 * 3);
  sort_cells_ = std::clamp(usable / 10, kPageBytes, kLongestRun) / sizeof(Cell);
  sort_memory_ = Memory::zeros(2 * sort_cells_ * sizeof(Cell));
  fan_in_ = std::max<uint64_t>(usable / 10 / kPageBytes, 4);
  pages_left_ = usable / 10 * 7 / kPageBytes;
}

Cell* Workspace::borrow() {
  if (free_cells_.empty()) {
    uint8_t* slab = slabs_.emplace_back(Memory::zeros(kSlabPages * kPageBytes)).data();
    for (uint64_t i = kSlabPages; i-- > 0;) give_back(reinterpret_cast<Cell*>(slab + i * kPageBytes));
  }
  Cell* cells = free_cells_.back();
  free_cells_.pop_back();
  return cells;
}

Workspace::Page Workspace::put_away(Cell* cells, size_t size) {
  count_page();
  if (pages_left_ > 0) {
    --pages_left_;
    return {cells, 0, size};
  }
  if (free_offsets_.empty()) free_offsets_.push_back(std::exchange(file_size_, file_size_ + kPageBytes));
  const Page page{nullptr, free_offsets_.back(), size};
  free_offsets_.pop_back();
  file_.write(page.offset, cells, size * sizeof(Cell));
  give_back(cells);
  return page;
}

Cell* Workspace::fetch(const Page& page) {
  count_page();
  if (page.cells) {
    ++pages_left_;
    return page.cells;
  }
  Cell* cells = borrow();
  file_.read(page.offset, cells, page.size * sizeof(Cell));
  free_offsets_.push_back(page.offset);
  return cells;
}

void Workspace::enter(std::string stage) {
  stage_ = std::move(stage);
  poll_(stage_);
}

void Workspace::count_page() {
  if (++pages_moved_ % 64 == 0) poll_(stage_);
}

void Spool::close() {
  if (open_) pages_.push_back(workspace_->put_away(open_, at_ - open_));
  open_ = at_ = end_ = nullptr;
}

void Spool::start_page() {
  close();
  open_ = at_ = workspace_->borrow();
  end_ = open_ + Workspace::kPageCells;
}

bool Spool::fetch_page() {
  if (open_) workspace_->give_back(std::exchange(open_, nullptr));
  if (pages_.empty()) return false;
  open_ = at_ = workspace_->fetch(pages_.front());
  end_ = open_ + pages_.front().size;
  pages_.pop_front();
  return true;
}

}  // namespace lmdecode::ngram
