add_library(braggd_daemon STATIC
  batch/campaign.cpp
  batch/shards.cpp
  batch/slurm.cpp
  bench/bench.cpp
  bench/file_rows.cpp
  bench/judge.cpp
  bench/pipeline_rows.cpp
  bench/report.cpp
  bench/search_rows.cpp
  bench/stream_rows.cpp
  cli/command.cpp
  cli/command_line.cpp
  cli/config_file.cpp
  cli/man_page.cpp
  cli/typed_words.cpp
  commands/batch.cpp
  commands/bench.cpp
  commands/check.cpp
  commands/demo.cpp
  commands/detector.cpp
  commands/export.cpp
  commands/index.cpp
  commands/merge.cpp
  commands/process.cpp
  commands/relay.cpp
  commands/serve.cpp
  commands/strategy.cpp
  commands/view.cpp
  http/daemon_routes.cpp
  http/event_hub.cpp
  http/frame_from_file.cpp
  http/health.cpp
  http/previews.cpp
  http/result_routes.cpp
  http/router.cpp
  http/server.cpp
  http/web_files.cpp
  options/devices.cpp
  reduction/file_processor.cpp
  reduction/merge.cpp
  reduction/merge_inputs.cpp
  reduction/writable_folder.cpp
  service/daemon.cpp
  service/end_command.cpp
  service/logging.cpp
  service/notifier.cpp
  service/service.cpp
  service/subprocess.cpp
  terminal/terminal.cpp
)
target_link_libraries(braggd_daemon
  PUBLIC braggd_ingest braggd_model braggd_simulate
  PRIVATE braggd_codec braggd_cpu braggd_gpu braggd_metrics braggd_output braggd_pipeline
          Boost::headers CLI11::CLI11 spdlog::spdlog tomlplusplus::tomlplusplus
)
# The first is hot. Beast is slow to compile, and seldom changes.
set_source_files_properties(http/previews.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(http/server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The web page goes into the program, as string literals.
function(embed name path)
  file(READ ${path} text)
  set(literals "${literals}{\"${name}\", R\"embedded(${text})embedded\"sv},\n" PARENT_SCOPE)
endfunction()
file(GLOB web_files CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/openapi.json)
foreach(path ${web_files})
  cmake_path(GET path FILENAME name)
  embed(${name} ${path})
endforeach()
cmake_path(REPLACE_FILENAME DYGRAPHS_SCRIPT dygraph.css OUTPUT_VARIABLE dygraphs_style)
embed(dygraph.min.js ${DYGRAPHS_SCRIPT})
embed(dygraph.css ${dygraphs_style})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/web_files.new "${literals}")
configure_file(${CMAKE_CURRENT_BINARY_DIR}/web_files.new embedded/web_files.inc COPYONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})
target_include_directories(braggd_daemon SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
set_source_files_properties(http/web_files.cpp PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

add_executable(braggd main.cpp)
target_link_libraries(braggd PRIVATE braggd_daemon)
add_custom_command(TARGET braggd POST_BUILD COMMAND braggd --man > ${PROJECT_BINARY_DIR}/braggd.1)
target_compile_options(braggd_daemon PRIVATE -O1)  # nothing here is hot, and CLI11 and Beast are slow to optimise
