/* clang includes this in every CUDA source, though a toolkit may be installed without cuRAND. */
