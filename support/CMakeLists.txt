add_library(braggd_support STATIC cores.cpp parallel.cpp thread_pool.cpp)
target_include_directories(braggd_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(braggd_support PUBLIC nlohmann_json::nlohmann_json Threads::Threads)
target_compile_definitions(braggd_support PUBLIC BRAGGD_VERSION="${PROJECT_VERSION}")
