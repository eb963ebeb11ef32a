#include "bindings/bindings.h"

void lmdecode::bind_search(nanobind::module_&) {}
