/* HIP's table and hipRTC, on the dry device. The first argument names an MI200. */
#include "launch.h"

static const Product small = {"mass", 1, 2, 2, DISTORTED};

static void become(const char *architecture) {
  set_variable("SUMAC_TEST_ARCHITECTURE", architecture);
  renew_device();
}

static DryLaunch launch_small(bool deterministic) {
  Product product = small;
  product.atomic = !deterministic;
  return launch_of(product);
}

static const char *refusal(int ordinal, SumacStatus status) {
  SumacDevice refused;
  EXPECT(SumacDeviceCreate(SUMAC_BACKEND_HIP, ordinal, &refused) == status);
  const char *message = printed("%s", SumacDeviceGetError(refused));
  SumacDeviceDestroy(&refused);
  return message;
}

static void work_goes_to_the_chosen_device_and_stream(void) {
  int stream;
  SumacDeviceDestroy(&device);
  OK(SumacDeviceCreate(SUMAC_BACKEND_HIP, 1, &device));
  EXPECT(strcmp(SumacDeviceGetName(device), printed("hip (Dry 1, %s)", getenv("SUMAC_TEST_ARCHITECTURE"))) == 0);
  SumacDeviceSetStream(device, &stream);
  dry.default_stream_calls = 0;
  const DryLaunch launch = launch_small(false);
  EXPECT(launch.device == 1 && launch.stream == &stream && dry.default_stream_calls == 0);
  EXPECT(dry.current_device == 0);
  SumacDeviceSetStream(device, NULL);
}

static SumacStatus apply_small(void) {
  SumacSize length;
  const char *failing_call = dry.failing_call;
  dry.failing_call = NULL;
  SumacOperator op = product_create(small, &length);
  SumacReal *x = poisoned(length), *y = poisoned(length), *cleared = NULL;
  dry.failing_call = failing_call;
  SumacStatus status = SumacOperatorApply(op, SUMAC_OVERWRITE, x, y);
  if (status == SUMAC_SUCCESS) status = SumacDeviceAllocate(device, length, &cleared);
  dry.failing_call = NULL;
  SumacDeviceFree(device, &cleared);
  SumacOperatorDestroy(&op);
  return status;
}

static void each_failure_has_hips_words_and_is_not_left_for_others(void) {
  static const char *const calls[][2] = {{"hipMalloc", "allocate"},
                                         {"hipMemcpyAsync", "copy an array"},
                                         {"hipStreamSynchronize", "finish its work"},
                                         {"hipModuleLoadData", "load a kernel"},
                                         {"hipModuleGetFunction", "find a kernel"},
                                         {"hipMemsetD8Async", "zero an array"},
                                         {"hipModuleLaunchKernel", "launch a kernel"},
                                         {"hipSetDevice", ""}};
  for (int i = 0; i < COUNT(calls); i++) {
    dry.failing_call = calls[i][0];
    dry.failure = 719;
    FAILS(apply_small(), SUMAC_ERROR_DEVICE, printed("%s: the dry device refuses (error 719)", calls[i][1]));
    EXPECT(dry.last_error == 0);
  }
  dry.failing_call = "hipMalloc";
  dry.failure = 2;
  FAILS(apply_small(), SUMAC_ERROR_MEMORY, "has no memory left");
  OK(apply_small());
}

static void absent_devices_are_refused(void) {
  EXPECT(strstr(refusal(2, SUMAC_ERROR_DEVICE), "has 2 devices, so none with the number 2"));
  dry.num_devices = 0;
  EXPECT(SumacBackendCountDevices(SUMAC_BACKEND_HIP) == 0);
  EXPECT(strstr(refusal(0, SUMAC_ERROR_DEVICE), "the dry device is absent") && dry.last_error == 0);
  dry.num_devices = 2;
}

static void unknown_architectures_are_refused(void) {
  static const char *const unknown[] = {"gfx803", "gfx9999", "gfx90a:xnack", "gfx90a:fast+", "gfx90a -O0", "gfx", ""};
  for (int i = 0; i < COUNT(unknown); i++) {
    const char *words = printed("'%s' is not a target", unknown[i]);
    FAILS(SumacDeviceAddTarget(device, unknown[i]), SUMAC_ERROR_UNSUPPORTED, words);
    set_variable("SUMAC_TEST_ARCHITECTURE", unknown[i]);
    EXPECT(strstr(refusal(0, SUMAC_ERROR_UNSUPPORTED), words));
  }
}

/* These have the form of a known family. */
static void architectures_that_would_crash_hiprtc_are_refused(void) {
  static const char *const unknown[] = {"gfx90f", "gfx1099", "gfx1030:xnack+"};
  for (int i = 0; i < COUNT(unknown); i++) {
    SumacOperator op;
    become(unknown[i]);
    OK(SumacOperatorCreate(device, 0, 0, &op));
    FAILS(SumacOperatorCompile(op, SUMAC_PRODUCT), SUMAC_ERROR_UNSUPPORTED,
          printed("cannot compile for '%s'", unknown[i]));
    SumacOperatorDestroy(&op);
  }
}

