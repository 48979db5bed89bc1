# The CUDA back end. It needs no toolkit: NVIDIA's libraries are opened at run time.
file(GLOB sources CONFIGURE_DEPENDS src/cuda/*.c)
tallow_part(tallow_cuda ${sources})
