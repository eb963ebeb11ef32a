#pragma once

#include <nanobind/nanobind.h>

namespace lmdecode {

void bind_ensemble(nanobind::module_& module);
void bind_neural(nanobind::module_& module);
void bind_ngram(nanobind::module_& module);
void bind_ngram_building(nanobind::module_& module);
void bind_scorers(nanobind::module_& module);
void bind_search(nanobind::module_& module);
void bind_spotting(nanobind::module_& module);

}  // namespace lmdecode
