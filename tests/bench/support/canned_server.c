// canned_server FILE
// Answers each JSON-RPC request on stdin with that file's text as its result: the least that a
// reply of that size can cost.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  char* result = NULL;
  char* line = NULL;
  size_t size = 0;
  FILE* file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (file == NULL || getline(&result, &size, file) < 0) {
    fputs("Usage: canned_server FILE\n", stderr);
    return EXIT_FAILURE;
  }
  static char whole_reply[1 << 16];
  setvbuf(stdout, whole_reply, _IOFBF, sizeof whole_reply);
  for (size = 0; getline(&line, &size, stdin) > 0; fflush(stdout)) {
    const char* id = strstr(line, "\"id\":");
    if (id != NULL) printf("{\"jsonrpc\":\"2.0\",\"id\":%d,\"result\":%s}\n", atoi(id + 5), result);
  }
  return EXIT_SUCCESS;
}
