"""The benchmarks that CUDA and OpenCL share."""
