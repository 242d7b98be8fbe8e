/* The products of the CEED bake-off problems, as hipRTC compiles them for the architecture in the first argument. */
#include "products.h"

static void product_fits_and_spills_nothing(const void *product) {
  SumacSize length;
  SumacOperator op = product_create(*(const Product *)product, &length);
  const DryLaunch launch = launch_of(op, length);
  const CodeObject *object = &launch.object;
  printf("%ld threads, %ld bytes of LDS, %ld registers\n", launch.threads, launch.lds_bytes, object->registers);
  EXPECT(object->lanes == 64 && launch.threads % 64 == 0);
  EXPECT(launch.lds_bytes > 0 && launch.lds_bytes <= 64 * 1024);
  EXPECT(object->scratch_bytes == 0 && object->spilled_vectors == 0 && object->spilled_scalars == 0);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int degree = 1; degree <= 8; degree++) {
    const Product problems[] = {
        {"mass", degree, degree + 2, 2}, {"diffusion", degree, degree + 2, 2}, {"diffusion", degree, 0, 2}};
    for (int p = 0; p < COUNT(problems); p++) {
      char name[32];
      snprintf(name, sizeof name, "bp%d_of_degree_%d", 2 * p + 1, degree);
      run_case(name, product_fits_and_spills_nothing, &problems[p]);
    }
  }
  return harness_finish();
}
