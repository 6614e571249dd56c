# The settings that all of foxgrid's targets share.
function(foxgrid_configure target)
  set_property(GLOBAL APPEND PROPERTY FOXGRID_TARGETS ${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    OPTIMIZE_DEPENDENCIES ON
    EXPORT_COMPILE_COMMANDS ON
    COMPILE_WARNING_AS_ERROR ${FOXGRID_WARNINGS_AS_ERRORS}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  # A multiply-add that the compiler fused by itself would make the bits depend on the CPU.
  set(cxx_flags -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor)
  # CMake 3.25 does not know nvcc's flag for C++20.
  set(cuda_flags -std=c++20 --fmad=false -Xcompiler=-ffp-contract=off,-Wall,-Wextra)
  if(FOXGRID_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    list(APPEND cxx_flags ${sanitizers} -fno-omit-frame-pointer)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC ${sanitizers})
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
endfunction()

# For the libraries that libfoxgrid.so is made of. It exports what FOXGRID_EXPORT marks.
function(foxgrid_hide_symbols)
  set_target_properties(${ARGN} PROPERTIES
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

function(foxgrid_add_library target)
  add_library(${target} ${ARGN})
  foxgrid_configure(${target})
endfunction()

function(foxgrid_add_executable target)
  add_executable(${target} ${ARGN})
  foxgrid_configure(${target})
endfunction()

# With CMAKE_UNITY_BUILD, the C++ files of one folder and target are compiled as one, which halves
# the time of a first build. Their private names must differ.
function(foxgrid_group_sources)
  get_property(targets GLOBAL PROPERTY FOXGRID_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    get_target_property(base ${target} SOURCE_DIR)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    # Highway includes the first again for each instruction set, and the second has its own options.
    list(FILTER sources EXCLUDE REGEX "leaf_kernels|solver/dense")
    # These take longer than all their neighbours together.
    list(FILTER sources EXCLUDE REGEX "cpu/(builtin_|setup|[a-z]+_products)")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(REGEX REPLACE "^(src/io/formats)/.*" "\\1" folder ${folder})
      # A test program is one unit, whichever folders its files are in.
      string(REGEX REPLACE "^tests/(api|bindings|krylov|precond|setup|sparse)$" tests folder ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endforeach()
endfunction()
