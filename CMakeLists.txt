cmake_minimum_required(VERSION 3.25)
project(braggd VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 40)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(BRAGGD_CUDA "Build the GPU worker if a CUDA toolkit is found" ON)
option(BRAGGD_WERROR "Treat warnings as errors" OFF)
option(BRAGGD_TESTS "Build the tests" ON)
set(BRAGGD_SANITIZE "" CACHE STRING "What to pass to -fsanitize, such as address,undefined")

include(cmake/dependencies.cmake)
include(cmake/compiler.cmake)

# Each folder is a target that links only what it may use.
foreach(folder support model codec crystal simulate ingest cpu gpu pipeline output metrics daemon)
  add_subdirectory(${folder})
endforeach()

include(packaging/install.cmake)

# These checks keep every small vector out of the registers, which makes arithmetic many times slower. The folders
# that read input keep them.
if(BRAGGD_SANITIZE STREQUAL address,undefined)
  foreach(target braggd_crystal braggd_cpu braggd_simulate)
    target_compile_options(${target} PRIVATE -O2 -fno-sanitize-address-use-after-scope
                                             -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr)
  endforeach()
  # gemmi's FFT gives aligned_alloc sizes that AddressSanitizer refuses. With this macro it uses malloc.
  target_compile_definitions(braggd_crystal PRIVATE _LIBCPP_HAS_NO_ALIGNED_ALLOCATION)
endif()

if(BRAGGD_SANITIZE MATCHES fuzzer)
  add_subdirectory(tests/fuzz)
elseif(BRAGGD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  include(cmake/lint.cmake)
endif()
