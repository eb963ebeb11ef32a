#include "ngram/binary.h"

#include "errors.h"
#include "ngram/probing.h"
#include "ngram/trie.h"

namespace lmdecode::ngram {
namespace {

constexpr std::string_view kMagic = "mmap lm http://kheafield.com/code format version 5\n";
constexpr std::string_view kUnfinished = "mmap lm http://kheafield.com/code incomplete";

// Offsets in the header. Between the magic and the order are constants that show how numbers are written.
constexpr size_t kConstantsAt = 56, kOrderAt = 88, kBucketsAt = 92, kStructureAt = 96, kHasWordsAt = 100,
                 kVersionAt = 104, kCountsAt = 108;
const uint32_t kConstants[] = {to_bits(0.0f), to_bits(1.0f), to_bits(-0.5f), 1, UINT32_MAX, 0, 1, 0};

bool is_trie(Structure structure) { return structure >= Structure::kTrie; }

[[noreturn]] void refuse(const std::string& name, const std::string& cause) {
  throw InputError(name + ": " + cause + "; download it again, or rebuild it from its ARPA file");
}

Header read_header(const Memory& bytes, const std::string& name) {
  const uint8_t* data = bytes.data();
  const std::string_view text(reinterpret_cast<const char*>(data), bytes.size());
  if (text.substr(0, kUnfinished.size()) == kUnfinished) refuse(name, "KenLM did not finish writing it");
  if (bytes.size() < kCountsAt) refuse(name, "the KenLM binary is cut off");
  if (text.substr(0, kMagic.size()) != kMagic) refuse(name, "not in version 5 of KenLM's binary format");
  if (std::memcmp(data + kConstantsAt, kConstants, sizeof kConstants) != 0) {
    refuse(name, "the KenLM binary is damaged, or was built on a 32-bit or big-endian machine");
  }
  const int order = data[kOrderAt];
  if (order < 2 || order > kMaxOrder) {
    refuse(name, "the header gives the order as " + std::to_string(order) + ", and the limit is " +
                     std::to_string(kMaxOrder));
  }
  Header header{load<Structure>(data + kStructureAt), load<float>(data + kBucketsAt), data[kHasWordsAt] != 0,
                std::vector<uint64_t>(order)};
  if (header.structure > Structure::kQuantisedCompressedTrie ||
      load<uint32_t>(data + kVersionAt) != (is_trie(header.structure) ? 1u : 0u) ||
      !(header.buckets_per_entry >= 1 && header.buckets_per_entry <= 1000)) {
    refuse(name, "the header names a data structure that KenLM does not write");
  }
  if (bytes.size() < header.size()) refuse(name, "the KenLM binary is cut off");
  std::memcpy(header.counts.data(), data + kCountsAt, order * sizeof(uint64_t));
  // Every n-gram takes at least a bit. This also keeps the sizes computed from counts from overflowing.
  if (header.counts[0] >= UINT32_MAX - 2 ||
      *std::max_element(header.counts.begin(), header.counts.end()) / 8 > bytes.size()) {
    refuse(name, "the KenLM binary is cut off or damaged (it is too short for its header's counts)");
  }
  return header;
}

}  // namespace

size_t Header::size() const { return (kCountsAt + counts.size() * sizeof(uint64_t) + 7) / 8 * 8; }

void Header::write(uint8_t* to) const {
  std::memcpy(to, kMagic.data(), kMagic.size());
  std::memcpy(to + kConstantsAt, kConstants, sizeof kConstants);
  to[kOrderAt] = static_cast<uint8_t>(counts.size());
  store(to + kBucketsAt, buckets_per_entry);
  store(to + kStructureAt, structure);
  to[kHasWordsAt] = has_words;
  store<uint32_t>(to + kVersionAt, is_trie(structure));
  std::memcpy(to + kCountsAt, counts.data(), counts.size() * sizeof(uint64_t));
}

BinaryModel::BinaryModel(Memory bytes, Header header, std::string name)
    : header_(std::move(header)), bytes_(std::move(bytes)), name_(std::move(name)), taken_(header_.size()) {
  order_ = static_cast<int>(header_.counts.size());
}

const uint8_t* BinaryModel::take(uint64_t size) {
  if (size > bytes_.size() - taken_) damaged("it is too short for its header's counts");
  return bytes_.data() + std::exchange(taken_, taken_ + size);
}

void BinaryModel::take_words(uint64_t size) {
  // The header's count leaves out <unk> when the ARPA file did.
  if (size == 0 || size > header_.counts[0] + 1) damaged("the size of the vocabulary is wrong");
  vocabulary_size_ = static_cast<WordId>(size);
  if (!header_.has_words) return;
  word_list_ = {reinterpret_cast<const char*>(bytes_.data()) + taken_, bytes_.size() - taken_};
  if (word_list_.substr(0, 6) != std::string_view("<unk>\0", 6) || word_list_.back() != '\0' ||
      static_cast<uint64_t>(std::count(word_list_.begin(), word_list_.end(), '\0')) != size) {
    damaged("the word list at its end is not whole");
  }
}

void BinaryModel::damaged(const char* symptom) const {
  refuse(name_, std::string("the KenLM binary is cut off or damaged (") + symptom + ")");
}

std::shared_ptr<BinaryModel> open_binary(Memory bytes, const std::string& name) {
  Header header = read_header(bytes, name);
  const auto open = is_trie(header.structure) ? open_trie : open_probing;
  return open(std::move(bytes), std::move(header), name);
}

}  // namespace lmdecode::ngram
