add_library(braggd_support INTERFACE)
target_include_directories(braggd_support INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(braggd_support INTERFACE nlohmann_json::nlohmann_json)
target_compile_definitions(braggd_support INTERFACE BRAGGD_VERSION="${PROJECT_VERSION}")
