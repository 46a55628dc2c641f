/* On amdgcn the linker takes a clearing by a constant zero for clang's own, and makes its pointers
   null. A program's own must give zero bytes, so here its byte is no constant until the optimiser
   has run. Only a source that clears memory and has arrays of such pointers gets this header. */
#pragma once
#pragma clang system_header

#ifdef __cplusplus
#ifdef __HIP__
#define __CLC_ANYWHERE static inline __attribute__((always_inline, host, device))
#else
#define __CLC_ANYWHERE static inline __attribute__((always_inline))
#endif

/* A macro with parameters would split its arguments at a template's commas. */
template <class T> __CLC_ANYWHERE void *__clc_memset(T *__to, int __byte, __SIZE_TYPE__ __size) {
  __builtin_memset(__to, __byte, __size);
  return (void *)__to;
}
__CLC_ANYWHERE void *__clc_memset(void *__to, int __byte, __SIZE_TYPE__ __size) {
  return __builtin_memset(__to, __byte, __size);
}
template <class T> __CLC_ANYWHERE void __clc_bzero(T *__to, __SIZE_TYPE__ __size) {
  __clc_memset(__to, 0, __size);
}
#undef __CLC_ANYWHERE
#define __builtin_memset __clc_memset
#define __builtin_bzero __clc_bzero
#else
#define __builtin_memset(to, byte, size) __builtin_memset(to, (int){byte}, size)
#define __builtin_bzero(to, size) (void)__builtin_memset(to, 0, size)
#endif

/* clang knows this function of the C library, which `crt` lacks. */
#if !defined(__HIP__) && !defined(__OPENCL_C_VERSION__) && !defined(__OPENCL_CPP_VERSION__)
#ifdef __cplusplus
extern "C" {
#endif
extern __inline __attribute__((gnu_inline, always_inline)) void bzero(void *__to, __SIZE_TYPE__ __n) {
  __builtin_bzero(__to, __n);
}
#ifdef __cplusplus
}
#endif
#endif
