# clang-tidy spends most of its time in the libraries' headers, once for each file that it is given. So it gets all
# the code in three files, which are never compiled. Names in anonymous namespaces must therefore differ.
function(add_lint_file name)
  set(libraries "")
  foreach(target IN LISTS ARGN)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(own ${target} SOURCES)
    get_target_property(linked ${target} LINK_LIBRARIES)
    list(FILTER own INCLUDE REGEX "\\.cpp$")
    list(TRANSFORM own PREPEND ${folder}/)
    list(APPEND sources ${own})
    list(APPEND libraries ${linked})
  endforeach()
  list(FILTER sources EXCLUDE REGEX "/tests/support/main\\.cpp$")  # it is all Catch2's
  list(APPEND sources ${extra_sources})
  unite(lint/${name}.cpp ${sources})
  add_library(lint_${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/lint/${name}.cpp)
  set_target_properties(lint_${name} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(lint_${name} PRIVATE -w)  # the compiler has its own say, file by file
  target_link_libraries(lint_${name} PRIVATE ${libraries})
endfunction()

add_lint_file(science braggd_codec braggd_crystal braggd_simulate braggd_cpu braggd_gpu braggd_pipeline)
add_lint_file(edges braggd_support braggd_ingest braggd_output braggd_metrics braggd_daemon braggd)
target_include_directories(lint_edges SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/daemon/embedded)
file(GLOB extra_sources tests/fuzz/*.cpp)
add_lint_file(tests braggd_tests)
