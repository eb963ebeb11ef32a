// KenLM's trie layout, in which an n-gram's children are the n-grams with one more word on the left.
// After the header:
//   the number of words but <unk>, and their sorted hashes; a word's id is its place among them, from 1
//   if quantised, the widths of the codes, and for each order from 2 the values that they stand for
//   for each unigram, its probability, its back-off and its first child
//   for each higher order, bit-packed records of a word, its weights and, below the top, its first child
// Compression moves the high bits of each first child to an array of the records at which they go up.
#pragma once

#include "ngram/binary.h"

namespace lmdecode::ngram {

std::shared_ptr<BinaryModel> open_trie(Memory bytes, Header header, const std::string& name);

}  // namespace lmdecode::ngram
