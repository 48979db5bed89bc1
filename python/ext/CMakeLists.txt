find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(NOT TARGET Python::Module)
  message(FATAL_ERROR "Python.h is missing for ${Python_EXECUTABLE}: install Python's headers (Debian: python3-dev)")
endif()
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  message(FATAL_ERROR "Tallow needs a Python with the GIL, and ${Python_EXECUTABLE} is a free-threaded one")
endif()

file(GLOB signatures CONFIGURE_DEPENDS signatures/*.sig)
add_custom_command(
  OUTPUT generated.c _C.pyi
  COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/generate.py" generated.c _C.pyi
  DEPENDS generate.py handwritten.pyi ${signatures})
set_source_files_properties(generated.c PROPERTIES COMPILE_OPTIONS "-Wno-unused-parameter;-Wno-shadow;$<$<CONFIG:Release>:-O1>")

file(GLOB spellings CONFIGURE_DEPENDS libtorch/*.py libtorch/*.sig libtorch/*.toml)
add_custom_command(
  OUTPUT libtorch.done
  COMMAND Python::Interpreter -B -m libtorch.generate_headers "${CMAKE_CURRENT_BINARY_DIR}/include"
  COMMAND "${CMAKE_COMMAND}" -E touch "${CMAKE_CURRENT_BINARY_DIR}/libtorch.done"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS generate.py signatures/helpers.h ${signatures} ${spellings})

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tallow_python MODULE ${sources} generated.c libtorch.done)
target_include_directories(tallow_python PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(tallow_python PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(tallow_python PRIVATE tallow Python::Module ${CMAKE_DL_LIBS})
set_target_properties(tallow_python PROPERTIES PREFIX "" OUTPUT_NAME _C SUFFIX .abi3.so INSTALL_RPATH "$ORIGIN")
