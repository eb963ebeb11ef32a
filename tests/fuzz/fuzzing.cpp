#include "fuzzing.h"

#include "errors.h"
#include "ngram/arpa_reader.h"
#include "ngram/probing_image.h"

// This stands in for memory.cpp, because AddressSanitizer guards the ends of heap blocks but not of mappings.
namespace lmdecode::ngram {
Memory Memory::zeros(size_t size) { return {std::calloc(size, 1), size, false}; }
Memory::~Memory() { std::free(data_); }
}  // namespace lmdecode::ngram

namespace fuzzing {
namespace {

using namespace lmdecode::ngram;

void damage_binary(std::string& file, Random& random) {
  // Most of what a reader trusts is in the header, so aim there often.
  const size_t at = random.one_in(3) ? 88 + random.below(72) : random.below(file.size());
  if (at + 8 > file.size()) return;
  char* aligned = &file[at / 4 * 4];
  switch (random.below(6)) {
    case 0:
      file[at] ^= static_cast<char>(1 << random.below(8));
      break;
    case 1:
      store(aligned, load<uint32_t>(aligned) + random.pick({1u, 2u, ~0u, ~1u}));
      break;
    case 2:
      store(aligned, random.pick({0u, 1u, 33u, 0x7fffffffu, kSignBit, ~0u, 0x7f800000u, 0xff800000u}));
      break;
    case 3:
      store(aligned, random.pick<uint64_t>({0, 1ull << 32, 1ull << 61, ~0ull, file.size(), 8 * file.size()}));
      break;
    case 4:
      std::fill_n(&file[at], random.below(file.size() - at) >> random.below(12),
                  random.pick({'\0', '\xff', 'A'}));
      break;
    default:
      for (int i = 0; i < 300; ++i)
        file[at + random.below(file.size() - at)] = static_cast<char>(random.below(256));
  }
}

void damage_arpa(std::string& file, Random& random) {
  const size_t at = random.below(random.one_in(4) ? std::min<size_t>(file.size(), 120) : file.size());
  const size_t line = file.rfind('\n', at) + 1, line_size = file.find('\n', line) - line + 1;
  const size_t field = file.find_last_of(" \t\n=", at) + 1;
  switch (random.below(5)) {
    case 0:
      file.erase(line, line_size);
      break;
    case 1:
      file.insert(random.one_in(2) ? line : file.rfind('\n', random.below(file.size())) + 1,
                  file.substr(line, line_size));
      break;
    case 2:
      file.insert(at, 1, static_cast<char>(random.below(256)));
      break;
    default:
      file.replace(field, file.find_first_of(" \t\n", field) - field,
                   random.pick({"",        "0",          "-0",       "998",      "-998",
                                "-inf",    "inf",        "nan",      "1e38",     "-1e32767",
                                "0e32767", "1e-32768",   ".",        "-",        "18446744073709551615",
                                "<s>",     "</s>",       "<unk>",    "<UNK>",    "the",
                                "\\end\\", "\\1-grams:", "\\data\\", "\xff\xfe", "\r"}));
  }
}

}  // namespace

std::string read_file(const char* path) {
  std::FILE* file = std::fopen(path, "rb");
  require(file, std::string("cannot open ") + path);
  std::string content;
  char block[1 << 16];
  while (const size_t size = std::fread(block, 1, sizeof block, file)) content.append(block, size);
  std::fclose(file);
  return content;
}

bool is_binary(const std::string& file) { return file.compare(0, 8, "mmap lm ") == 0; }

std::string damage(std::string file, Random& random) {
  const auto damage_once = is_binary(file) ? damage_binary : damage_arpa;
  if (random.one_in(10)) return file.substr(0, random.below(file.size()) >> random.below(12));
  for (uint64_t left = 1 + random.below(3); left > 0; --left) damage_once(file, random);
  return file;
}

Tables read_arpa(const std::string& file, Random& random) {
  ArpaReader reader(kName);
  for (size_t at = 0, size; at < file.size(); at += size) {
    reader.feed(file.substr(at, size = 1 + random.below(2000)));
  }
  return reader.finish();
}

std::shared_ptr<Model> open_model(const std::string& file, Random& random) {
  if (!is_binary(file)) {
    Tables tables = read_arpa(file, random);
    return open_binary(probing_image(tables), kName);
  }
  Memory bytes = Memory::zeros(file.size());
  std::memcpy(bytes.data(), file.data(), file.size());
  return open_binary(std::move(bytes), kName);
}

void check_refusal(const std::string& message) {
  require(message.rfind(kName + std::string(": "), 0) == 0 && message.find_first_of("\r\n") == message.npos,
          "an error is not one line that names the file: " + message);
}

}  // namespace fuzzing

int main(int count, char** arguments) {
  using namespace fuzzing;
  require(count > 4, "usage: DRIVER FIRST_SEED ROUNDS TEXT MODEL...");
  const uint64_t first = std::stoull(arguments[1]), rounds = std::stoull(arguments[2]);
  const std::string text = read_file(arguments[3]);
  std::vector<std::string> models;
  for (int i = 4; i < count; ++i) models.push_back(read_file(arguments[i]));

  int refused = 0;
  for (uint64_t seed = first; seed < first + rounds; ++seed) {
    std::fprintf(stderr, "seed %s\n", std::to_string(seed).c_str());
    Random random(seed);
    try {
      play_round(text, models, random);
    } catch (const lmdecode::InputError& error) {
      check_refusal(error.what());
      ++refused;
    }
  }
  std::printf("%d refused\n", refused);
}
