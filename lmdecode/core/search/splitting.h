// Word breaks for a path that was not found by searching, in scripts without spaces.
#pragma once

#include "search/settings.h"

namespace lmdecode::search {

// Sets each token's `split` as the search would have for this text.
void split_words(const Settings& settings, const Request& request, std::vector<Token>& tokens);

}  // namespace lmdecode::search
