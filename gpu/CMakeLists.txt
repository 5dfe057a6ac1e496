if(NOT BRAGGD_CUDA)
  add_library(braggd_gpu STATIC without_cuda.cpp)
  target_link_libraries(braggd_gpu PUBLIC braggd_model)
  return()
endif()

add_library(braggd_gpu STATIC
  cufft.cpp
  lattice_search.cpp
  renderer.cpp
  scale_fitter.cpp
  shoeboxes.cpp
  spot_finder.cpp
  upload_slot.cpp
  worker.cpp
  kernels/atom_sum.cu
  kernels/background_bins.cu
  kernels/box_sums.cu
  kernels/centroids.cu
  kernels/crystal_fits.cu
  kernels/decode.cu
  kernels/histograms.cu
  kernels/label.cu
  kernels/orientations.cu
  kernels/peaks.cu
  kernels/predict.cu
  kernels/profile_fits.cu
  kernels/render.cu
  kernels/scaling.cu
  kernels/shoebox_sums.cu
  kernels/threshold.cu
)
target_link_libraries(braggd_gpu
  PUBLIC braggd_model
  PRIVATE braggd_codec braggd_crystal braggd_simulate CUDA::cudart_static ${CMAKE_DL_LIBS}
)
# cuFFT is opened at run time, and the toolkit's folder is often not on the loader's path.
target_link_options(braggd_gpu INTERFACE "LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR}")
