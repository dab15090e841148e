// The rules for threads and forks. Only the main thread may assert, so the others count failures.
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/test.h"

enum { THREADS = 4, ROUNDS = 60, SHORT = 100, LONG = 300000 };

typedef struct job {
  bool (*round)(const struct job *job, int round);
  const char *device_name;
  wgops_device *device;
  wgops_graph *graph;
  wgops_plan *plan;
  wgops_tensor *one;
  int rounds, thread, failures;
} job;

static void *work(void *context) {
  job *job = context;
  for (int round = 0; round < job->rounds; round++) job->failures += !job->round(job, round);
  return NULL;
}

static void run_together(job model) {
  job jobs[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    jobs[i] = model;
    jobs[i].thread = i;
    assert_int_equal(pthread_create(&threads[i], NULL, work, &jobs[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; i++) assert_int_equal(jobs[i].failures, 0);
}

// Adds one to numbers that no other thread or round has, through the plan if the job has one.
static bool add_one(const job *job, int round) {
  int count = (round % 10 == 9 ? LONG : SHORT) + round % 3 + job->thread;
  int first = (job->thread * ROUNDS + round) * 1000;
  wgops_tensor *host = NULL, *sum = NULL, *inputs[2] = {NULL, wgops_tensor_retain(job->one)};
  bool right = !wgops_tensor_create(NULL, WGOPS_I32, WGOPS_SHAPE(count), NULL, &host);
  int32_t *numbers = wgops_tensor_data(host);
  for (int i = 0; right && i < count; i++) numbers[i] = first + i;
  right = right && !wgops_tensor_copy(host, job->device, &inputs[0]) &&
          !(job->plan ? wgops_plan_run(job->plan, inputs, 2, &sum, 1)
                      : wgops_call(job->device, &(wgops_op){.name = "Add"}, inputs, 2, &sum, 1)) &&
          !wgops_tensor_read(sum, numbers, wgops_tensor_bytes(host));
  for (int i = 0; right && i < count; i++) right = numbers[i] == first + i + 1;
  wgops_tensor_release(sum);
  wgops_tensor_release(inputs[0]);
  wgops_tensor_release(inputs[1]);
  wgops_tensor_release(host);
  return right;
}

static int open_job(void **state) {
  static job shared;
  shared = (job){.round = add_one, .device_name = *state, .rounds = ROUNDS};
  assert_ok(wgops_device_open(&(wgops_device_options){.name = *state}, &shared.device));
  assert_ok(
      wgops_tensor_create(shared.device, WGOPS_I32, WGOPS_SHAPE(1), &(int32_t){1}, &shared.one));
  wgops_graph *graph = shared.graph = wgops_graph_create();
  wgops_value a = wgops_input(graph, "a", WGOPS_I32, WGOPS_SHAPE(-1));
  wgops_value b = wgops_input(graph, "b", WGOPS_I32, WGOPS_SHAPE(1));
  wgops_output(graph, "sum", wgops_binary(graph, "Add", a, b));
  assert_ok(wgops_compile(shared.device, graph, &shared.plan));
  *state = &shared;
  return 0;
}

static int close_job(void **state) {
  job *shared = *state;
  wgops_device_release(shared->device);
  wgops_graph_release(shared->graph);
  wgops_plan_release(shared->plan);
  wgops_tensor_release(shared->one);
  return 0;
}

static void threads_share_a_device(void **state) {
  job calls = *(job *)*state;
  calls.plan = NULL;
  run_together(calls);
}

static void threads_share_a_plan(void **state) { run_together(*(job *)*state); }

static bool use_own_device(const job *shared, int round) {
  job own = {.round = add_one, .rounds = ROUNDS / 3, .thread = shared->thread};
  wgops_device_options options = {.name = (round + own.thread) % 2 ? shared->device_name : "cpu"};
  bool ready = !wgops_device_open(&options, &own.device) &&
               !wgops_compile(own.device, shared->graph, &own.plan) &&
               !wgops_tensor_copy(shared->one, own.device, &own.one);
  if (ready) work(&own);
  wgops_tensor_release(own.one);
  wgops_plan_release(own.plan);
  wgops_device_release(own.device);
  return ready && !own.failures;
}

static void threads_compile_one_graph_for_their_own_devices(void **state) {
  job opening = *(job *)*state;
  opening.round = use_own_device;
  opening.rounds = 2;
  run_together(opening);
}

static bool keep_own_error(const job *job, int round) {
  char name[32];
  snprintf(name, sizeof name, "Missing%d", job->thread);
  wgops_tensor *output = NULL;
  return wgops_call(job->device, &(wgops_op){.name = name}, &job->one, 1, &output, 1) ==
             WGOPS_UNSUPPORTED &&
         add_one(job, round) && strstr(wgops_last_error(), name);
}

static void each_thread_has_its_own_error(void **state) {
  job failing = *(job *)*state;
  failing.round = keep_own_error;
  run_together(failing);
}

static bool meets_bad_value(const job *job, int round) {
  (void)round;
  return wgops_device_wait(job->device) == WGOPS_BAD_VALUE;
}

static void a_bad_value_goes_to_the_next_thread_that_waits(void **state) {
  job waiter = *(job *)*state;
  wgops_tensor *output = NULL;
  assert_ok(wgops_call(waiter.device, &(wgops_op){.name = "Gather"},
                       (wgops_tensor *[]){waiter.one, waiter.one}, 2, &output, 1));
  waiter.round = meets_bad_value;
  waiter.rounds = 1;
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, work, &waiter), 0);
  pthread_join(thread, NULL);
  assert_int_equal(waiter.failures, 0);
  assert_ok(wgops_device_wait(waiter.device));
  wgops_tensor_release(output);
}

static atomic_bool forking;

// It pauses between runs, or a fork could wait long for its turn.
static void *keep_busy(void *context) {
  const job *job = context;
  wgops_tensor *inputs[2] = {NULL, job->one}, *sum = NULL;
  wgops_tensor_create(job->device, WGOPS_I32, WGOPS_SHAPE(LONG), NULL, &inputs[0]);
  while (forking) {
    wgops_plan_run(job->plan, inputs, 2, &sum, 1);
    usleep(1);
  }
  wgops_tensor_release(sum);
  wgops_tensor_release(inputs[0]);
  return NULL;
}

static void a_child_forked_during_a_call_can_use_the_cpu(void **state) {
  enum { FORKS = 20, SECONDS_TO_A_HANG = 30 };
  pthread_t thread;
  forking = true;
  assert_int_equal(pthread_create(&thread, NULL, keep_busy, *state), 0);
  int status = 0;
  for (int i = 0; i < FORKS && status == 0; i++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(SECONDS_TO_A_HANG);
      _exit(!add_one(*state, 9));
    }
    if (child < 0 || waitpid(child, &status, 0) != child) status = -1;
  }
  forking = false;
  pthread_join(thread, NULL);
  assert_int_equal(status, 0);
}

#define ON(device, test) \
  { #test " on the " device, test, open_job, close_job, device }
#define ON_BOTH(test) ON("cpu", test), ON("gpu", test)

int main(void) {
  const struct CMUnitTest tests[] = {
      ON("cpu", a_child_forked_during_a_call_can_use_the_cpu),
      ON_BOTH(threads_share_a_device),
      ON_BOTH(threads_share_a_plan),
      ON_BOTH(threads_compile_one_graph_for_their_own_devices),
      ON_BOTH(each_thread_has_its_own_error),
      ON_BOTH(a_bad_value_goes_to_the_next_thread_that_waits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
