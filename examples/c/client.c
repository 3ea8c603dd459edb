/* Encrypts its arguments with a public key, and writes the request to standard output.
 *
 *   ren-translate circuit.safetensors --to object --client -o encrypt.o --header encrypt.h
 *   cc -I. client.c encrypt.o -o client -lm -pthread
 *   ./client encryption.key 0.5 -0.25 1 > request
 */

#include "encrypt.h"

#include "files.h"

int main(int argc, char **argv) {
  static double values[REN_MODEL_ENCRYPT0_COUNT];
  if (argc != 2 + REN_MODEL_ENCRYPT0_COUNT) fail("usage", "client KEY X0 X1 X2 > REQUEST");
  for (int i = 0; i < REN_MODEL_ENCRYPT0_COUNT; i++) {
    char *text = argv[2 + i], *end;
    values[i] = strtod(text, &end);
    if (end == text || *end) fail(text, "This is no number.");
  }

  struct message key = read_message(argv[1], REN_MODEL_ENCRYPT0_KEY_SIZE);
  void *request = allocate(REN_MODEL_ENCRYPT0_CIPHERTEXT_SIZE);
  void *workspace = allocate(REN_MODEL_ENCRYPT0_WORKSPACE_SIZE);
  int status = ren_model_encrypt0(key.bytes, key.size, values, REN_MODEL_ENCRYPT0_COUNT, request,
                                  REN_MODEL_ENCRYPT0_CIPHERTEXT_SIZE, workspace,
                                  REN_MODEL_ENCRYPT0_WORKSPACE_SIZE);
  if (status != REN_OK) fail("cannot encrypt", ren_status_text(status));
  write_message(request, REN_MODEL_ENCRYPT0_CIPHERTEXT_SIZE);
  return 0;
}
