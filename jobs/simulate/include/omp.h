// The simulated build ignores OpenMP's pragmas, so each rank is one thread.
#pragma once

inline int omp_get_thread_num() { return 0; }
inline int omp_get_num_threads() { return 1; }