static void the_cache_is_keyed_by_the_full_name(void) {
  static const char *const names[] = {"gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack+", "gfx90a"};
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  for (int k = 0; k < 2 * COUNT(names); k++) {
    SumacOperator op;
    bool compiled;
    become(names[k % COUNT(names)]);
    OK(SumacOperatorCreate(device, 0, 0, &op));
    OK(SumacOperatorIsCompiled(op, SUMAC_PRODUCT, &compiled));
    EXPECT(compiled == (k >= COUNT(names)));
    OK(SumacOperatorSetUp(op, SUMAC_PRODUCT));
    SumacOperatorDestroy(&op);
  }
}

static void wavefronts_are_those_of_the_architecture(void) {
  become("gfx1030");
  EXPECT(launch_small(true).object.lanes == 32);
  become("gfx908:sramecc+:xnack-");
  EXPECT(launch_small(true).object.lanes == 64);
}

static void an_mi200_adds_in_hardware_only_in_coarse_grained_memory(void) {
  SumacSize length;
  SumacOperator op = product_create(small, &length);
  SumacReal *x = poisoned(length), *y = poisoned(length);
  OK(SumacOperatorSetDeterministic(op, false));
  for (int k = 0; k < 4; k++) {
    dry.fine_grained = k == 1 ? y : k == 3 ? x : NULL;
    dry.failing_call = k == 2 ? "hipMemRangeGetAttribute" : NULL;
    dry.failure = 1;
    OK(SumacOperatorApply(op, SUMAC_OVERWRITE, x, y));
    EXPECT(dry.term_arguments.directly == (k == 0 || k == 3) && dry.last_error == 0);
  }
  dry.fine_grained = NULL;
  EXPECT(dry.term_launch.object.hardware_adds > 0 && dry.term_launch.object.swaps > 0);
  SumacOperatorDestroy(&op);
  const CodeObject deterministic = launch_small(true).object;
  EXPECT(deterministic.hardware_adds == 0 && deterministic.swaps == 0);
}

static void mi300_adds_in_hardware_everywhere(void) {
  const CodeObject object = launch_small(false).object;
  EXPECT(object.hardware_adds > 0 && object.swaps == 0);
}

/* The matrices would take 100 GB, but the dry device writes none. */
static void launches_of_more_than_2_to_the_32_threads_are_split(void) {
  SumacSize length;
  SumacOperator op = product_create((Product){"mass", 8, 16, 29, DISTORTED}, &length);
  OK(SumacOperatorSetUp(op, SUMAC_ASSEMBLY));
  dry.blocks = 0;
  OK(SumacOperatorGetElementMatrices(op, poisoned(1)));
  EXPECT(dry.blocks == (long)power(29 * 9, 3) && dry.blocks * dry.term_launch.threads > UINT32_MAX);
  SumacOperatorDestroy(&op);
}

static void the_compilers_message_names_the_users_file_and_line(void) {
  const char *path = write_file(temporary_folder(), "my law.h",
                                "\n\nSUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { v[0] = kappa; }\n");
  SumacQFunction qfunction = from_file(path, "f");
  const SumacArray arrays[] = {{SUMAC_ARRAY_INPUT, 1, poisoned(1)}, {SUMAC_ARRAY_OUTPUT, 1, poisoned(1)}};
  set_variable("TMPDIR", temporary_folder());
  FAILS(SumacQFunctionApply(qfunction, 1, 1, 2, arrays), SUMAC_ERROR_COMPILE, "my law.h:3: error");
  EXPECT_MESSAGE("kappa");
  SumacQFunctionDestroy(&qfunction);
}

static void what_nvrtc_takes_compiles_in_a_folder_with_any_name(void) {
  work_in(temporary_folder());
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  set_variable("TMPDIR", subfolder(temporary_folder(), "José's \"files\" (2)"));
  write_file(".", "empty.h", "");
  SumacQFunction qfunction = from_string("#include \"empty.h\"\n"
                                         "static const struct { SumacReal a[2]; } laws[] = {{{1, 2}}, {{3, 4}}};\n"
                                         "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) {\n"
                                         "  static const int order[] = {1, 0};\n"
                                         "  const int at = u[0] > 0;\n"
                                         "  const SumacReal narrowed[] = {at, laws[at].a[order[at]]};\n"
                                         "  v[0] = narrowed[0] + pow(narrowed[1], at) + sqrt(2) + fabs(u[0]);\n"
                                         "}",
                                         "f");
  const long launches = dry.launches;
  call(qfunction, 1, 1, 1, randoms(1), 1);
  EXPECT(dry.launches == launches + 1);
  SumacQFunctionDestroy(&qfunction);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  if (strncmp(argv[1], "gfx942", 6) == 0) {
    RUN(mi300_adds_in_hardware_everywhere);
    return harness_finish();
  }
  RUN(work_goes_to_the_chosen_device_and_stream);
  RUN(each_failure_has_hips_words_and_is_not_left_for_others);
  RUN(absent_devices_are_refused);
  RUN(unknown_architectures_are_refused);
  RUN(architectures_that_would_crash_hiprtc_are_refused);
  RUN(the_cache_is_keyed_by_the_full_name);
  RUN(wavefronts_are_those_of_the_architecture);
  RUN(an_mi200_adds_in_hardware_only_in_coarse_grained_memory);
  RUN(launches_of_more_than_2_to_the_32_threads_are_split);
  RUN(the_compilers_message_names_the_users_file_and_line);
  RUN(what_nvrtc_takes_compiles_in_a_folder_with_any_name);
  EXPECT(dry.arrays == 0 && dry.modules == 0);
  return harness_finish();
}
