add_library(braggd_model INTERFACE)
target_include_directories(braggd_model INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(braggd_model INTERFACE nlohmann_json::nlohmann_json)
target_compile_definitions(braggd_model INTERFACE BRAGGD_VERSION="${PROJECT_VERSION}")
