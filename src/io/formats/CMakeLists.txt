target_sources(foxgrid_io PRIVATE
  abaqus/abaqus_matrix.cpp
  abaqus/input_deck.cpp
  binary_readers.cpp
  checkpoint/checkpoint_file.cpp
  harwell_boeing/fortran_fields.cpp
  harwell_boeing/harwell_boeing.cpp
  harwell_boeing/line_index.cpp
  hdf5/hdf5_names.cpp
  headers.cpp
  hypre/hypre.cpp
  matrix_market/amgx.cpp
  matrix_market/market_header.cpp
  matrix_market/market_lines.cpp
  matrix_market/market_reader.cpp
  numpy/npy.cpp
  numpy/numpy.cpp
  numpy/zip_records.cpp
  octave/octave.cpp
  petsc/petsc.cpp
  petsc/petsc_text.cpp
  plain_text/cells.cpp
  plain_text/dialect.cpp
  plain_text/length_guard.cpp
  plain_text/number_piece.cpp
  plain_text/number_text.cpp
  plain_text/parsed_numbers.cpp
  plain_text/plain_layouts.cpp
  plain_text/plain_sources.cpp
  plain_text/triplets.cpp
  png/png.cpp
  sectioned_text/sections.cpp
  sectioned_text/text_variables.cpp
  text_readers.cpp)

if(FOXGRID_HAVE_HDF5)
  target_sources(foxgrid_io PRIVATE
    hdf5/hdf5.cpp
    hdf5/hdf5_array.cpp
    hdf5/hdf5_dataset.cpp
    hdf5/hdf5_layout.cpp
    hdf5/hdf5_matrices.cpp
    hdf5/hdf5_objects.cpp
    hdf5/hdf5_writer.cpp)
  target_link_libraries(foxgrid_io PRIVATE HDF5::HDF5)
else()
  target_sources(foxgrid_io PRIVATE hdf5/no_hdf5.cpp)
endif()

if(Matio_FOUND)
  target_sources(foxgrid_io PRIVATE matlab/matlab.cpp)
  target_link_libraries(foxgrid_io PRIVATE foxgrid_matio)
else()
  target_sources(foxgrid_io PRIVATE matlab/no_matio.cpp)
endif()

if(LibArchive_FOUND)
  target_sources(foxgrid_io PRIVATE
    ../stream/archive_reader.cpp
    numpy/npz.cpp
    numpy/zip_archive.cpp
    tar/tar_reader.cpp)
  target_link_libraries(foxgrid_io PRIVATE LibArchive::LibArchive)
else()
  target_sources(foxgrid_io PRIVATE tar/no_libarchive.cpp)
endif()
