/* Runs a circuit on the request on standard input, and writes the answer to standard output.
 *
 *   ren-translate circuit.safetensors --to object -o model.o --header model.h
 *   cc -I. server.c model.o -o server -lm -pthread
 *   ./server server.keys < request > answer
 */

#include "model.h"

#include "files.h"

int main(int argc, char **argv) {
  if (argc != 2) fail("usage", "server KEYS < REQUEST > ANSWER");
  struct message keys = read_message(argv[1], REN_MODEL_KEYS_SIZE);
  int status = ren_model_check_keys(keys.bytes, keys.size);
  if (status != REN_OK) fail(argv[1], ren_status_text(status));

  struct message request = read_message(NULL, REN_MODEL_ARGUMENTS_SIZE);
  void *answer = allocate(REN_MODEL_RESULTS_SIZE);
  void *workspace = allocate(REN_MODEL_WORKSPACE_SIZE);
  status = ren_model(keys.bytes, keys.size, request.bytes, request.size, answer,
                     REN_MODEL_RESULTS_SIZE, workspace, REN_MODEL_WORKSPACE_SIZE);
  if (status != REN_OK) fail("the request", ren_status_text(status));
  write_message(answer, REN_MODEL_RESULTS_SIZE);
  return 0;
}
