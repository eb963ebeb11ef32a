#include "ngram/arpa_reader.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "errors.h"

namespace lmdecode::ngram {
namespace {

constexpr size_t kLongestLine = 1 << 20, kLongestPreamble = 1 << 20;
// What KenLM gives <unk> when a file has none, and what ARPA files give <s>.
constexpr float kMissingUnknown = -100, kNeverPredicted = -99;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\0'; }

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Takes the first field off `text`. Empty if there is none.
std::string_view next_field(std::string_view& text) {
  size_t begin = 0;
  while (begin < text.size() && is_blank(text[begin])) ++begin;
  size_t end = begin;
  while (end < text.size() && !is_blank(text[end])) ++end;
  const std::string_view field = text.substr(begin, end - begin);
  text.remove_prefix(end);
  return field;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  return lowered;
}

template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// strtof follows the locale, and Apple's library has no from_chars for floats.
std::optional<float> parse_weight(std::string_view text) {
  static constexpr double kPowers[] = {1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7, 1e8,
                                       1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16};
  const bool negative = !text.empty() && text[0] == '-';
  if (negative || (!text.empty() && text[0] == '+')) text.remove_prefix(1);
  double digits = 0;
  int decimals = 0;
  bool has_point = false;
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (text[at] >= '0' && text[at] <= '9') {
      digits = digits * 10 + (text[at] - '0');
      decimals += has_point;
    } else if (text[at] != '.' || std::exchange(has_point, true)) {
      break;
    }
  }
  if (at == size_t{has_point}) {
    const std::string word = lower_case(text);
    return negative && (word == "inf" || word == "infinity") ? std::optional(kLogZero) : std::nullopt;
  }
  if (at < text.size()) {
    if (text[at] != 'e' && text[at] != 'E') return std::nullopt;
    const auto exponent = parse_integer<int16_t>(text.substr(at + 1 + (text.substr(at + 1, 1) == "+")));
    if (!exponent) return std::nullopt;
    decimals -= *exponent;
  }
  const double size =
      digits / (decimals >= 0 && decimals <= 16 ? kPowers[decimals] : std::pow(10.0, decimals));
  if (!(size < -kLogZero)) return negative ? std::optional(kLogZero) : std::nullopt;
  return static_cast<float>(negative ? -size : size);
}

}  // namespace

void ArpaReader::feed(std::string_view chunk) {
  while (part_ != Part::kDone) {
    const size_t end = chunk.find('\n');
    if (unfinished_line_.size() + std::min(end, chunk.size()) > kLongestLine) {
      if (part_ == Part::kPreamble) refuse_as_other_format();
      ++line_number_;
      refuse(unfinished_line_.append(chunk.substr(0, 80)), "is over 1 MB long");
    }
    if (end == chunk.npos) {
      unfinished_line_.append(chunk);
      return;
    }
    read_line(unfinished_line_.empty() ? chunk.substr(0, end) : unfinished_line_.append(chunk, 0, end));
    unfinished_line_.clear();
    chunk.remove_prefix(end + 1);
  }
}

void ArpaReader::read_line(std::string_view line) {
  if (++line_number_ == 1 && line.substr(0, 3) == "\xef\xbb\xbf") line.remove_prefix(3);
  if (part_ == Part::kPreamble) {
    if (lower_case(trim(line)) == "\\data\\") part_ = Part::kCounts;
    if ((preamble_size_ += line.size() + 1) > kLongestPreamble) refuse_as_other_format();
    return;
  }
  line = trim(line);
  if (line.empty()) return;
  if (line[0] == '\\') return read_heading(line);
  part_ == Part::kCounts ? read_count(line) : read_ngram(line);
}

void ArpaReader::read_count(std::string_view line) {
  const size_t equals = line.find('=');
  const bool is_count = lower_case(line.substr(0, 5)) == "ngram" && equals != line.npos;
  const auto n = is_count ? parse_integer<size_t>(trim(line.substr(5, equals - 5))) : std::nullopt;
  const auto count = is_count ? parse_integer<uint64_t>(trim(line.substr(equals + 1))) : std::nullopt;
  if (n != declared_.size() + 1 || !count) {
    refuse(line, "should be \"ngram " + std::to_string(declared_.size() + 1) + "=COUNT\"");
  }
  if (*n > kMaxOrder) refuse(line, "is past the highest order, " + std::to_string(kMaxOrder));
  declared_.push_back(*count);
}

