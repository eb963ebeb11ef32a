// Pruning by relative entropy (Stolcke 1998): the n-grams whose loss changes the model least go first.
#pragma once

#include "ngram/links.h"

namespace lmdecode::ngram {

class Pruner {
 public:
  // Uses up the tables.
  Pruner(Tables tables, const Poll& poll);

  // Every unigram, and the most useful of the others up to `size` n-grams in all.
  Tables keep(uint64_t size) const;

 private:
  Tables tables_;
  // The relative entropy that dropping an n-gram adds; at least that of any n-gram that begins or ends with
  // it.
  ByNgram<float> worth_;
};

}  // namespace lmdecode::ngram
