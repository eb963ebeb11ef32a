#include "ngram/memory.h"

#include <new>
#include <system_error>

#include "errors.h"

#ifdef _WIN32
#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#endif

namespace lmdecode::ngram {
namespace {

[[noreturn]] void cannot_map(const std::filesystem::path& path, int code) {
  throw InputError(path.u8string() +
                   ": cannot be mapped into memory: " + std::system_category().message(code));
}

// Look-ups land all over a model, so one that fits is brought in whole, not by a page fault a look-up.
bool fits(uint64_t size, uint64_t physical_memory) { return size < physical_memory / 2; }

}  // namespace

#ifdef _WIN32

Memory Memory::map(const std::filesystem::path& path) {
  const HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr,
                                  OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) cannot_map(path, static_cast<int>(GetLastError()));
  LARGE_INTEGER length{};
  const HANDLE mapping = GetFileSizeEx(file, &length)
                             ? CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr)
                             : nullptr;
  void* data = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : nullptr;
  const int code = static_cast<int>(GetLastError());
  if (mapping) CloseHandle(mapping);
  CloseHandle(file);
  if (!data) cannot_map(path, code);

  const auto size = static_cast<size_t>(length.QuadPart);
  MEMORYSTATUSEX status{sizeof(MEMORYSTATUSEX)};
  if (GlobalMemoryStatusEx(&status) && fits(size, status.ullTotalPhys)) {
    WIN32_MEMORY_RANGE_ENTRY range{data, size};
    PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0);
  }
  return {data, size, true};
}

Memory Memory::zeros(size_t size) {
  void* data = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (!data) throw std::bad_alloc();
  return {data, size, false};
}

Memory::~Memory() {
  if (data_) is_file_ ? UnmapViewOfFile(data_) : VirtualFree(data_, 0, MEM_RELEASE);
}

#else

Memory Memory::map(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) cannot_map(path, errno);
  struct stat status{};
  const size_t size = fstat(file, &status) == 0 ? static_cast<size_t>(status.st_size) : 0;
  const bool whole = fits(size, static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE));
  int flags = MAP_SHARED;
#ifdef MAP_POPULATE
  if (whole) flags |= MAP_POPULATE;
#endif
  void* data = mmap(nullptr, size, PROT_READ, flags, file, 0);
  const int code = errno;
  close(file);
  if (data == MAP_FAILED) cannot_map(path, code);
  madvise(data, size, whole ? MADV_WILLNEED : MADV_RANDOM);
  return {data, size, true};
}

Memory Memory::zeros(size_t size) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(data, size, MADV_HUGEPAGE);
#endif
  return {data, size, false};
}

Memory::~Memory() {
  if (data_) munmap(data_, size_);
}

#endif

}  // namespace lmdecode::ngram
