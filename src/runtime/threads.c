#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity() */
#include "runtime/threads.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

/* NVRTC and hipRTC recurse deeply, and under "ulimit -s unlimited" a thread's default stack is only 2 MB. */
enum { STACK_BYTES = 64 << 20 };

typedef struct {
  const SumacTasks *tasks;
  pthread_mutex_t lock; /* Of the next three. */
  pthread_cond_t task_is_done;
  int next;
  bool *is_done;
} Pool;

static SumacStatus count_threads(SumacDevice device, int wanted, int *count) {
  const char *text = getenv("SUMAC_COMPILE_THREADS");
  cpu_set_t cores;
  *count = wanted;
  if (text && *text) {
    char *end;
    const long number = strtol(text, &end, 10);
    SUMAC_CHECK_ARGUMENT(!*end && number > 0, device,
                         "SUMAC_COMPILE_THREADS is '%s'. Set it to a whole number from 1 on, or unset it", text);
    *count = (int)SUMAC_MIN(number, INT32_MAX);
  } else if (wanted == 0) {
    *count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  }
  return SUMAC_SUCCESS;
}

static void *work(void *context) {
  Pool *pool = context;
  pthread_mutex_lock(&pool->lock);
  while (pool->next < pool->tasks->count) {
    const int task = pool->next++;
    pthread_mutex_unlock(&pool->lock);
    pool->tasks->run(pool->tasks->context, task);
    pthread_mutex_lock(&pool->lock);
    pool->is_done[task] = true;
    pthread_cond_signal(&pool->task_is_done);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

/* Returns 0 or an errno. The application's handlers of signals expect to run on its own threads. */
static int start_thread(Pool *pool, pthread_t *thread) {
  pthread_attr_t attributes;
  sigset_t all, usual;
  int error = pthread_attr_init(&attributes);
  if (error) return error;
  sigfillset(&all);
  sigdelset(&all, SIGSEGV);
  sigdelset(&all, SIGBUS);
  sigdelset(&all, SIGFPE);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  error = pthread_attr_setstacksize(&attributes, STACK_BYTES);
  if (!error) error = pthread_create(thread, &attributes, work, pool);
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}

static struct timespec time_from_now(double seconds) {
  enum { BILLION = 1000000000, LONGEST_SECONDS = 100000000 };
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  const int64_t nanoseconds =
      time.tv_nsec + (seconds > 0 ? (int64_t)(SUMAC_MIN(seconds, LONGEST_SECONDS) * BILLION) : 0);
  return (struct timespec){time.tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
}

/* Returns false if the deadline, which may be NULL, comes first. */
static bool wait_for_task(Pool *pool, int task, const struct timespec *deadline) {
  int error = 0;
  pthread_mutex_lock(&pool->lock);
  while (!pool->is_done[task] && error != ETIMEDOUT)
    error = deadline ? pthread_cond_timedwait(&pool->task_is_done, &pool->lock, deadline)
                     : pthread_cond_wait(&pool->task_is_done, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
  return error != ETIMEDOUT;
}

static SumacStatus collect_all(Pool *pool, const SumacCompileOptions *options) {
  const struct timespec deadline = time_from_now(options->delay);
  bool may_report = options->report_delay != NULL;
  for (int task = 0; task < pool->tasks->count; task++) {
    if (may_report && (options->delay <= 0 || !wait_for_task(pool, task, &deadline))) {
      options->report_delay(options->context);
      may_report = false;
    }
    wait_for_task(pool, task, NULL);
    SUMAC_TRY(pool->tasks->collect(pool->tasks->context, task));
  }
  return SUMAC_SUCCESS;
}

SumacStatus sumac_tasks_run(SumacDevice device, const SumacTasks *tasks, const SumacCompileOptions *options) {
  SUMAC_SCOPED pthread_t *threads = NULL;
  SUMAC_SCOPED bool *is_done = NULL;
  int wanted, started = 0, error = 0;
  if (tasks->count == 0) return SUMAC_SUCCESS;
  SUMAC_TRY(count_threads(device, options->threads, &wanted));
  SUMAC_NEW(device, tasks->count, threads);
  SUMAC_NEW(device, tasks->count, is_done);

  Pool pool = {tasks, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, is_done};
  while (started < SUMAC_MIN(wanted, tasks->count) && (error = start_thread(&pool, &threads[started])) == 0) started++;
  SUMAC_CHECK(started > 0, device, SUMAC_ERROR_MEMORY,
              "cannot start a thread for a compiler: %s. Check the limits of \"ulimit -u\" and \"ulimit -v\"",
              strerror(error));
  const SumacStatus status = collect_all(&pool, options);
  pthread_mutex_lock(&pool.lock);
  pool.next = tasks->count;
  pthread_mutex_unlock(&pool.lock);
  for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
  pthread_cond_destroy(&pool.task_is_done);
  pthread_mutex_destroy(&pool.lock);
  return status;
}