void ArpaReader::read_heading(std::string_view line) {
  const std::string heading = lower_case(line);
  const size_t done = tables_.orders.size();
  if (declared_.empty()) refuse(line, "should be \"ngram 1=COUNT\"");
  if (heading == "\\end\\" && done > 0 &&
      std::all_of(declared_.begin() + done, declared_.end(), [](uint64_t count) { return count == 0; })) {
    part_ = Part::kDone;
    return;
  }
  const std::string expected =
      done < declared_.size() ? "\\" + std::to_string(done + 1) + "-grams:" : "\\end\\";
  if (heading != expected) refuse(line, "should be \"" + expected + "\"");
  part_ = Part::kNgrams;
  Table& table = tables_.orders.emplace_back(static_cast<int>(done + 1));
  listed_.push_back(0);
  if (done == 0) {
    for (const WordId marker : {kUnknown, kBegin, kEnd}) table.add(&marker, 0, 0);
  }
}

void ArpaReader::read_ngram(std::string_view line) {
  Table& table = tables_.orders.back();
  std::string_view rest = line, words[kMaxOrder];
  std::optional<float> logprob = parse_weight(next_field(rest));
  for (int i = table.n; i-- > 0;) words[i] = next_field(rest);
  const std::string_view last_field = next_field(rest);
  const std::optional<float> backoff = last_field.empty() ? 0.0f : parse_weight(last_field);
  if (!logprob || words[0].empty() || !backoff || !rest.empty()) {
    refuse(line,
           "should be a log-probability, " + std::to_string(table.n) + " word(s) and perhaps a back-off");
  }
  if (*logprob > 0) {
    has_positive_logprob_ = true;
    logprob = 0.0f;
  }
  ++listed_.back();
  if (table.n == 1) return add_unigram(words[0], *logprob, *backoff);
  WordId ids[kMaxOrder];
  for (int i = 0; i < table.n; ++i) {
    ids[i] = tables_.vocabulary.find(words[i]);
    if (ids[i] == Vocabulary::kAbsent) refuse(line, "has a word that is not among the 1-grams");
  }
  table.add(ids, *logprob, *backoff);
}

// As in KenLM, the first of two entries for an n-gram counts.
void ArpaReader::add_unigram(std::string_view word, float logprob, float backoff) {
  Table& table = tables_.orders[0];
  const WordId id = tables_.vocabulary.add(word);
  if (id == table.size()) {
    table.add(&id, logprob, backoff);
  } else if (id <= kEnd && !std::exchange(has_marker_[id], true)) {
    table.logprobs[id] = logprob;
    table.backoffs[id] = backoff;
  }
}

void ArpaReader::add_missing_markers() {
  std::vector<float>& logprobs = tables_.orders[0].logprobs;
  if (!has_marker_[kUnknown]) logprobs[kUnknown] = kMissingUnknown;
  if (!has_marker_[kBegin]) {
    logprobs[kBegin] = kNeverPredicted;
    warnings_.push_back(name_ + ": has no <s>, so a sentence starts with no context");
  }
  if (!has_marker_[kEnd]) {
    logprobs[kEnd] = logprobs[kUnknown];
    warnings_.push_back(name_ + ": has no </s>, so the end of a sentence is scored as an unknown word");
  }
}

Tables ArpaReader::finish() {
  // Any other last line without a line end is most likely half of one.
  if (lower_case(trim(unfinished_line_)) == "\\end\\") feed("\n");
  if (part_ == Part::kPreamble) refuse_as_other_format();
  if (part_ != Part::kDone) {
    throw InputError(name_ +
                     ": the ARPA file is cut off (it has no \\end\\ line); download or build it again");
  }
  for (size_t i = 0; i < listed_.size(); ++i) {
    if (listed_[i] == declared_[i]) continue;
    warnings_.push_back(name_ + ": the header counts " + std::to_string(declared_[i]) + " " +
                        std::to_string(i + 1) + "-grams, but " + std::to_string(listed_[i]) +
                        " are listed; using those");
  }
  if (has_positive_logprob_) warnings_.push_back(name_ + ": has log-probabilities above 0, read as 0");
  add_missing_markers();
  // KenLM has no unigram models, so they are written as bigram models without bigrams.
  if (tables_.order() == 2 && tables_.orders[1].size() == 0) tables_.orders.pop_back();
  return std::move(tables_);
}

void ArpaReader::refuse(std::string_view line, const std::string& cause) const {
  std::string shown(line.substr(0, 60));
  std::replace_if(shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
  throw InputError(name_ + ": line " + std::to_string(line_number_) + " (\"" + shown + "\") " + cause +
                   "; mend the ARPA file, or download or build it again");
}

void ArpaReader::refuse_as_other_format() const {
  throw InputError(name_ +
                   ": neither a KenLM binary nor an ARPA file in UTF-8 (it has no \\data\\ line); "
                   "if it is text, make a model of it with `lmdecode lm train`");
}

}  // namespace lmdecode::ngram
