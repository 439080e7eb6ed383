// time_spawn PROGRAM [ARGUMENT...]
// For each count on stdin, runs the program so many times and prints a line of their milliseconds.
// Node cannot measure this floor: its own spawn costs more than a short command does.
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char** environ;

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int succeeds(char** argv) {
  pid_t pid = 0;
  int status = 0;
  return posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) == 0 &&
         waitpid(pid, &status, 0) == pid && status == 0;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fputs("Usage: time_spawn PROGRAM [ARGUMENT...]\n", stderr);
    return EXIT_FAILURE;
  }
  // Node's pipes are sockets, and bash reads its rc files when stdin is one.
  FILE* counts = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "r");
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  for (int left = 0; fscanf(counts, "%d", &left) == 1; puts(""), fflush(stdout)) {
    for (; left > 0; --left) {
      const double begin = now_ms();
      if (!succeeds(argv + 1)) {
        fprintf(stderr, "time_spawn: %s failed\n", argv[1]);
        return EXIT_FAILURE;
      }
      printf("%f ", now_ms() - begin);
    }
  }
  return EXIT_SUCCESS;
}
