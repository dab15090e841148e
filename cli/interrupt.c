#include "interrupt.h"

#include <stdatomic.h>
#include <time.h>

volatile sig_atomic_t interrupted;

// Another signal ends the program at once. One that comes straight after the first is its echo:
// `timeout` signals both its child and the whole process group.
static void interrupt(int number) {
  static _Atomic(time_t) first;
  time_t now = time(NULL), earlier = 0;
  interrupted = number;
  if (atomic_compare_exchange_strong(&first, &earlier, now) || now - earlier < 2) return;
  signal(number, SIG_DFL);
  raise(number);
}

// Ctrl-C also ends a `tee` that reads the table, and the files are still wanted then.
static void lose_reader(int number) {
  if (!interrupted) interrupted = number;
}

void catch_interrupts(void) {
  const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGPIPE, &(struct sigaction){.sa_handler = lose_reader}, NULL);
}
