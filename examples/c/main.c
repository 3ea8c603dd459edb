/* Multiplies two CKKS ciphertexts with code that Ren compiled ahead of time.
 *
 *   ren-translate multiply.mlir --to object -o multiply.o --header multiply.h
 *   cc -Wall -Werror -O2 main.c multiply.o -o multiply -lm -pthread
 *   ./multiply [INPUT OUTPUT]
 *
 * INPUT holds the words of both ciphertexts and then of the key. Without it they are made up.
 */

#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "multiply.h"

enum { DEGREE = REN_MULTIPLY_IN0_DEGREE, RUNS = 100 };

struct inputs {
  uint64_t x[2][REN_MULTIPLY_IN0_LIMBS * DEGREE];
  uint64_t y[2][REN_MULTIPLY_IN2_LIMBS * DEGREE];
  uint64_t key[6][REN_MULTIPLY_IN4_LIMBS * DEGREE];
};

static _Alignas(REN_ALIGNMENT) struct inputs in;
static _Alignas(REN_ALIGNMENT) uint64_t product[2][REN_MULTIPLY_OUT0_LIMBS * DEGREE];
static _Alignas(REN_ALIGNMENT) char workspace[REN_MULTIPLY_WORKSPACE_SIZE];

static void make_up(uint64_t *poly, size_t limbs) {
  static const uint64_t moduli[] = REN_MULTIPLY_IN4_MODULI;
  static uint64_t state;
  for (size_t i = 0; i < limbs * DEGREE; i++) {
    state = state * 6364136223846793005u + 1;
    poly[i] = (state >> 8) % moduli[i / DEGREE];
  }
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int fail(const char *what, const char *path) {
  fprintf(stderr, "error: cannot %s '%s'\n", what, path);
  return 1;
}

int main(int argc, char **argv) {
  if (argc == 3) {
    FILE *file = fopen(argv[1], "rb");
    if (!file || fread(&in, sizeof in, 1, file) != 1) return fail("read the inputs from", argv[1]);
    fclose(file);
  } else if (argc == 1) {
    for (int i = 0; i < 2; i++) make_up(in.x[i], REN_MULTIPLY_IN0_LIMBS);
    for (int i = 0; i < 2; i++) make_up(in.y[i], REN_MULTIPLY_IN2_LIMBS);
    for (int i = 0; i < 6; i++) make_up(in.key[i], REN_MULTIPLY_IN4_LIMBS);
  } else {
    fprintf(stderr, "usage: %s [INPUT OUTPUT]\n", argv[0]);
    return 1;
  }

  double best = 0;
  for (int run = 0; run < RUNS; run++) {
    double start = milliseconds();
    int status = ren_multiply(in.x[0], in.x[1], in.y[0], in.y[1], in.key[0], in.key[1], in.key[2],
                              in.key[3], in.key[4], in.key[5], product[0], product[1], workspace,
                              sizeof workspace);
    double elapsed = milliseconds() - start;
    if (status != REN_OK) {
      fprintf(stderr, "error: ren_multiply returned %d\n", status);
      return 1;
    }
    if (run == 0 || elapsed < best) best = elapsed;
  }
  printf("first word: %" PRIu64 "\nbest of %d runs: %.4f ms\n", product[0][0], RUNS, best);

  if (argc == 3) {
    FILE *file = fopen(argv[2], "wb");
    if (!file || fwrite(product, sizeof product, 1, file) != 1 || fclose(file) != 0)
      return fail("write the product to", argv[2]);
  }
  return 0;
}
