add_library(braggd_model INTERFACE)
target_link_libraries(braggd_model INTERFACE braggd_support Boost::headers)
