if(NOT BRAGGD_CUDA)
  add_library(braggd_gpu STATIC without_cuda.cpp)
  target_link_libraries(braggd_gpu PUBLIC braggd_model)
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
# nvcc reads the headers again for every file and architecture, and CMake 3.25 has no unity builds for it.
if(CMAKE_UNITY_BUILD)
  unite(kernels.cu ${kernels})
  set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu)
endif()

add_library(braggd_gpu STATIC
  busy_share.cpp
  cufft.cpp
  direction_search.cpp
  lattice_search.cpp
  renderer.cpp
  runtime/stream.cpp
  scale_fitter.cpp
  shoeboxes.cpp
  spot_finder.cpp
  upload_slot.cpp
  worker.cpp
  yardsticks.cpp
  ${kernels}
)
target_link_libraries(braggd_gpu
  PUBLIC braggd_model
  PRIVATE braggd_codec braggd_crystal braggd_simulate Boost::headers CUDA::cudart_static ${CMAKE_DL_LIBS}
)
# cuFFT is opened at run time, and the toolkit's folder is often not on the loader's path.
target_link_options(braggd_gpu INTERFACE "LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR}:/usr/local/cuda/lib64")
