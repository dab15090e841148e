#include "core/team.h"

#include <omp.h>
#include <pthread.h>
#include <stdbool.h>

#include "core/numbers.h"

// OpenMP keeps a team for each calling thread.
static _Thread_local struct {
  int size;
  int stalls;    // Runs in a row that one thread would have finished sooner.
  int halvings;  // Of the size, while it is crowded.
  double crowded_until;
} own_team;

// A region ends only once every thread has had a core. Where two share one, each spins away a time
// slice waiting for the other, so a team that keeps stalling is halved for a while.
static void note_run(double seconds_lost, double now) {
  enum { STALLS_TO_HALVE = 3 };
  const double stall_seconds = 1e-3, crowded_seconds = 0.25;
  own_team.stalls = seconds_lost > stall_seconds ? own_team.stalls + 1 : 0;
  if (own_team.stalls < STALLS_TO_HALVE) return;
  own_team.stalls = 0;
  own_team.halvings++;
  own_team.crowded_until = now + crowded_seconds;
}

static int usable_threads(int team, double now) {
  if (team || !own_team.size) own_team.size = team ? team : host_thread_limit();
  if (now > own_team.crowded_until) own_team.halvings = 0;
  return (int)min64(own_team.size >> own_team.halvings, host_thread_limit());
}

void team_run(int team, int parts, void (*work)(void *context, int part), void *context) {
  double start = parts > 1 ? omp_get_wtime() : 0, first_done = start;
  int threads = parts > 1 ? usable_threads(team, start) : 1;
  if (threads <= 1) {
    for (int part = 0; part < parts; part++) work(context, part);
    return;
  }
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int part = 0; part < parts; part++) {
    work(context, part);
    if (part == 0) first_done = omp_get_wtime();
  }
  double end = omp_get_wtime();
  note_run(end - start - (first_done - start) * parts, end);
}

static bool forked;
static void note_fork(void) { forked = true; }
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

int host_thread_limit(void) { return forked ? 1 : omp_get_max_threads(); }
