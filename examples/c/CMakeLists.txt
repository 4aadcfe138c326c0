cmake_minimum_required(VERSION 3.18)
project(hetgan_edge_example C)

# Set CMAKE_PREFIX_PATH to the folder that holds ONNX Runtime's include/ and lib/.
find_path(ORT_INCLUDE onnxruntime_c_api.h REQUIRED PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(ORT_LIBRARY onnxruntime REQUIRED)

add_executable(denoise denoise.c)
target_compile_features(denoise PRIVATE c_std_11)
target_include_directories(denoise SYSTEM PRIVATE ${ORT_INCLUDE})
target_link_libraries(denoise PRIVATE ${ORT_LIBRARY} m)
