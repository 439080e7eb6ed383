file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(bulkhead_messages STATIC ${sources})
target_compile_definitions(bulkhead_messages PRIVATE BULKHEAD_VERSION="${PROJECT_VERSION}")
target_link_libraries(bulkhead_messages PUBLIC nlohmann_json::nlohmann_json fmt::fmt
                      PRIVATE Boost::headers OpenSSL::Crypto)
target_compile_options(bulkhead_messages PRIVATE ${for_speed})
