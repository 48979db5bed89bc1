cmake_minimum_required(VERSION 3.18)
include(cmake/environment.cmake)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(tallow VERSION ${version} LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "Tallow needs 64-bit Linux (on Windows, use WSL 2), and this is ${CMAKE_SYSTEM_NAME}")
endif()
if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang" OR CMAKE_C_COMPILER_VERSION VERSION_LESS 9)
  message(FATAL_ERROR "Tallow needs gcc or clang 9 or later, and ${CMAKE_C_COMPILER} is "
                      "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}; name another in CC")
endif()

option(TALLOW_CUDA "Build the GPU back end, which needs no toolkit" ON)
option(TALLOW_PYTHON "Build the Python binding" OFF)
option(TALLOW_TESTS "Build the C tests and examples" OFF)
option(TALLOW_WERROR "Treat warnings as errors" OFF)
option(TALLOW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TALLOW_FUZZ "Build the libFuzzer harness, with clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Threads REQUIRED)
if(TALLOW_JOBS)
  set_property(GLOBAL PROPERTY JOB_POOLS jobs=${TALLOW_JOBS})
  set(CMAKE_JOB_POOL_COMPILE jobs)
endif()

# Nothing contracts a * b + c by itself, so that fused and unfused maps give the same bits.
# -fopenmp-simd only lets a pragma mark a loop as safe to vectorise; it needs no library.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -ffp-contract=off -fno-math-errno
                    -fno-trapping-math -fno-semantic-interposition -fopenmp-simd)
if(TALLOW_WERROR)
  add_compile_options(-Werror)
endif()
if(TALLOW_SANITIZE)
  add_compile_options(-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(TALLOW_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# The library is put together from parts, each a set of sources with the same flags.
function(tallow_part name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE TALLOW_VERSION="${PROJECT_VERSION}")
  set_property(GLOBAL APPEND PROPERTY TALLOW_OBJECTS $<TARGET_OBJECTS:${name}>)
endfunction()

include(cmake/cpu.cmake)
include(cmake/cuda.cmake)
include(cmake/build_info.cmake)

file(GLOB sources CONFIGURE_DEPENDS src/core/*.c src/exec/*.c src/autograd/*.c)
tallow_part(tallow_core ${sources})

# Ops only call other functions, so more optimisation would lengthen the build and gain nothing.
file(GLOB sources CONFIGURE_DEPENDS src/ops/*.c src/ops/linalg/*.c src/nn/*.c src/optim/*.c src/io/*.c)
tallow_part(tallow_ops ${sources})
target_compile_options(tallow_ops PRIVATE $<$<CONFIG:Release>:-O1>)

get_property(tallow_objects GLOBAL PROPERTY TALLOW_OBJECTS)
add_library(tallow SHARED ${tallow_objects})
target_include_directories(tallow PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tallow PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(tallow PRIVATE -Wl,-Bsymbolic-functions,-z,noexecstack
                    "-Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map"
                    $<$<NOT:$<BOOL:${TALLOW_SANITIZE}>>:-Wl,--no-undefined>)

if(TALLOW_PYTHON)
  add_subdirectory(python/ext)
else()
  # The archive holds one object, in which all but the tl_ names are local, so that none can clash with a program's.
  add_custom_command(
    OUTPUT tallow.o
    COMMAND "${CMAKE_LINKER}" -r ${tallow_objects} -o tallow.o
    COMMAND "${CMAKE_OBJCOPY}" --localize-hidden tallow.o
    DEPENDS tallow ${tallow_objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(tallow_static STATIC tallow.o)
  set_target_properties(tallow_static PROPERTIES OUTPUT_NAME tallow EXPORT_NAME static LINKER_LANGUAGE C)
  target_link_libraries(tallow_static INTERFACE pthread ${CMAKE_DL_LIBS} m)
endif()
include(cmake/install.cmake)

if(TALLOW_FUZZ)
  add_executable(fuzz_safetensors tests/fuzz/safetensors.c)
  target_compile_definitions(fuzz_safetensors PRIVATE _GNU_SOURCE)
  target_link_libraries(fuzz_safetensors PRIVATE tallow -fsanitize=fuzzer)
endif()
if(TALLOW_TESTS)
  add_executable(fashion_mnist examples/fashion_mnist.c)
  add_executable(least_squares examples/least_squares.c)
  target_link_libraries(least_squares PRIVATE tallow)
  enable_testing()
  add_test(NAME least_squares COMMAND least_squares)
  set_tests_properties(least_squares PROPERTIES PASS_REGULAR_EXPRESSION "^2.0 -3.0 t .5.0 t.2, and a hum of 40 cycles")
  add_subdirectory(tests/c)
else()
  add_executable(fashion_mnist EXCLUDE_FROM_ALL examples/fashion_mnist.c)
endif()
target_link_libraries(fashion_mnist PRIVATE tallow m)
