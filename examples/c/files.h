/* What client.c and server.c share: reading and writing whole messages, and failing. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail(const char *subject, const char *problem) {
  fprintf(stderr, "error: %s: %s\n", subject, problem);
  exit(1);
}

/* With room to spare, so that a message which is too long shows. */
static void *allocate(size_t size) {
  void *memory = aligned_alloc(REN_ALIGNMENT, size + REN_ALIGNMENT);
  if (!memory) fail("cannot allocate", strerror(errno));
  return memory;
}

struct message {
  void *bytes;
  size_t size;
};

/* From standard input if `path` is NULL. It is for the object to judge what came. */
static struct message read_message(const char *path, size_t expected) {
  FILE *file = path ? fopen(path, "rb") : stdin;
  if (!file) fail(path, strerror(errno));
  struct message message = {allocate(expected), 0};
  message.size = fread(message.bytes, 1, expected + 1, file);
  if (ferror(file)) fail(path ? path : "standard input", strerror(errno));
  fclose(file);
  return message;
}

static void write_message(const void *bytes, size_t size) {
  if (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0)
    fail("standard output", strerror(errno));
}
