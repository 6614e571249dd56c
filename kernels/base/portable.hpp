#pragma once

// Marks what libfoxgrid.so exports. Everything else in it is hidden.
#define FOXGRID_EXPORT __attribute__((visibility("default")))

// Marks a function that both the host and a GPU's kernels call.
#ifdef __CUDACC__
#define FOXGRID_HOST_DEVICE __host__ __device__
#else
#define FOXGRID_HOST_DEVICE
#endif
