find_package(Catch2 2 REQUIRED GLOBAL)
find_package(rapidcheck REQUIRED GLOBAL)
include(Catch)

add_executable(braggd_tests
  codec/decode_test.cpp
  cpu/batch_fft_test.cpp
  cpu/threshold_test.cpp
  crystal/derivatives_test.cpp
  crystal/finishing_test.cpp
  crystal/geometry_test.cpp
  crystal/highest_test.cpp
  crystal/indexing_test.cpp
  crystal/integration_test.cpp
  crystal/merging_test.cpp
  crystal/pathologies_test.cpp
  crystal/serial_merging_test.cpp
  crystal/shoebox_test.cpp
  crystal/spots_test.cpp
  daemon/command_line_test.cpp
  daemon/files_test.cpp
  daemon/live_test.cpp
  daemon/real_indexing_test.cpp
  daemon/service_test.cpp
  gpu/indexing_kernels_test.cpp
  gpu/kernels_test.cpp
  ingest/files_test.cpp
  ingest/stream1_test.cpp
  ingest/stream2_test.cpp
  ingest/unmerged_files_test.cpp
  output/reporter_test.cpp
  pipeline/battery_test.cpp
  pipeline/bookkeeping_test.cpp
  pipeline/decisions_test.cpp
  pipeline/gpu_failure_test.cpp
  pipeline/imperfect_test.cpp
  pipeline/learning_test.cpp
  pipeline/panels_test.cpp
  pipeline/pipeline_test.cpp
  pipeline/reduction_test.cpp
  pipeline/serial_test.cpp
  pipeline/stream_order_test.cpp
  pipeline/thaumatin_test.cpp
  pipeline/verdict_test.cpp
  simulate/simulation_test.cpp
  support/main.cpp
  support/parallel_test.cpp
  support/reduction.cpp
  support/spot_lists.cpp
  support/support.cpp
)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
# Optimising the tests themselves would take longer than running them.
target_compile_options(braggd_tests PRIVATE -Og)
target_link_libraries(braggd_tests PRIVATE
  braggd_codec braggd_cpu braggd_crystal braggd_daemon braggd_gpu braggd_ingest braggd_output braggd_pipeline
  Boost::headers Catch2::Catch2 Eigen3::Eigen fmt::fmt gemmi hdf5::hdf5_cpp hdf5::hdf5 PkgConfig::LZ4 rapidcheck
)
if(BRAGGD_CUDA)
  target_sources(braggd_tests PRIVATE gpu/silence_test.cpp)
  target_link_libraries(braggd_tests PRIVATE CUDA::cudart_static)
endif()

# Those with many threads and few pixels are labelled, for ThreadSanitizer.
set(threaded parallel_test pipeline_test gpu_failure_test reporter_test)
list(TRANSFORM threaded REPLACE "(.+)" "[#\\1]")
list(JOIN threaded "~[.]," with_threads)
list(JOIN threaded "~" without_threads)
set(properties SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 3000)
catch_discover_tests(braggd_tests TEST_SPEC "-#" "${with_threads}~[.]"
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES ${properties} LABELS threads)
catch_discover_tests(braggd_tests TEST_SPEC "-#" "~${without_threads}~[.]"
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES ${properties})

# These drive the program itself, with Python, Chromium, Prometheus and systemd's tools. They mostly wait,
# so they start first and go one at a time, beside the tests that keep the cores busy.
set(python /usr/bin/python3)
if(EXISTS "$ENV{CONDA_PREFIX}/include/gemmi")  # the environment of environment.yml
  set(python $ENV{CONDA_PREFIX}/bin/python3)
endif()
foreach(part api batch faults files finishing formats forwarding groups headers history install integrating manual
             monitoring page panels python service speed strategy streams)
  add_test(NAME "outside: ${part}" COMMAND ${python} -m pytest -q tests/outside/test_${part}.py
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties("outside: ${part}" PROPERTIES ENVIRONMENT BRAGGD=$<TARGET_FILE:braggd> TIMEOUT 3000
                                                     COST 3000 RESOURCE_LOCK outside)
endforeach()
set_tests_properties("outside: faults" "outside: forwarding" "outside: service" "outside: streams" PROPERTIES LABELS threads)
