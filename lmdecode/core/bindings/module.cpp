#include "bindings/bindings.h"
#include "errors.h"

namespace nb = nanobind;

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& pointer, void*) {
    try {
      std::rethrow_exception(pointer);
    } catch (const lmdecode::InputError& error) {
      // A message may quote bytes of a damaged file.
      const std::string_view message = error.what();
      const nb::object text =
          nb::steal(PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace"));
      PyErr_SetObject(nb::module_::import_("lmdecode.errors").attr("InputError").ptr(), text.ptr());
    }
  });
  lmdecode::bind_ensemble(module);
  lmdecode::bind_neural(module);
  lmdecode::bind_ngram(module);
  lmdecode::bind_ngram_building(module);
  lmdecode::bind_scorers(module);
  lmdecode::bind_search(module);
  lmdecode::bind_spotting(module);
}
