/* The functions of cl_intel_subgroups, which clang does not declare itself. Part of opencl.h. */
#ifdef cl_intel_subgroups
#define __CLC_FUNCTION __attribute__((overloadable, convergent))

#define __CLC_SHUFFLES(T)                                    \
  __CLC_FUNCTION T intel_sub_group_shuffle(T, uint);         \
  __CLC_FUNCTION T intel_sub_group_shuffle_xor(T, uint);     \
  __CLC_FUNCTION T intel_sub_group_shuffle_down(T, T, uint); \
  __CLC_FUNCTION T intel_sub_group_shuffle_up(T, T, uint);
#define __CLC_VECTOR_SHUFFLES(T)                              \
  __CLC_SHUFFLES(T) __CLC_SHUFFLES(T##2) __CLC_SHUFFLES(T##3) \
  __CLC_SHUFFLES(T##4) __CLC_SHUFFLES(T##8) __CLC_SHUFFLES(T##16)
__CLC_VECTOR_SHUFFLES(int)
__CLC_VECTOR_SHUFFLES(uint)
__CLC_VECTOR_SHUFFLES(float)
__CLC_SHUFFLES(long)
__CLC_SHUFFLES(ulong)
#ifdef cl_khr_fp64
__CLC_SHUFFLES(double)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__CLC_SHUFFLES(half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif

#define __CLC_BUFFER_BLOCKS(N)                                               \
  __CLC_FUNCTION uint##N intel_sub_group_block_read##N(const __global uint *); \
  __CLC_FUNCTION void intel_sub_group_block_write##N(__global uint *, uint##N);
#define __CLC_IMAGE_BLOCKS(N, READABLE, WRITABLE)                                 \
  __CLC_FUNCTION uint##N intel_sub_group_block_read##N(READABLE image2d_t, int2); \
  __CLC_FUNCTION void intel_sub_group_block_write##N(WRITABLE image2d_t, int2, uint##N);
#define __CLC_EACH_IMAGE_BLOCK(R, W)                    \
  __CLC_IMAGE_BLOCKS(, R, W) __CLC_IMAGE_BLOCKS(2, R, W) \
  __CLC_IMAGE_BLOCKS(4, R, W) __CLC_IMAGE_BLOCKS(8, R, W)
__CLC_BUFFER_BLOCKS() __CLC_BUFFER_BLOCKS(2) __CLC_BUFFER_BLOCKS(4) __CLC_BUFFER_BLOCKS(8)
#ifdef __IMAGE_SUPPORT__
__CLC_EACH_IMAGE_BLOCK(__read_only, __write_only)
#endif
#ifdef __opencl_c_read_write_images
__CLC_EACH_IMAGE_BLOCK(__read_write, __read_write)
#endif

#undef __CLC_FUNCTION
#undef __CLC_SHUFFLES
#undef __CLC_VECTOR_SHUFFLES
#undef __CLC_BUFFER_BLOCKS
#undef __CLC_IMAGE_BLOCKS
#undef __CLC_EACH_IMAGE_BLOCK
#endif
