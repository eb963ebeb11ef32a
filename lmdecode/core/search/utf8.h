// Reading UTF-8 a byte at a time. Bytes that make no character give U+FFFD, as often as they do in Python.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lmdecode::search {

constexpr char32_t kReplacement = 0xfffd;

// Zeroed between characters, so that equal states have equal bytes.
struct Utf8Reader {
  uint32_t code = 0;
  uint8_t missing = 0;        // bytes of the character
  uint8_t low = 0, high = 0;  // the range of the next one

  // Calls `emit(code point)` for each character that `byte` ends.
  template <class Emit>
  void read(uint8_t byte, Emit emit) {
    if (missing && byte >= low && byte <= high) {
      code = code << 6 | (byte & 0x3f), low = 0x80, high = 0xbf;
      if (--missing == 0) emit(char32_t{code}), *this = {};
      return;
    }
    flush(emit);
    if (byte < 0x80) return emit(char32_t{byte});
    if (byte < 0xc2 || byte > 0xf4) return emit(kReplacement);
    missing = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
    code = byte & (0x3f >> missing);
    // These bounds shut out overlong forms, surrogates and what lies beyond U+10FFFF.
    low = byte == 0xe0 ? 0xa0 : byte == 0xf0 ? 0x90 : 0x80;
    high = byte == 0xed ? 0x9f : byte == 0xf4 ? 0x8f : 0xbf;
  }

  template <class Emit>
  void flush(Emit emit) {
    if (missing) emit(kReplacement), *this = {};
  }
};

inline std::string valid_utf8(std::string_view bytes) {
  std::string text;
  const auto emit = [&](char32_t code) {
    const int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    text += static_cast<char>(more ? (0xff80 >> more) | (code >> 6 * more) : code);
    for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  };
  Utf8Reader reader;
  for (const char byte : bytes) reader.read(static_cast<uint8_t>(byte), emit);
  reader.flush(emit);
  return text;
}

}  // namespace lmdecode::search
