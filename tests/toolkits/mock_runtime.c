/* A runtime library of which only the place matters: CUDA's, or that of ROCm 7, which has no hipRTC in it. */
int mock_runtime(void) { return 0; }
