cmake_minimum_required(VERSION 3.18)
project(lmdecode LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS lmdecode/core/*.cpp)
nanobind_add_module(_core NOMINSIZE ${sources})
target_include_directories(_core PRIVATE lmdecode/core)
target_link_libraries(_core PRIVATE Threads::Threads)
if(MSVC)
  target_compile_options(_core PRIVATE /utf-8)
else()
  target_compile_options(_core PRIVATE -Wall -Wextra)
endif()

install(TARGETS _core LIBRARY DESTINATION lmdecode)
