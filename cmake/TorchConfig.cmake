# find_package(Torch), for projects that are written for libtorch. Its folder is found through utils.cmake_prefix_path.
include("${CMAKE_CURRENT_LIST_DIR}/../tallowConfig.cmake")

get_filename_component(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET torch)
  add_library(torch INTERFACE IMPORTED)
  set_target_properties(torch PROPERTIES INTERFACE_LINK_LIBRARIES tallow::tallow INTERFACE_COMPILE_FEATURES cxx_std_17)
endif()
set(TORCH_FOUND TRUE)
set(TORCH_LIBRARIES torch)
set(TORCH_INCLUDE_DIRS "${TORCH_INSTALL_PREFIX}/include")
set(TORCH_CXX_FLAGS "")
