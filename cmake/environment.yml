# All that the library and the command need, from conda-forge and without root:
#
#   conda env create -f cmake/environment.yml && conda activate foxgrid && jobs/quickstart.sh
name: foxgrid
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake>=3.25
  - make
  - pkg-config
  - openmpi
  - openblas
  - libhwy
  - metis
  - fmt
  - fast_float
  - zlib
  # The command.
  - cli11
  - nlohmann_json
  # Formats that foxgrid can do without.
  - hdf5=*=mpi_openmpi_*
  - libarchive
  - libmatio
