// From a reading's posteriors to the probability that each token and word is right: a logistic model.
#pragma once

#include <array>

#include "search/reading.h"

namespace lmdecode::search {

// In the order of the fields of Python's Calibration, which describes them.
using Features = std::array<double, 6>;

// The reading must have its posteriors.
std::vector<Features> word_features(const Alphabet& alphabet, const Reading& reading);

// Of the tokens, and of the words. Both are empty if the reading has no posteriors.
std::pair<std::vector<double>, std::vector<double>> confidences(const Alphabet& alphabet,
                                                                const Reading& reading,
                                                                const Features& coefficients);

}  // namespace lmdecode::search
