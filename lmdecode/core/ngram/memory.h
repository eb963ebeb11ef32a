// Large blocks of memory straight from the system: a file's contents, or zeros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <utility>

namespace lmdecode::ngram {

class Memory {
 public:
  Memory() = default;
  Memory(Memory&& other) noexcept { *this = std::move(other); }
  Memory& operator=(Memory&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(is_file_, other.is_file_);
    return *this;
  }
  ~Memory();

  // Read-only, and shared with every other process that maps the file.
  static Memory map(const std::filesystem::path& path);
  // Writable. Pages take up no room until they are touched, and go back to the system with the block.
  static Memory zeros(size_t size);

  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  Memory(void* data, size_t size, bool is_file)
      : data_(static_cast<uint8_t*>(data)), size_(size), is_file_(is_file) {}

  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  bool is_file_ = false;
};

}  // namespace lmdecode::ngram
