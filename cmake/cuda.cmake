# The CUDA back end. It needs no toolkit: NVIDIA's libraries are opened at run time, and the kernels travel as text.
if(NOT TALLOW_CUDA)
  tallow_part(tallow_cuda src/cuda/absent/backend.c)
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS src/cuda/kernels/* src/core/*_math.h src/core/alignment.h src/core/distance.h
     src/core/recurrence.h src/core/decomposition.h src/core/grid_sampling.h src/core/small_matrices.h src/core/suppression.h)
string(REPLACE ";" "|" kernel_list "${kernels}")
set(embedded "${PROJECT_BINARY_DIR}/embedded_kernels.c")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded}" "-DFILES=${kernel_list}" -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${kernels} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  COMMENT "Embedding the CUDA kernels"
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS src/cuda/*.c)
tallow_part(tallow_cuda ${sources} "${embedded}")
