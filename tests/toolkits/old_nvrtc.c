/* The loader finds all other functions in the real NVRTC, to which this is linked. */
int nvrtcGetNumSupportedArchs(int *count) {
  *count = 1;
  return 0;
}

int nvrtcGetSupportedArchs(int *capabilities) {
  *capabilities = 75;
  return 0;
}
