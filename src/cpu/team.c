#include "cpu/team.h"

#include "core/host_memory.h"

void team_run(int team, int parts, void (*work)(void *context, int part), void *context) {
  if (parts == 1 || host_thread_limit() == 1) {
    for (int part = 0; part < parts; part++) work(context, part);
    return;
  }
#pragma omp parallel for num_threads(team) schedule(static, 1)
  for (int part = 0; part < parts; part++) work(context, part);
}
