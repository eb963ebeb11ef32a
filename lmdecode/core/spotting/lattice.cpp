#include "spotting/lattice.h"

#include <algorithm>
#include <cmath>

namespace lmdecode::spotting {
namespace {

bool is_byte(Symbol symbol) { return symbol >= 0xDC80 && symbol <= 0xDCFF; }

bool has_bytes(const Symbols& text) { return std::any_of(text.begin(), text.end(), is_byte); }

// The number of bytes in the UTF-8 character that starts with this one.
size_t character_size(uint8_t lead) { return lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2; }

Symbol decode(const std::string& bytes) {
  Symbol code = static_cast<uint8_t>(bytes[0]) & (0x7F >> bytes.size());
  for (size_t i = 1; i < bytes.size(); ++i) code = code << 6 | (bytes[i] & 0x3F);
  return code;
}

}  // namespace

Folding::Folding(std::vector<Symbols> labels, std::unordered_map<uint32_t, Symbols> characters,
                 double sharpness, bool leftwards)
    : labels_(std::move(labels)),
      characters_(std::move(characters)),
      spells_bytes_(std::any_of(labels_.begin(), labels_.end(), has_bytes)),
      leftwards_(leftwards) {
  for (size_t cost = 0; cost < weights_.size(); ++cost)
    weights_[cost] = static_cast<float>(std::exp(sharpness * log_probability(static_cast<uint8_t>(cost))));
}

Symbols Folding::assemble(const Symbols& text, std::string& pending) const {
  Symbols whole;
  for (const Symbol symbol : text) {
    const auto byte = static_cast<uint8_t>(symbol);
    if (!is_byte(symbol)) {
      pending.clear();
      whole += symbol;
    } else if (byte >= 0xC0) {
      pending.assign(1, static_cast<char>(byte));
    } else if (!pending.empty()) {
      pending += static_cast<char>(byte);
      if (pending.size() < character_size(static_cast<uint8_t>(pending[0]))) continue;
      const Symbol character = decode(pending);
      const auto folded = characters_.find(character);
      whole += folded == characters_.end() ? Symbols(1, character) : folded->second;
      pending.clear();
    }
  }
  return whole;
}

const std::vector<Frame>& Lattice::read(std::string_view bytes) {
  const Packed packed(bytes, folding_.width());
  if (entries_.size() < packed.entries) entries_.resize(packed.entries);
  frames_.resize(packed.frames);
  Entry* next = entries_.data();
  for (size_t t = 0, stored = 0; t < packed.frames; ++t) {
    Entry* const first = next;
    float blank = folding_.weight(packed.blanks[t]);
    const float rest = folding_.weight(packed.rests[t]);
    float total = blank + rest;
    for (const size_t end = stored + packed.counts[t]; stored < end; ++stored) {
      const uint32_t label = packed.label(stored);
      const float weight = folding_.weight(packed.costs[stored]);
      total += weight;
      if (folding_.text(label).empty()) {
        blank += weight;
      } else {
        *next++ = {label, weight, folding_.text(label)[0], &folding_.text(label)};
      }
    }
    const float scale = 1 / total;
    Frame& frame = frames_[t] = {first, next, blank * scale, rest * scale, blank * scale, nullptr};
    for (Entry* entry = first; entry != next; ++entry) {
      entry->probability *= scale;
      if (entry->probability > frame.best) frame.best = entry->probability, frame.top = entry;
    }
  }
  texts_.clear();
  if (folding_.spells_bytes()) assemble_bytes();
  if (folding_.leftwards()) turn_round(static_cast<size_t>(next - entries_.data()));
  return frames_;
}

// A character belongs to the label that has its last byte, and takes its first bytes from the best path.
void Lattice::assemble_bytes() {
  std::string pending, pending_before_run;
  const Entry* running = nullptr;
  for (const Frame& frame : frames_) {
    const std::string pending_before_frame = pending;
    for (const Entry& listed : frame) {
      Entry& entry = entries_[static_cast<size_t>(&listed - entries_.data())];
      const bool repeats = running && running->label == entry.label;
      std::string bytes = repeats ? pending_before_run : pending_before_frame;
      if (has_bytes(*entry.text)) {
        entry.text = &texts_.emplace_back(folding_.assemble(*entry.text, bytes));
        entry.first = entry.text->empty() ? kSpace : entry.text->front();
      } else {
        bytes.clear();
      }
      if (&entry == frame.top) pending = bytes;
    }
    if (!(running && frame.top && running->label == frame.top->label))
      pending_before_run = pending_before_frame;
    running = frame.top;
  }
}

void Lattice::turn_round(size_t entries) {
  std::reverse(frames_.begin(), frames_.end());
  for (size_t i = 0; i < entries; ++i) {
    Entry& entry = entries_[i];
    if (entry.text->size() < 2) continue;
    entry.text = &texts_.emplace_back(entry.text->rbegin(), entry.text->rend());
    entry.first = entry.text->front();
  }
}

}  // namespace lmdecode::spotting
