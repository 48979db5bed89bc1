# Writes build_info.c, which tells how the library was built. An sdist carries its commit in cmake/commit.txt.
set(commit_file "${PROJECT_SOURCE_DIR}/cmake/commit.txt")
set(commit "")
if(EXISTS "${PROJECT_SOURCE_DIR}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=40 --exclude=* WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(SKBUILD_STATE STREQUAL "sdist")
    file(WRITE "${commit_file}" "${commit}")
  endif()
elseif(EXISTS "${commit_file}")
  file(READ "${commit_file}" commit)
endif()
if(commit STREQUAL "")
  set(commit unknown)
endif()

string(REPLACE "GNU" "GCC" compiler "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
file(GENERATE OUTPUT build_info.c CONTENT "#include \"tallow/base.h\"
const char *tl_build_info(void) {
    return \"commit: ${commit}\\n\"
           \"compiler: ${compiler}\\n\"
           \"options: DEBUG=$<CONFIG:Debug> USE_CUDA=$<BOOL:${TALLOW_CUDA}>\\n\";
}
")
tallow_part(tallow_build_info "${PROJECT_BINARY_DIR}/build_info.c")
