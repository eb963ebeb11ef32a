#include "bindings/bindings.h"

void lmdecode::bind_ngram(nanobind::module_&) {}
