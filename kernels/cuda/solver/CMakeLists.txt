foxgrid_back_end_sources(
  dense.cu fronts.cu methods.cu setup.cu sliced_layout.cu solver_kernels.cpp sparse.cu vector.cu)
