# The CPU back end. Only the inner loops in src/cpu/simd are compiled once for each instruction set.
file(GLOB simd_sources CONFIGURE_DEPENDS src/cpu/simd/*.c)

function(tallow_isa isa)
  string(TOUPPER ${isa} upper)
  tallow_part(tallow_${isa} ${simd_sources})
  target_compile_definitions(tallow_${isa} PRIVATE ISA=${isa} ISA_${upper})
  target_compile_options(tallow_${isa} PRIVATE ${ARGN})
  if(NOT TALLOW_SANITIZE)
    target_compile_options(tallow_${isa} PRIVATE $<$<CONFIG:Release>:-O3>)
  endif()
endfunction()

# These are written in vectors and unrolled by hand, so -O3 would only lengthen the build.
if(NOT TALLOW_SANITIZE)
  set_source_files_properties(src/cpu/simd/gemm_float32.c src/cpu/simd/gemm_float64.c
                              PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2;-ftree-vectorize>")
endif()

tallow_isa(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  tallow_isa(avx2 ${avx2})
  set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
  tallow_isa(avx512 ${avx512})
  set_source_files_properties(src/cpu/amx.c src/cpu/amx_split.c
                              PROPERTIES COMPILE_OPTIONS "${avx512}" COMPILE_DEFINITIONS ISA_AVX512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  tallow_isa(neon)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/cpu/*.c)
tallow_part(tallow_cpu ${sources})
